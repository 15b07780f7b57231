# Example alerts on `donelog metrics`. See docs/guides/monitoring.md.
groups:
  - name: donelog
    rules:
      - alert: DonelogDown
        expr: donelog_up == 0 or absent(donelog_up)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: 'The store cannot be read, or nothing reports on it.', run: donelog doctor}
      - alert: DonelogMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?donelog.*"} > 600
        labels: {severity: warning}
        annotations: {summary: 'The textfile has not been written for 10 minutes.', run: donelog metrics}
      - alert: DonelogEndingUnrecorded
        expr: donelog_unrecorded_requests > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: 'An ending is saved beside the log, and is not in it.', run: donelog doctor}
      - alert: DonelogNoRunner
        expr: >-
          donelog_runner_up == 0 and ignoring (state) donelog_open_debts{state="owed"} > 0
          unless ignoring (state) donelog_fleet_sender{state="elsewhere"} == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: 'Endings wait for a wake, and no runner is alive.', run: donelog doctor}
      - alert: DonelogSendingOff
        expr: >-
          donelog_sending_enabled == 0 and ignoring (state) donelog_open_debts{state="owed"} > 0
          unless ignoring (state) donelog_fleet_sender{state="elsewhere"} == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: 'Endings wait for a wake, and the enable file or the key stops it.', run: donelog doctor}
      - alert: DonelogNoSender
        expr: donelog_fleet_sender{state="none"} == 1 and ignoring (state) donelog_open_debts{state="owed"} > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: 'Endings wait for a wake, and no machine of the fleet sends.', run: donelog sender}
      - alert: DonelogWakesFailing
        expr: >-
          increase(donelog_wakes_total{outcome="failed"}[15m]) > 2
          unless ignoring (outcome) increase(donelog_wakes_total{outcome="sent"}[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: 'The sender keeps failing.', run: donelog doctor}
      - alert: DonelogWakeUncertain
        expr: donelog_open_debts{state="uncertain"} > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: 'A wake may not have gone out, and nobody has acknowledged it.', run: donelog doctor}
      - alert: DonelogEndingUnhandled
        expr: donelog_open_too_long_tasks > 0
        labels: {severity: warning}
        annotations: {summary: 'A collector has left an ending open too long.', run: donelog doctor}
      - alert: DonelogParked
        expr: donelog_cursor_parked_records > 0
        labels: {severity: warning}
        annotations: {summary: 'A subscriber has parked records.', run: donelog cursors}
      - alert: DonelogSubscriberBehind
        expr: donelog_cursor_lag_records > 1000
        for: 30m
        labels: {severity: warning}
        annotations: {summary: 'A subscriber is over 1,000 records behind.', run: donelog cursors}
      - alert: DonelogRelayDown
        expr: sum without (state) (donelog_relay_connection{state!="connected"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: 'The relay is stopped or cut off, so endings stay on this machine.', run: donelog doctor}
      - alert: DonelogStoreDamaged
        expr: donelog_store_damaged > 0
        labels: {severity: critical}
        annotations: {summary: 'The check of old data has found damage.', run: donelog doctor}
      - alert: DonelogArchiveFailing
        expr: donelog_archive_failing > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: 'The routine archiving fails, so the store grows.', run: donelog doctor}
      - alert: DonelogDiskLow
        expr: donelog_disk_free_bytes < 2 ^ 30
        for: 5m
        labels: {severity: warning}
        annotations: {summary: 'The store''s disk has under 1 GiB free.', run: donelog doctor}
      - alert: DonelogSyncsSlow
        expr: histogram_quantile(0.99, rate(donelog_sync_duration_seconds_bucket[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: 'One sync in a hundred takes over 250 ms.', run: iostat -x 1}
