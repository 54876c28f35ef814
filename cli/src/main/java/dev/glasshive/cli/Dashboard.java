package dev.glasshive.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** A Grafana dashboard over the scrape. */
final class Dashboard {
    private static final int WIDTH = 8;
    private static final int HEIGHT = 8;
    private static final int PANELS_PER_ROW = 3;

    private static final List<Panel> PANELS = List.of(
            new Panel(
                    "Requests by outcome",
                    "reqps",
                    "{{outcome}}",
                    "sum by (outcome) (rate(requests_total{SERVER}[RANGE]))"),
            new Panel(
                    "p99 latency",
                    "s",
                    "{{instance}}",
                    "histogram_quantile(0.99, sum by (instance, le) (rate(request_duration_seconds_bucket{SERVER}[RANGE])))"),
            new Panel("Requests outstanding", "short", "{{instance}}", "requests_outstanding{SERVER}"),
            new Panel(
                    "Burn rate of error budgets",
                    "short",
                    "{{model}} {{sli}}",
                    "topk(10, sum by (model, sli) (rate(model_objective_bad_total{MODEL}[RANGE])) / sum by (model, sli) (rate(model_objective_allowed_total{MODEL}[RANGE])) > 0)"),
            new Panel(
                    "Requests that miss their objective",
                    "reqps",
                    "{{model}} {{sli}}",
                    "topk(10, sum by (model, sli) (rate(model_objective_bad_total{MODEL}[RANGE])) > 0)"),
            new Panel(
                    "Time since a load last failed",
                    "s",
                    "{{model}}",
                    "bottomk(10, time() - max by (model) (model_last_load_failure_timestamp_seconds{MODEL}))"),
            new Panel(
                    "Slowest models, p99",
                    "s",
                    "{{model}}",
                    "topk(10, histogram_quantile(0.99, sum by (model, le) (rate(model_request_duration_seconds_bucket{MODEL}[RANGE]))) > 0)"),
            new Panel(
                    "Failing models",
                    "reqps",
                    "{{model}}",
                    "topk(10, sum by (model) (rate(model_requests_total{MODEL, outcome!~\"ok|cancelled\"}[RANGE])) > 0)"),
            new Panel(
                    "Busiest models",
                    "reqps",
                    "{{model}}",
                    "topk(10, sum by (model) (rate(model_requests_total{MODEL}[RANGE])))"),
            new Panel(
                    "Where the time goes, in requests at once",
                    "short",
                    "{{stage}}",
                    "sum by (stage) (rate(model_stage_seconds_total{MODEL}[RANGE]))"),
            new Panel(
                    "Longest present wait",
                    "s",
                    "{{model}}",
                    "topk(10, max by (model) (model_batch_queue_oldest_seconds{MODEL}))"),
            new Panel(
                    "Rows in a run",
                    "short",
                    "{{model}}",
                    "topk(10, sum by (model) (rate(model_batch_rows_sum{MODEL}[RANGE])) / sum by (model) (rate(model_batch_rows_count{MODEL}[RANGE])) > 0)"),
            new Panel(
                    "Time since a model last failed",
                    "s",
                    "{{model}}",
                    "bottomk(10, time() - max by (model) (model_last_failure_timestamp_seconds{MODEL}))"),
            new Panel(
                    "Evictions",
                    "ops",
                    "{{model}}",
                    "topk(10, sum by (model) (rate(model_evictions_total{MODEL}[RANGE])))"),
            new Panel(
                    "Failed loads",
                    "ops",
                    "{{model}}",
                    "topk(10, sum by (model) (rate(model_load_failures_total{MODEL}[RANGE])))"),
            new Panel(
                    "Share of --memory in use",
                    "percentunit",
                    "{{instance}}",
                    "memory_used_bytes{SERVER} / memory_capacity_bytes{SERVER}"),
            new Panel("Models loaded", "short", "{{instance}}", "models_loaded{SERVER}"),
            new Panel(
                    "Copies that wait to be placed",
                    "short",
                    "{{queue}}",
                    "sum by (queue) (scheduler_pending_models{SERVER})"),
            new Panel("Worker RSS", "bytes", "{{instance}} {{worker}}", "worker_resident_memory_bytes{SERVER}"),
            new Panel(
                    "Worker CPU, in cores",
                    "short",
                    "{{instance}} {{worker}}",
                    "rate(worker_cpu_seconds_total{SERVER}[RANGE])"),
            new Panel(
                    "Worker restarts",
                    "short",
                    "{{instance}}",
                    "sum by (instance) (increase(worker_restarts_total{SERVER}[RANGE]))"));

    private Dashboard() {}

    /** In the query, SERVER and MODEL stand for the dashboard's filters, and families go without their prefix. */
    private record Panel(String title, String unit, String legend, String query) {
        String expression() {
            return query.replaceAll("(\\w+)\\{", "glasshive_$1{")
                    .replace("MODEL", "SERVER, model=~\"$model\"")
                    .replace("SERVER", "instance=~\"$instance\"")
                    .replace("RANGE", "$__rate_interval");
        }
    }

    static String json() {
        ObjectNode dashboard = new ObjectMapper()
                .createObjectNode()
                .put("title", "Glasshive")
                .put("uid", "glasshive")
                .put("schemaVersion", 39)
                .put("refresh", "30s");
        dashboard.putObject("time").put("from", "now-1h").put("to", "now");
        ArrayNode variables = dashboard.putObject("templating").putArray("list");
        variables
                .addObject()
                .put("name", "datasource")
                .put("type", "datasource")
                .put("query", "prometheus");
        addFilter(variables, "instance", "glasshive_requests_outstanding");
        addFilter(variables, "model", "glasshive_model_loads_total");
        ArrayNode panels = dashboard.putArray("panels");
        for (Panel panel : PANELS) {
            int index = panels.size();
            ObjectNode node = fromPrometheus(panels.addObject()
                    .put("id", index + 1)
                    .put("type", "timeseries")
                    .put("title", panel.title));
            node.putObject("gridPos")
                    .put("x", index % PANELS_PER_ROW * WIDTH)
                    .put("y", index / PANELS_PER_ROW * HEIGHT)
                    .put("w", WIDTH)
                    .put("h", HEIGHT);
            node.putObject("fieldConfig")
                    .putObject("defaults")
                    .put("unit", panel.unit)
                    .put("min", 0);
            node.putArray("targets")
                    .addObject()
                    .put("refId", "A")
                    .put("expr", panel.expression())
                    .put("legendFormat", panel.legend);
        }
        return dashboard.toPrettyString() + "\n";
    }

    private static void addFilter(ArrayNode variables, String label, String family) {
        ObjectNode variable = fromPrometheus(variables
                .addObject()
                .put("name", label)
                .put("type", "query")
                .put("query", "label_values(" + family + ", " + label + ")"));
        variable.put("refresh", 2).put("multi", true).put("includeAll", true).put("allValue", ".*");
        variable.putObject("current").put("text", "All").put("value", "$__all");
    }

    private static ObjectNode fromPrometheus(ObjectNode node) {
        node.putObject("datasource").put("type", "prometheus").put("uid", "${datasource}");
        return node;
    }
}
