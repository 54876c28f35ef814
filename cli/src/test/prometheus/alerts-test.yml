# Cases for `promtool test rules`. Each model is allowed one bad request a minute, so its bad requests a minute are its
# burn rate.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: a sudden burn pages after 2% of the budget, and resolves soon after it ends
    interval: 1m
    input_series:
      - series: glasshive_model_objective_allowed_total{job="g", model="fraud", sli="success"}
        values: 0+1x180
      - series: glasshive_model_objective_bad_total{job="g", model="fraud", sli="success"}
        values: 0x120 100+100x19 2000x40
    alert_rule_test:
      - {eval_time: 127m, alertname: GlasshiveErrorBudgetBurnsFast}
      - eval_time: 135m
        alertname: GlasshiveErrorBudgetBurnsFast
        exp_alerts:
          - exp_labels: {job: g, model: fraud, sli: success, severity: critical}
            exp_annotations:
              summary: fraud burns the budget of its success objective 25 times too fast
              description: "Run: glasshive explain fraud"
      - {eval_time: 147m, alertname: GlasshiveErrorBudgetBurnsFast}
      - {eval_time: 170m, alertname: GlasshiveErrorBudgetBurnsSlowly}

  - name: a moderate burn pages after 5% of the budget, and one within the budget never does
    interval: 1m
    input_series:
      - series: glasshive_model_objective_allowed_total{job="g", model="ranker", sli="latency"}
        values: 0+1x320
      - series: glasshive_model_objective_bad_total{job="g", model="ranker", sli="latency"}
        values: 0+8x320
      - series: glasshive_model_objective_allowed_total{job="g", model="well", sli="latency"}
        values: 0+1x320
      - series: glasshive_model_objective_bad_total{job="g", model="well", sli="latency"}
        values: 0+0.9x320
    alert_rule_test:
      - {eval_time: 4h, alertname: GlasshiveErrorBudgetBurnsFast}
      - eval_time: 310m
        alertname: GlasshiveErrorBudgetBurnsFast
        exp_alerts:
          - exp_labels: {job: g, model: ranker, sli: latency, severity: critical}
            exp_annotations:
              summary: ranker burns the budget of its latency objective 7 times too fast
              description: "Run: glasshive explain ranker"

  - name: a slow burn makes a ticket after 10% of the budget, and no page
    interval: 2m
    input_series:
      - series: glasshive_model_objective_allowed_total{job="g", model="churn", sli="success"}
        values: 0+2x600
      - series: glasshive_model_objective_bad_total{job="g", model="churn", sli="success"}
        values: 0+8x600
    alert_rule_test:
      - {eval_time: 16h, alertname: GlasshiveErrorBudgetBurnsSlowly}
      - {eval_time: 19h, alertname: GlasshiveErrorBudgetBurnsFast}
      - eval_time: 19h
        alertname: GlasshiveErrorBudgetBurnsSlowly
        exp_alerts:
          - exp_labels: {job: g, model: churn, sli: success, severity: warning}
            exp_annotations:
              summary: churn has used a tenth of 30 days' budget of its success objective within three days
              description: "Run: glasshive explain churn --since 3d"

  - name: one bad request to a seldom called model pages nobody
    interval: 1m
    input_series:
      - series: glasshive_model_objective_allowed_total{job="g", model="rare", sli="success"}
        values: 0+0.0001x90
      - series: glasshive_model_objective_bad_total{job="g", model="rare", sli="success"}
        values: 0x70 1x20
    alert_rule_test:
      - {eval_time: 74m, alertname: GlasshiveErrorBudgetBurnsFast}

  - name: the unnamed models page only if no name has taken their burn away
    interval: 1m
    input_series:
      - series: glasshive_model_objective_allowed_total{job="g", model="__other__", sli="success"}
        values: 0+1x160
      - series: glasshive_model_objective_bad_total{job="g", model="__other__", sli="success"}
        values: 0x120 100+100x39
    alert_rule_test:
      - {eval_time: 135m, alertname: GlasshiveErrorBudgetBurnsFast}
      - eval_time: 150m
        alertname: GlasshiveErrorBudgetBurnsFast
        exp_alerts:
          - exp_labels: {job: g, model: __other__, sli: success, severity: critical}
            exp_annotations:
              summary: The unnamed models burn the budget of their success objectives 50 times too fast
              description: "Run: glasshive top --by impact"

  - name: a failed load names its model for ten minutes
    interval: 1m
    input_series:
      - series: glasshive_model_last_load_failure_timestamp_seconds{job="g", model="broken", version="2"}
        values: _x5 290x15
    alert_rule_test:
      - eval_time: 5m
        alertname: GlasshiveLoadsFailing
        exp_alerts:
          - exp_labels: {job: g, model: broken, severity: warning}
            exp_annotations:
              summary: broken fails to load
              description: "Run: glasshive explain broken, and glasshive events"
      - {eval_time: 15m, alertname: GlasshiveLoadsFailing}

  - name: a rollback names its model for an hour
    interval: 1m
    input_series:
      - series: glasshive_model_last_rollback_timestamp_seconds{job="g", model="fraud"}
        values: _x5 290x75
    alert_rule_test:
      - eval_time: 5m
        alertname: GlasshiveRolledBack
        exp_alerts:
          - exp_labels: {job: g, model: fraud, severity: warning}
            exp_annotations:
              summary: A rollout of fraud has been rolled back
              description: "Run: glasshive rollout get fraud"
      - {eval_time: 66m, alertname: GlasshiveRolledBack}

  - name: an etcd that takes no changes, and files that stay different
    interval: 1m
    input_series:
      - series: glasshive_node_etcd_reachable{instance="a"}
        values: 1x4 0x20
      - series: glasshive_node_versions_differing{instance="a"}
        values: 1x25
    alert_rule_test:
      - {eval_time: 4m, alertname: GlasshiveEtcdUnusable}
      - {eval_time: 4m, alertname: GlasshiveNodesDiffer}
      - eval_time: 7m
        alertname: GlasshiveEtcdUnusable
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: etcd is away or full, so a refuses changes
              description: "Run: glasshive status"
      - eval_time: 11m
        alertname: GlasshiveNodesDiffer
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a has other model files than another node
              description: The node's log names the models
