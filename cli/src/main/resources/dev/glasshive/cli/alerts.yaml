# Prometheus rules for Glasshive. The thresholds are starting points.
groups:
  - name: glasshive
    rules:
      - alert: GlasshiveModelFailed
        # This gauge names a model in the very next scrape, even one that has no other series.
        expr: time() - glasshive_model_last_failure_timestamp_seconds < 300
        labels: {severity: info}
        annotations:
          summary: "A request to {{ $labels.model }} has failed in the last five minutes"
          description: "Run: glasshive explain {{ $labels.model }}"
      - alert: GlasshiveModelErrorRate
        expr: >-
          sum by (job, model) (rate(glasshive_model_requests_total{outcome!~"ok|cancelled"}[5m]))
          / sum by (job, model) (rate(glasshive_model_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.model }} fail"
          description: "Run: glasshive explain {{ $labels.model }}. For __other__: glasshive top --by errors"
      - alert: GlasshiveModelSlow
        expr: >-
          histogram_quantile(0.99, sum by (job, model, le) (rate(glasshive_model_request_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The p99 of {{ $labels.model }} is {{ $value | humanizeDuration }}"
          description: "Run: glasshive explain {{ $labels.model }}. For __other__: glasshive top"
      - alert: GlasshiveQueueStuck
        expr: max by (job, instance, model) (glasshive_model_batch_queue_oldest_seconds) > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A request to {{ $labels.model }} has waited for {{ $value | humanizeDuration }}"
          description: "Run: glasshive top --by queue"
      - alert: GlasshiveModelThrashing
        # Evictions for each request, since the sum of the many under __other__ would pass any fixed rate.
        expr: >-
          sum by (job, model) (rate(glasshive_model_evictions_total[10m]))
          / clamp_min(sum by (job, model) (rate(glasshive_model_requests_total[10m])), 0.1) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} keeps being evicted and reloaded"
          description: "Run: glasshive top --by cold"
      - alert: GlasshiveLoadsFailing
        expr: sum by (job, model) (increase(glasshive_model_load_failures_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} fails to load"
          description: "Run: glasshive events"
      - alert: GlasshiveWorkerRestarts
        expr: sum by (job, instance) (increase(glasshive_worker_restarts_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A worker of {{ $labels.instance }} has died"
          description: "Run: glasshive status"
      - alert: GlasshiveMemoryBudgetPassed
        # A full budget is the usual state; one that stays passed has nothing left to evict.
        expr: glasshive_memory_used_bytes / glasshive_memory_capacity_bytes > 1.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The models of {{ $labels.instance }} take {{ $value | humanizePercentage }} of --memory"
          description: "Run: glasshive top --by memory"
      - alert: GlasshiveSeriesBudgetTight
        expr: >-
          (sum by (job, instance) (rate(glasshive_model_requests_total{model="__other__"}[15m]))
          or 0 * sum by (job, instance) (glasshive_requests_total))
          / sum by (job, instance) (rate(glasshive_requests_total[15m])) > 0.5
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests of {{ $labels.instance }} count under __other__"
          description: "Raise --metrics-budget, or use glasshive top, which sees every model"
      - alert: GlasshiveRepositoryUnreadable
        expr: glasshive_repository_readable < 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its repository, so cold models fail"
          description: "Run: glasshive status"
