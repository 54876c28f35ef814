package dev.glasshive.server.dialects;

import static dev.glasshive.server.dialects.Row.Shape.COUNTER;
import static dev.glasshive.server.dialects.Row.Shape.GAUGE;
import static dev.glasshive.server.dialects.Row.Shape.HISTOGRAM;
import static dev.glasshive.server.dialects.Row.Shape.SUMMARY;
import static dev.glasshive.server.dialects.Row.cells;
import static dev.glasshive.server.dialects.Row.cellsByCode;
import static dev.glasshive.server.dialects.Row.view;

import dev.glasshive.server.dialects.Row.Relabel;
import dev.glasshive.server.support.Outcome;
import dev.glasshive.server.support.Text;
import dev.glasshive.server.triton.Phase;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Each dialect's names, labels, units and buckets. */
final class Tables {
    private static final double MILLIS = 1e3;
    private static final double MICROS = 1e6;
    private static final double BASIS_POINTS = 1e4;

    private static final double[] PYTHON_DEFAULT = {.005, .01, .025, .05, .075, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10};
    private static final double[] MESH_MILLIS = {
        .5, 1, 2, 5, 10, 20, 50, 75, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 60_000, 120_000, 300_000
    };
    private static final double[] MESH_PAYLOADS = powersOfFour(128);
    private static final double[] MESH_MODELS = powersOfFour(256 << 10);
    private static final double[] MESH_AGES = Stream.of(
                    "PT30S PT5M PT15M PT1H PT4H PT12H P1D P7D P30D P90D".split(" ", -1))
            .mapToDouble(age -> (double) Duration.parse(age).toMillis())
            .toArray();

    private static final Relabel SAME = Optional::of;
    private static final String REQUESTS = "model_requests_total";
    private static final String DURATION = "model_request_duration_seconds";
    private static final List<Outcome> OK = List.of(Outcome.OK);

    private Tables() {}

    static List<Row> of(String dialect) {
        return switch (dialect) {
            case "mlserver" -> mlServer();
            case "modelmesh" ->
                Stream.concat(modelMeshModels().stream(), modelMeshInstance().stream())
                        .toList();
            case "triton" -> triton();
            default -> throw new IllegalArgumentException("no dialect " + dialect);
        };
    }

    private static List<Row> mlServer() {
        Relabel queue = Relabel.renaming(Map.of("model", "model_name", "version", "model_version"));
        Relabel route = MlServerLabels::ofRoute;
        Relabel rpc = MlServerLabels::ofRpc;
        List<Outcome> failed = List.copyOf(EnumSet.complementOf(EnumSet.of(Outcome.OK)));
        return List.of(
                new Row(
                        "batch_request_queue",
                        HISTOGRAM,
                        Place.VERSION,
                        cells(Measure.QUEUE_LENGTH, PYTHON_DEFAULT),
                        1,
                        queue),
                new Row(
                        "parallel_request_queue",
                        HISTOGRAM,
                        Place.SERVER,
                        cells(Measure.UNANSWERED_RUNS, PYTHON_DEFAULT),
                        1,
                        SAME),
                new Row("model_infer_request_success_total", COUNTER, Place.MODEL, view(REQUESTS, OK), 1, SAME),
                new Row("model_infer_request_failure_total", COUNTER, Place.MODEL, view(REQUESTS, failed), 1, SAME),
                new Row("model_infer_request_duration", SUMMARY, Place.MODEL, view(DURATION), 1, SAME),
                new Row("rest_server_requests_total", COUNTER, Place.HTTP_ROUTE, view("http_requests_total"), 1, route),
                new Row(
                        "rest_server_request_duration_seconds",
                        HISTOGRAM,
                        Place.HTTP_ROUTE,
                        cells(Measure.HTTP_SECONDS, PYTHON_DEFAULT),
                        1,
                        route),
                new Row(
                        "rest_server_requests_in_progress",
                        GAUGE,
                        Place.HTTP_METHOD,
                        cells(Measure.HTTP_OPEN),
                        1,
                        SAME.with("app_name", MlServerLabels.APP)),
                new Row("grpc_server_started_total", COUNTER, Place.GRPC_METHOD, cells(Measure.GRPC_STARTED), 1, rpc),
                new Row(
                        "grpc_server_msg_received_total",
                        COUNTER,
                        Place.GRPC_METHOD,
                        cells(Measure.GRPC_RECEIVED),
                        1,
                        rpc),
                new Row("grpc_server_msg_sent_total", COUNTER, Place.GRPC_METHOD, cells(Measure.GRPC_SENT), 1, rpc),
                new Row(
                        "grpc_server_handling_seconds",
                        HISTOGRAM,
                        Place.GRPC_METHOD,
                        cells(Measure.GRPC_SECONDS, PYTHON_DEFAULT),
                        1,
                        rpc),
                new Row("grpc_server_handled_total", COUNTER, Place.GRPC_STATUS, view("grpc_requests_total"), 1, rpc));
    }

    private static List<Row> modelMeshModels() {
        Relabel ids = Relabel.renaming(Map.of("model", "modelId", "vmodel", "vModelId"));
        Relabel call = ids.with("method", "ModelInfer");
        return List.of(
                new Row(
                        "modelmesh_api_request_milliseconds",
                        HISTOGRAM,
                        Place.MODEL,
                        cellsByCode(Measure.REQUEST_SECONDS, MESH_MILLIS),
                        MILLIS,
                        call),
                new Row(
                        "modelmesh_invoke_model_milliseconds",
                        HISTOGRAM,
                        Place.MODEL,
                        cells(Measure.COMPUTE_SECONDS, MESH_MILLIS),
                        MILLIS,
                        call.with("code", "OK")),
                new Row(
                        "modelmesh_request_size_bytes",
                        HISTOGRAM,
                        Place.MODEL,
                        cells(Measure.REQUEST_BYTES, MESH_PAYLOADS),
                        1,
                        call.with("code", "OK")),
                new Row(
                        "modelmesh_response_size_bytes",
                        HISTOGRAM,
                        Place.MODEL,
                        cells(Measure.REPLY_BYTES, MESH_PAYLOADS),
                        1,
                        call.with("code", "OK")),
                new Row(
                        "modelmesh_cache_miss_milliseconds",
                        HISTOGRAM,
                        Place.MODEL,
                        cells(Measure.CACHE_MISS_SECONDS, MESH_MILLIS),
                        MILLIS,
                        ids),
                new Row(
                        "modelmesh_req_queue_delay_milliseconds",
                        HISTOGRAM,
                        Place.MODEL,
                        cells(Measure.QUEUE_SECONDS, MESH_MILLIS),
                        MILLIS,
                        ids),
                new Row(
                        "modelmesh_loadmodel_milliseconds",
                        HISTOGRAM,
                        Place.VERSION,
                        cells(Measure.LOAD_SECONDS, MESH_MILLIS),
                        MILLIS,
                        ids),
                new Row(
                        "modelmesh_loaded_model_size_bytes",
                        HISTOGRAM,
                        Place.VERSION,
                        cells(Measure.LOADED_BYTES, MESH_MODELS),
                        1,
                        ids),
                new Row(
                        "modelmesh_age_at_eviction_milliseconds",
                        HISTOGRAM,
                        Place.VERSION,
                        cells(Measure.UNUSED_SECONDS, MESH_AGES),
                        MILLIS,
                        ids));
    }

    private static List<Row> modelMeshInstance() {
        Row.View used = view("memory_used_bytes");
        Row.View capacity = view("memory_capacity_bytes");
        return List.of(
                new Row("modelmesh_loadmodel_failure", COUNTER, Place.SERVER, cells(Measure.LOAD_FAILURES), 1, SAME),
                level("modelmesh_models_loaded_total", cells(Measure.MODELS_LOADED)),
                level("modelmesh_models_managed_total", view("models_registered")),
                level("modelmesh_models_with_failure_total", cells(Measure.MODELS_FAILED)),
                level("modelmesh_instance_models_total", view("models_loaded")),
                level("modelmesh_instance_capacity_bytes", capacity),
                level("modelmesh_instance_used_bytes", used),
                new Row(
                        "modelmesh_instance_used_bps",
                        GAUGE,
                        Place.SERVER,
                        new Row.Ratio(used.family(), capacity.family()),
                        BASIS_POINTS,
                        SAME),
                level("modelmesh_instance_lru_seconds", cells(Measure.OLDEST_USE_TIME)),
                level("modelmesh_instance_lru_age_seconds", cells(Measure.OLDEST_USE_AGE)));
    }

    private static List<Row> triton() {
        Row.View runs = view("model_batch_rows");
        Stream<Row> phases = Stream.of(Phase.values())
                .map(phase -> new Row(
                        "nv_inference_" + Text.lowerCase(phase) + "_duration_us",
                        COUNTER,
                        Place.MODEL,
                        view("model_stage_seconds_total", phase.stages()),
                        MICROS,
                        SAME));
        Stream<Row> others = Stream.of(
                new Row("nv_inference_request_success", COUNTER, Place.MODEL, view(REQUESTS, OK), 1, SAME),
                failure("REJECTED", Outcome.REJECTED, Outcome.DEADLINE),
                failure("CANCELED", Outcome.CANCELLED),
                failure("BACKEND", Outcome.RUNTIME_ERROR, Outcome.WORKER_LOST),
                failure("OTHER", Outcome.INVALID, Outcome.LOAD_FAILED, Outcome.UNPLACEABLE, Outcome.QUARANTINED),
                new Row("nv_inference_count", COUNTER, Place.VERSION, runs, 1, SAME),
                new Row("nv_inference_exec_count", COUNTER, Place.VERSION, new Row.Count(runs.family()), 1, SAME),
                new Row(
                        "nv_inference_pending_request_count",
                        GAUGE,
                        Place.VERSION,
                        view("model_batch_queue_depth"),
                        1,
                        SAME),
                new Row("nv_inference_request_duration_us", COUNTER, Place.MODEL, view(DURATION), MICROS, SAME));
        return Stream.concat(others, phases).toList();
    }

    private static Row level(String name, Row.Source source) {
        return new Row(name, GAUGE, Place.SERVER, source, 1, SAME);
    }

    private static Row failure(String reason, Outcome... outcomes) {
        return new Row(
                "nv_inference_request_failure",
                COUNTER,
                Place.MODEL,
                view(REQUESTS, List.of(outcomes)),
                1,
                SAME.with("reason", reason));
    }

    private static double[] powersOfFour(double first) {
        return DoubleStream.iterate(first, bound -> bound * 4).limit(8).toArray();
    }
}
