# For `promtool test rules`. Each rule fires for its cause, and none fires for a healthy box.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy station, and a door with an old backup that it does not need
    interval: 1m
    input_series:
      - {series: 'retinagate_up{instance="a"}', values: 1x30}
      - {series: 'retinagate_status_timestamp_seconds{instance="a"}', values: 0+60x30}
      - {series: 'retinagate_lockdown{instance="a"}', values: 0x30}
      - {series: 'retinagate_site_door_online{instance="a", door="lab"}', values: 1x30}
      - {series: 'retinagate_site_door_lacks_revocation{instance="a", door="lab"}', values: 0x10 1 0x19}
      - {series: 'retinagate_decisions_total{instance="a", outcome="denied"}', values: 0+1x30}
      - {series: 'retinagate_last_backup_timestamp_seconds{instance="a"}', values: 0x30}
      - {series: 'retinagate_last_backup_timestamp_seconds{instance="b"}', values: -900000x30}
      - {series: 'retinagate_site_unread_seconds{instance="b"}', values: 0x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'retinagate_up{instance="a"}', values: 1x30}
      - {series: 'retinagate_up{instance="stopped"}', values: 0x30}
      - {series: 'retinagate_up{instance="gone"}', values: 1x5 stale}
      - {series: 'retinagate_status_timestamp_seconds{instance="a"}', values: 0x30}
      - {series: 'retinagate_lockdown{instance="a"}', values: 1x30}
      - {series: 'retinagate_concern{instance="a", code="door_alarm"}', values: 1x30}
      - {series: 'retinagate_concern{instance="a", code="camera"}', values: 1x30}
      - {series: 'retinagate_concern{instance="a", code="history_flaw"}', values: 1x30}
      - {series: 'retinagate_concern{instance="a", code="lens"}', values: 1x30}
      - {series: 'retinagate_site_door_online{instance="a", door="lab"}', values: 0x30}
      - {series: 'retinagate_site_door_online{instance="a", door="shed"}', values: 0x30}
      - {series: 'retinagate_site_door_lacks_revocation{instance="a", door="lab"}', values: 1x30}
      - {series: 'retinagate_decisions_total{instance="a", outcome="denied"}', values: 0+5x30}
      - {series: 'retinagate_last_backup_timestamp_seconds{instance="a"}', values: -900000x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RetinagateDown"}', value: 1}
          - {labels: '{alertname="RetinagateMetricsStale"}', value: 1}
          - {labels: '{alertname="RetinagateMetricsMissing"}', value: 1}
          - {labels: '{alertname="RetinagateDoorAlarm"}', value: 1}
          - {labels: '{alertname="RetinagateOutOfOrder"}', value: 1}
          - {labels: '{alertname="RetinagateRevocationNotConfirmed"}', value: 1}
          - {labels: '{alertname="RetinagateAuditTrailFlawed"}', value: 1}
          - {labels: '{alertname="RetinagateLockdown"}', value: 1}
          - {labels: '{alertname="RetinagateProblem"}', value: 1}
          - {labels: '{alertname="RetinagateDoorOffline"}', value: 2}
          - {labels: '{alertname="RetinagateManyDenials"}', value: 1}
          - {labels: '{alertname="RetinagateBackupOld"}', value: 1}
