# Alert rules for the metrics of `retinagate status --prometheus`. See docs/monitoring.md.
groups:
  - name: retinagate
    rules:
      - alert: RetinagateDown
        expr: retinagate_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The daemon on {{ $labels.instance }} is not running, so its door admits nobody."
      - alert: RetinagateMetricsStale
        expr: time() - retinagate_status_timestamp_seconds > 300
        labels: {severity: critical}
        annotations:
          summary: "The metrics of {{ $labels.instance }} are old. Its daemon hangs, or its timer has stopped."
      - alert: RetinagateMetricsMissing
        expr: last_over_time(retinagate_up[1d]) unless retinagate_up
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} no longer reports. Check its power and its network."
      - alert: RetinagateDoorAlarm
        expr: retinagate_concern{code="door_alarm"}
        labels: {severity: critical}
        annotations:
          summary: "The door of {{ $labels.instance }} was forced or is held open."
      - alert: RetinagateOutOfOrder
        expr: retinagate_concern{code=~"camera|no_frames|panel|card_reader|store|out_of_service"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is out of order ({{ $labels.code }}). Run `retinagate doctor` there."
      - alert: RetinagateRevocationNotConfirmed
        expr: retinagate_site_door_lacks_revocation == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.door }} has not confirmed a revocation, and may still admit that person."
      - alert: RetinagateAuditTrailFlawed
        expr: retinagate_concern{code="history_flaw"}
        labels: {severity: critical}
        annotations:
          summary: "A door's audit trail has a gap or was rewritten. See `site status` on {{ $labels.instance }}."
      - alert: RetinagateLockdown
        expr: retinagate_lockdown == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is locked down."
      # Whatever has no rule of its own, so that a new kind of problem is never silent.
      - alert: RetinagateProblem
        expr: >-
          retinagate_concern{code!~"not_running|door_alarm|camera|no_frames|panel|card_reader|store|out_of_service|lacks_revocation|history_flaw|lockdown|site_lockdown"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} needs attention ({{ $labels.code }}). See `retinagate status` there."
      - alert: RetinagateDoorOffline
        expr: retinagate_site_door_online == 0 and ignoring (door) retinagate_up == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The station does not hear {{ $labels.door }}."
      - alert: RetinagateManyDenials
        expr: increase(retinagate_decisions_total{outcome="denied"}[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has denied more than 20 attempts in ten minutes."
      # A site's door, which alone reports how long its list went unread, has its people in the station's backup.
      - alert: RetinagateBackupOld
        expr: time() - retinagate_last_backup_timestamp_seconds > 3 * 86400 unless retinagate_site_unread_seconds
        labels: {severity: warning}
        annotations:
          summary: "The last backup of {{ $labels.instance }} is more than three days old."
