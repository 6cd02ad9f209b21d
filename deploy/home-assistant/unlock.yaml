# Copy this file to blueprints/automation/retinagate/unlock.yaml in Home Assistant's config folder.
blueprint:
  name: Unlock on a retina
  description: >-
    Unlocks a lock on each fresh grant of a retinagate door, and locks it again. It also locks when Home
    Assistant stops or starts, when automations are reloaded, and when the lock comes back unlocked.
  domain: automation
  input:
    decision:
      name: The door's decision
      selector:
        entity:
          filter: {integration: mqtt, domain: event}
    lock:
      name: The lock
      selector:
        entity:
          filter: {domain: lock}
    seconds:
      name: How long it stays unlocked after the last grant
      default: 6
      selector:
        # At least a grant's life, so that a copy of a grant cannot unlock what has been locked again.
        number: {min: 6, max: 60, unit_of_measurement: s}

# A second person's grant starts the time afresh. A trigger that fails the condition interrupts nothing.
mode: restart

triggers:
  - id: decision
    trigger: state
    entity_id: !input decision
    # An event entity shows its last event again when it comes back.
    not_from: [unavailable]
    not_to: [unavailable, unknown]
  # Each of these may have cut a run short, or made it fail, between unlocking and locking.
  - {id: shutdown, trigger: homeassistant, event: shutdown}
  - {id: interruption, trigger: homeassistant, event: start}
  - {id: interruption, trigger: event, event_type: automation_reloaded}
  - id: interruption
    trigger: state
    entity_id: !input lock
    not_from: [locked, locking, unlocked, unlocking, open, opening, jammed]  # so it was away, or is new
    to: [unlocked, open]

conditions:
  - condition: template
    value_template: >-
      {% if trigger.get('id') == 'interruption' %}
        {# A run that is under way locks at its end. #}
        {{ this.attributes.get('current', 0) == 0 }}
      {% elif trigger.get('id') == 'decision' %}
        {% set grant = trigger.to_state.attributes %}
        {% set seconds_left = as_timestamp(grant.get('expires'), 0) - as_timestamp(now()) %}
        {{ grant.get('event_type') == 'granted' and 0 < seconds_left <= 6
           and trigger.from_state is not none and grant.get('id') != trigger.from_state.attributes.get('id') }}
      {% else %}
        {{ true }}
      {% endif %}

actions:
  - if:
      - condition: trigger
        id: decision
    then:
      - action: lock.unlock
        target:
          entity_id: !input lock
        continue_on_error: true  # it may have unlocked all the same
      - delay:
          seconds: !input seconds
  - action: lock.lock
    target:
      entity_id: !input lock
