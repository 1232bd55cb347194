# Prometheus rules for one instance. docs/operating.md says what to do about each.
- alert: SerinDown
  expr: absent(up{$SERIES} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No replica of Serin answers, so no Rollout moves, scales or aborts.
- alert: SerinShardsUnheld
  expr: sum by (job, namespace) (serin_shards_held{$SERIES} / serin_shards{$SERIES}) < 0.999
  for: 3m
  labels: {severity: critical}
  annotations:
    summary: Some of {{ $labels.job }}'s namespaces have no writer. Run `serin shards`.
- alert: SerinRestarting
  expr: changes(process_start_time_seconds{$SERIES}[30m]) > 2
  labels: {severity: warning}
  annotations:
    summary: "{{ $labels.pod }} keeps restarting."
- alert: SerinBacklog
  expr: min_over_time(workqueue_depth{$SERIES}[10m]) > 50
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: "{{ $labels.name }} have been queueing on {{ $labels.pod }} for a quarter of an hour."
- alert: SerinApiBudgetExhausted
  expr: rate(serin_api_budget_wait_seconds_total{$SERIES}[5m]) > 1
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Passes on {{ $labels.pod }} are waiting for --qps.
- alert: SerinPassesFailing
  expr: rate(workqueue_retries_total{$SERIES}[5m]) > 0.5
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Passes over {{ $labels.name }} keep failing on {{ $labels.pod }}.
- alert: SerinCpuThrottled
  expr: rate(serin_cpu_throttled_periods_total{$SERIES}[5m]) / rate(serin_cpu_periods_total{$SERIES}[5m]) > 0.25
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: "{{ $labels.pod }} is held back by its CPU limit."
- alert: SerinProviderErrors
  expr: >
    sum by (job, namespace, provider) (rate(serin_provider_query_duration_seconds_count{$SERIES, outcome="error"}[5m]))
    / sum by (job, namespace, provider) (rate(serin_provider_query_duration_seconds_count{$SERIES}[5m])) > 0.25
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: Over a quarter of queries to {{ $labels.provider }} fail, which aborts good updates.
