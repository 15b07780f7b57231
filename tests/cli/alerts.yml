# For `promtool test rules`. Each case gives all the alerts that fire after 45 minutes.
rule_files: [../../tools/prometheus/donelog.rules.yml]
tests:
  - name: a busy store with no fault
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'node_textfile_mtime_seconds{file="/a/donelog.prom"}', values: 0+60x60}
      - {series: 'donelog_unrecorded_requests{state="waiting"}', values: 0x42 1x2 0x20}
      - {series: 'donelog_runner_up', values: 1x60}
      - {series: 'donelog_sending_enabled', values: 1x60}
      - {series: 'donelog_open_debts{state="owed"}', values: 3x60}
      - {series: 'donelog_open_debts{state="uncertain"}', values: 0x60}
      - {series: 'donelog_wakes_total{outcome="failed"}', values: 0+1x60}
      - {series: 'donelog_wakes_total{outcome="sent"}', values: 0+5x60}
      - {series: 'donelog_oldest_debt_age_seconds', values: 0+60x60}
      - {series: 'donelog_cursor_parked_records{cursor="a"}', values: 0x60}
      - {series: 'donelog_cursor_lag_records{cursor="a"}', values: 0x30 5000x30}
      - {series: 'donelog_relay_connection{state="connected"}', values: 1x60}
      - {series: 'donelog_relay_connection{state="stopped"}', values: 0x60}
      - {series: 'donelog_disk_free_bytes', values: 5e9x60}
      - {series: 'donelog_sync_duration_seconds_bucket{le="0.25"}', values: 0+999x60}
      - {series: 'donelog_sync_duration_seconds_bucket{le="1"}', values: 0+1000x60}
      - {series: 'donelog_sync_duration_seconds_bucket{le="+Inf"}', values: 0+1000x60}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 45m, exp_samples: []}
  - name: no runner and sending off, with nothing owed
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_runner_up', values: 0x60}
      - {series: 'donelog_sending_enabled', values: 0x60}
      - {series: 'donelog_open_debts{state="owed"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: []}
  - name: no runner and sending off, where another machine sends
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_runner_up', values: 0x60}
      - {series: 'donelog_sending_enabled', values: 0x60}
      - {series: 'donelog_open_debts{state="owed"}', values: 1x60}
      - {series: 'donelog_fleet_sender{state="elsewhere"}', values: 1x60}
      - {series: 'donelog_fleet_sender{state="none"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: []}
  - name: nobody chose a sender
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_open_debts{state="owed"}', values: 1x60}
      - {series: 'donelog_fleet_sender{state="none"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogNoSender"}', value: 1}]}
  - name: the store cannot be read
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x20 0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogDown"}', value: 1}]}
  - name: nothing reports
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogDown"}', value: 1}]}
  - name: the timer has stopped
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'node_textfile_mtime_seconds{file="/a/donelog.prom"}', values: 60x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogMetricsStale"}', value: 1}]}
  - name: an ending was refused
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_unrecorded_requests{state="refused"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogEndingUnrecorded"}', value: 1}]}
  - name: the runner has died
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_runner_up', values: 0x60}
      - {series: 'donelog_open_debts{state="owed"}', values: 1x60}
      - {series: 'donelog_fleet_sender{state="elsewhere"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogNoRunner"}', value: 1}]}
  - name: sending is off
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_sending_enabled', values: 0x60}
      - {series: 'donelog_open_debts{state="owed"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogSendingOff"}', value: 1}]}
  - name: the sender is down
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_wakes_total{outcome="failed"}', values: 0+1x60}
      - {series: 'donelog_wakes_total{outcome="sent"}', values: 9x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogWakesFailing"}', value: 1}]}
  - name: the sender hung
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_open_debts{state="uncertain"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogWakeUncertain"}', value: 1}]}
  - name: the collector never came
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_open_too_long_tasks{collector="north"}', values: 0x10 1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogEndingUnhandled"}', value: 1}]}
  - name: a poison record
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_cursor_parked_records{cursor="a"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogParked"}', value: 1}]}
  - name: a subscriber has stopped
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_cursor_lag_records{cursor="a"}', values: 0+500x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogSubscriberBehind"}', value: 1}]}
  - name: the relay is restarted again and again, and never connects
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_relay_connection{state="connected"}', values: 0x60}
      - {series: 'donelog_relay_connection{state="disconnected"}', values: 1x42 0x20}
      - {series: 'donelog_relay_connection{state="stopped"}', values: 0x42 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogRelayDown"}', value: 1}]}
  - name: old data is damaged
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_store_damaged', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogStoreDamaged"}', value: 1}]}
  - name: the archive cannot be written
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_archive_failing', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogArchiveFailing"}', value: 1}]}
  - name: the disk fills
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_disk_free_bytes', values: 5e8x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogDiskLow"}', value: 1}]}
  - name: the disk is slow
    interval: 1m
    input_series:
      - {series: 'donelog_up', values: 1x60}
      - {series: 'donelog_sync_duration_seconds_bucket{le="0.25"}', values: 0+90x60}
      - {series: 'donelog_sync_duration_seconds_bucket{le="1"}', values: 0+100x60}
      - {series: 'donelog_sync_duration_seconds_bucket{le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="DonelogSyncsSlow"}', value: 1}]}
