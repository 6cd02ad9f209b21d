# Unlocks a lock on a fresh grant. Paste it into a new automation (Edit in YAML), and name your own entities.
alias: Unlock the front door on a retina
triggers:
  - trigger: state
    entity_id: event.front_door_decision
    # An event entity shows its last event again when it comes back.
    not_from: [unavailable]
    not_to: [unavailable, unknown]
conditions:
  - condition: template
    value_template: >-
      {% set grant = trigger.to_state.attributes %}
      {% set seconds_left = as_timestamp(grant.get('expires'), 0) - as_timestamp(now()) %}
      {{ grant.get('event_type') == 'granted' and 0 < seconds_left <= 6
         and trigger.from_state is not none and grant.get('id') != trigger.from_state.attributes.get('id') }}
actions:
  - action: lock.unlock
    target:
      entity_id: lock.front_door
  # The run outlasts the grant. A copy that comes meanwhile is ignored, and a later one has expired.
  - delay:
      seconds: 6
  - action: lock.lock
    target:
      entity_id: lock.front_door
mode: single
max_exceeded: silent
