# Prometheus rules for Glasshive. The thresholds are starting points.
#
# The server gives a model series of its own once it passes one of these thresholds, and until then counts it under
# __other__. So the rules for __other__ wait longer, and fire only for trouble that stays unnamed.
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
          sum by (job, model) (rate(glasshive_model_requests_total{model!="__other__", outcome!~"ok|cancelled"}[5m]))
          / sum by (job, model) (rate(glasshive_model_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.model }} fail"
          description: "Run: glasshive explain {{ $labels.model }}"
      - alert: GlasshiveModelErrorRate
        expr: >-
          sum by (job, model) (rate(glasshive_model_requests_total{model="__other__", outcome!~"ok|cancelled"}[5m]))
          / sum by (job, model) (rate(glasshive_model_requests_total{model="__other__"}[5m])) > 0.05
        for: 15m
        labels: {severity: warning, model: __other__}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to the unnamed models fail"
          description: "Run: glasshive top --by errors"
      - alert: GlasshiveModelSlow
        expr: >-
          histogram_quantile(0.99, sum by (job, model, le)
          (rate(glasshive_model_request_duration_seconds_bucket{model!="__other__"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The p99 of {{ $labels.model }} is {{ $value | humanizeDuration }}"
          description: "Run: glasshive explain {{ $labels.model }}"
      - alert: GlasshiveModelSlow
        expr: >-
          histogram_quantile(0.99, sum by (job, model, le)
          (rate(glasshive_model_request_duration_seconds_bucket{model="__other__"}[5m]))) > 1
        for: 20m
        labels: {severity: warning, model: __other__}
        annotations:
          summary: "The p99 of the unnamed models is {{ $value | humanizeDuration }}"
          description: "Run: glasshive top --by p99"
      - alert: GlasshiveQueueStuck
        expr: max by (job, instance, model) (glasshive_model_batch_queue_oldest_seconds{model!="__other__"}) > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A request to {{ $labels.model }} has waited for {{ $value | humanizeDuration }}"
          description: "Run: glasshive explain {{ $labels.model }}"
      - alert: GlasshiveQueueStuck
        expr: max by (job, instance, model) (glasshive_model_batch_queue_oldest_seconds{model="__other__"}) > 5
        for: 8m
        labels: {severity: warning, model: __other__}
        annotations:
          summary: "A request to an unnamed model has waited for {{ $value | humanizeDuration }}"
          description: "Run: glasshive top --by queue"
      - alert: GlasshiveModelThrashing
        expr: >-
          sum by (job, model) (rate(glasshive_model_evictions_total{model!="__other__"}[10m]))
          / clamp_min(sum by (job, model) (rate(glasshive_model_requests_total[10m])), 0.1) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} keeps being evicted and reloaded"
          description: "Run: glasshive explain {{ $labels.model }}"
      - alert: GlasshiveModelThrashing
        # Evictions for each request, since the sum of the many under __other__ would pass any fixed rate.
        expr: >-
          sum by (job, model) (rate(glasshive_model_evictions_total{model="__other__"}[10m]))
          / clamp_min(sum by (job, model) (rate(glasshive_model_requests_total{model="__other__"}[10m])), 0.1) > 0.2
        for: 25m
        labels: {severity: warning, model: __other__}
        annotations:
          summary: "The unnamed models keep being evicted and reloaded"
          description: "Run: glasshive top --by cold"
      - alert: GlasshiveLoadsFailing
        # This gauge too names a model in the very next scrape.
        expr: time() - max by (job, model) (glasshive_model_last_load_failure_timestamp_seconds) < 600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} fails to load"
          description: "Run: glasshive explain {{ $labels.model }}, and glasshive events"
      - alert: GlasshiveRolledBack
        expr: time() - max by (job, model) (glasshive_model_last_rollback_timestamp_seconds) < 3600
        labels: {severity: warning}
        annotations:
          summary: "A rollout of {{ $labels.model }} has been rolled back"
          description: "Run: glasshive rollout get {{ $labels.model }}"
      - alert: GlasshiveWorkerRestarts
        expr: sum by (job, instance) (increase(glasshive_worker_restarts_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A worker of {{ $labels.instance }} has died"
          description: "Run: glasshive status"
      - alert: GlasshiveEtcdUnusable
        expr: glasshive_node_etcd_reachable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "etcd is away or full, so {{ $labels.instance }} refuses changes"
          description: "Run: glasshive status"
      - alert: GlasshiveNodesDiffer
        # A new file takes a while to reach every node's copy of the repository.
        expr: glasshive_node_versions_differing > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has other model files than another node"
          description: "The node's log names the models"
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
  - name: glasshive-objectives
    rules:
      # A burn rate is the bad requests over those that the objective allows. At 1, a budget for 30 days lasts 30 days.
      - record: model_sli:glasshive_burn_rate:5m
        expr: >-
          sum by (job, model, sli) (rate(glasshive_model_objective_bad_total[5m]))
          / sum by (job, model, sli) (rate(glasshive_model_objective_allowed_total[5m]))
      - record: model_sli:glasshive_burn_rate:30m
        expr: >-
          sum by (job, model, sli) (rate(glasshive_model_objective_bad_total[30m]))
          / sum by (job, model, sli) (rate(glasshive_model_objective_allowed_total[30m]))
      # The long windows need three bad requests. They count the time in which a model had no series as good, or the
      # first bad minutes of a newly named model would stand for the whole window.
      - record: model_sli:glasshive_burn_rate:1h
        expr: >-
          sum by (job, model, sli) (rate(glasshive_model_objective_bad_total[1h]))
          / sum by (job, model, sli) (rate(glasshive_model_objective_allowed_total[1h]))
          * clamp_max(count_over_time(sum by (job, model, sli) (glasshive_model_objective_allowed_total)[1h:1m]) / 60, 1)
          and sum by (job, model, sli) (increase(glasshive_model_objective_bad_total[1h])) > 2.5
      - record: model_sli:glasshive_burn_rate:6h
        expr: >-
          sum by (job, model, sli) (rate(glasshive_model_objective_bad_total[6h]))
          / sum by (job, model, sli) (rate(glasshive_model_objective_allowed_total[6h]))
          * clamp_max(count_over_time(sum by (job, model, sli) (glasshive_model_objective_allowed_total)[6h:5m]) / 72, 1)
          and sum by (job, model, sli) (increase(glasshive_model_objective_bad_total[6h])) > 2.5
      - record: model_sli:glasshive_burn_rate:3d
        expr: >-
          sum by (job, model, sli) (rate(glasshive_model_objective_bad_total[3d]))
          / sum by (job, model, sli) (rate(glasshive_model_objective_allowed_total[3d]))
          * clamp_max(count_over_time(sum by (job, model, sli) (glasshive_model_objective_allowed_total)[3d:30m]) / 144, 1)
          and sum by (job, model, sli) (increase(glasshive_model_objective_bad_total[3d])) > 2.5
      - alert: GlasshiveErrorBudgetBurnsFast
        # 2% of the budget for 30 days in an hour, or 5% in six hours. The short windows end the alert when the burn ends.
        expr: >-
          (model_sli:glasshive_burn_rate:1h{model!="__other__"} > 14.4 and model_sli:glasshive_burn_rate:5m > 14.4)
          or (model_sli:glasshive_burn_rate:6h{model!="__other__"} > 6 and model_sli:glasshive_burn_rate:30m > 6)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.model }} burns the budget of its {{ $labels.sli }} objective {{ $value | printf "%.0f" }} times too fast'
          description: "Run: glasshive explain {{ $labels.model }}"
      - alert: GlasshiveErrorBudgetBurnsFast
        expr: >-
          (model_sli:glasshive_burn_rate:1h{model="__other__"} > 14.4 and model_sli:glasshive_burn_rate:5m > 14.4)
          or (model_sli:glasshive_burn_rate:6h{model="__other__"} > 6 and model_sli:glasshive_burn_rate:5m > 6)
        for: 15m
        labels: {severity: critical, model: __other__}
        annotations:
          summary: 'The unnamed models burn the budget of their {{ $labels.sli }} objectives {{ $value | printf "%.0f" }} times too fast'
          description: "Run: glasshive top --by impact"
      - alert: GlasshiveErrorBudgetBurnsSlowly
        # 10% of the budget for 30 days in three days.
        expr: model_sli:glasshive_burn_rate:3d{model!="__other__"} > 1 and model_sli:glasshive_burn_rate:6h > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has used a tenth of 30 days' budget of its {{ $labels.sli }} objective within three days"
          description: "Run: glasshive explain {{ $labels.model }} --since 3d"
      - alert: GlasshiveErrorBudgetBurnsSlowly
        expr: >-
          model_sli:glasshive_burn_rate:3d{model="__other__"} > 1 and model_sli:glasshive_burn_rate:6h > 1
          and model_sli:glasshive_burn_rate:30m > 1
        for: 1h
        labels: {severity: warning, model: __other__}
        annotations:
          summary: "The unnamed models have used a tenth of 30 days' budget of their {{ $labels.sli }} objectives within three days"
          description: "Run: glasshive top --by impact --since 3d"
