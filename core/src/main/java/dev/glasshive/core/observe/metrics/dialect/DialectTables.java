package dev.glasshive.core.observe.metrics.dialect;

import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.Shape.COUNTER;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.Shape.GAUGE;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.Shape.HISTOGRAM;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.Shape.SUMMARY;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.cells;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.cellsByCode;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.view;
import static dev.glasshive.core.observe.metrics.dialect.LabelScope.GRPC_METHOD;
import static dev.glasshive.core.observe.metrics.dialect.LabelScope.GRPC_STATUS;
import static dev.glasshive.core.observe.metrics.dialect.LabelScope.HTTP_METHOD;
import static dev.glasshive.core.observe.metrics.dialect.LabelScope.HTTP_ROUTE;
import static dev.glasshive.core.observe.metrics.dialect.LabelScope.MODEL;
import static dev.glasshive.core.observe.metrics.dialect.LabelScope.SERVER;
import static dev.glasshive.core.observe.metrics.dialect.LabelScope.VERSION;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.TritonPhase;
import dev.glasshive.core.observe.metrics.dialect.DialectFamily.Relabel;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Each dialect's names, labels, units and buckets. */
final class DialectTables {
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

    private DialectTables() {}

    static List<DialectFamily> of(String dialect) {
        return switch (dialect) {
            case "mlserver" -> mlServer();
            case "modelmesh" ->
                Stream.concat(modelMeshModels().stream(), modelMeshInstance().stream())
                        .toList();
            case "triton" -> triton();
            default -> throw new IllegalArgumentException("no dialect " + dialect);
        };
    }

    private static List<DialectFamily> mlServer() {
        Relabel queue = Relabel.renaming(Map.of("model", "model_name", "version", "model_version"));
        Relabel route = MlServerLabels::ofRoute;
        Relabel rpc = MlServerLabels::ofRpc;
        List<Outcome> failed = List.copyOf(EnumSet.complementOf(EnumSet.of(Outcome.OK)));
        return List.of(
                new DialectFamily(
                        "batch_request_queue",
                        HISTOGRAM,
                        VERSION,
                        cells(DialectInstrument.QUEUE_LENGTH, PYTHON_DEFAULT),
                        1,
                        queue),
                new DialectFamily(
                        "parallel_request_queue",
                        HISTOGRAM,
                        SERVER,
                        cells(DialectInstrument.UNANSWERED_RUNS, PYTHON_DEFAULT),
                        1,
                        SAME),
                new DialectFamily("model_infer_request_success_total", COUNTER, MODEL, view(REQUESTS, OK), 1, SAME),
                new DialectFamily("model_infer_request_failure_total", COUNTER, MODEL, view(REQUESTS, failed), 1, SAME),
                new DialectFamily("model_infer_request_duration", SUMMARY, MODEL, view(DURATION), 1, SAME),
                new DialectFamily(
                        "rest_server_requests_total", COUNTER, HTTP_ROUTE, view("http_requests_total"), 1, route),
                new DialectFamily(
                        "rest_server_request_duration_seconds",
                        HISTOGRAM,
                        HTTP_ROUTE,
                        cells(DialectInstrument.HTTP_SECONDS, PYTHON_DEFAULT),
                        1,
                        route),
                new DialectFamily(
                        "rest_server_requests_in_progress",
                        GAUGE,
                        HTTP_METHOD,
                        cells(DialectInstrument.HTTP_OPEN),
                        1,
                        SAME.with("app_name", MlServerLabels.APP)),
                new DialectFamily(
                        "grpc_server_started_total",
                        COUNTER,
                        GRPC_METHOD,
                        cells(DialectInstrument.GRPC_STARTED),
                        1,
                        rpc),
                new DialectFamily(
                        "grpc_server_msg_received_total",
                        COUNTER,
                        GRPC_METHOD,
                        cells(DialectInstrument.GRPC_RECEIVED),
                        1,
                        rpc),
                new DialectFamily(
                        "grpc_server_msg_sent_total", COUNTER, GRPC_METHOD, cells(DialectInstrument.GRPC_SENT), 1, rpc),
                new DialectFamily(
                        "grpc_server_handling_seconds",
                        HISTOGRAM,
                        GRPC_METHOD,
                        cells(DialectInstrument.GRPC_SECONDS, PYTHON_DEFAULT),
                        1,
                        rpc),
                new DialectFamily(
                        "grpc_server_handled_total", COUNTER, GRPC_STATUS, view("grpc_requests_total"), 1, rpc));
    }

    private static List<DialectFamily> modelMeshModels() {
        Relabel ids = Relabel.renaming(Map.of("model", "modelId", "vmodel", "vModelId"));
        Relabel call = ids.with("method", "ModelInfer");
        return List.of(
                new DialectFamily(
                        "modelmesh_api_request_milliseconds",
                        HISTOGRAM,
                        MODEL,
                        cellsByCode(DialectInstrument.REQUEST_SECONDS, MESH_MILLIS),
                        MILLIS,
                        call),
                new DialectFamily(
                        "modelmesh_invoke_model_milliseconds",
                        HISTOGRAM,
                        MODEL,
                        cells(DialectInstrument.COMPUTE_SECONDS, MESH_MILLIS),
                        MILLIS,
                        call.with("code", "OK")),
                new DialectFamily(
                        "modelmesh_request_size_bytes",
                        HISTOGRAM,
                        MODEL,
                        cells(DialectInstrument.REQUEST_BYTES, MESH_PAYLOADS),
                        1,
                        call.with("code", "OK")),
                new DialectFamily(
                        "modelmesh_response_size_bytes",
                        HISTOGRAM,
                        MODEL,
                        cells(DialectInstrument.REPLY_BYTES, MESH_PAYLOADS),
                        1,
                        call.with("code", "OK")),
                new DialectFamily(
                        "modelmesh_cache_miss_milliseconds",
                        HISTOGRAM,
                        MODEL,
                        cells(DialectInstrument.CACHE_MISS_SECONDS, MESH_MILLIS),
                        MILLIS,
                        ids),
                new DialectFamily(
                        "modelmesh_req_queue_delay_milliseconds",
                        HISTOGRAM,
                        MODEL,
                        cells(DialectInstrument.QUEUE_SECONDS, MESH_MILLIS),
                        MILLIS,
                        ids),
                new DialectFamily(
                        "modelmesh_loadmodel_milliseconds",
                        HISTOGRAM,
                        VERSION,
                        cells(DialectInstrument.LOAD_SECONDS, MESH_MILLIS),
                        MILLIS,
                        ids),
                new DialectFamily(
                        "modelmesh_loaded_model_size_bytes",
                        HISTOGRAM,
                        VERSION,
                        cells(DialectInstrument.LOADED_BYTES, MESH_MODELS),
                        1,
                        ids),
                new DialectFamily(
                        "modelmesh_age_at_eviction_milliseconds",
                        HISTOGRAM,
                        VERSION,
                        cells(DialectInstrument.UNUSED_SECONDS, MESH_AGES),
                        MILLIS,
                        ids));
    }

    private static List<DialectFamily> modelMeshInstance() {
        DialectFamily.View used = view("memory_used_bytes");
        DialectFamily.View capacity = view("memory_capacity_bytes");
        return List.of(
                new DialectFamily(
                        "modelmesh_loadmodel_failure",
                        COUNTER,
                        SERVER,
                        cells(DialectInstrument.LOAD_FAILURES),
                        1,
                        SAME),
                level("modelmesh_models_loaded_total", cells(DialectInstrument.MODELS_LOADED)),
                level("modelmesh_models_managed_total", view("models_registered")),
                level("modelmesh_models_with_failure_total", cells(DialectInstrument.MODELS_FAILED)),
                level("modelmesh_instance_models_total", view("models_loaded")),
                level("modelmesh_instance_capacity_bytes", capacity),
                level("modelmesh_instance_used_bytes", used),
                new DialectFamily(
                        "modelmesh_instance_used_bps",
                        GAUGE,
                        SERVER,
                        new DialectFamily.Ratio(used.family(), capacity.family()),
                        BASIS_POINTS,
                        SAME),
                level("modelmesh_instance_lru_seconds", cells(DialectInstrument.OLDEST_USE_TIME)),
                level("modelmesh_instance_lru_age_seconds", cells(DialectInstrument.OLDEST_USE_AGE)));
    }

    private static List<DialectFamily> triton() {
        DialectFamily.View runs = view("model_batch_rows");
        Stream<DialectFamily> phases = Stream.of(TritonPhase.values())
                .map(phase -> new DialectFamily(
                        "nv_inference_" + Text.lowerCase(phase) + "_duration_us",
                        COUNTER,
                        MODEL,
                        view("model_stage_seconds_total", phase.stages()),
                        MICROS,
                        SAME));
        Stream<DialectFamily> others = Stream.of(
                new DialectFamily("nv_inference_request_success", COUNTER, MODEL, view(REQUESTS, OK), 1, SAME),
                failure("REJECTED", Outcome.REJECTED, Outcome.DEADLINE),
                failure("CANCELED", Outcome.CANCELLED),
                failure("BACKEND", Outcome.RUNTIME_ERROR, Outcome.WORKER_LOST),
                failure("OTHER", Outcome.INVALID, Outcome.LOAD_FAILED, Outcome.UNPLACEABLE, Outcome.QUARANTINED),
                new DialectFamily("nv_inference_count", COUNTER, VERSION, runs, 1, SAME),
                new DialectFamily(
                        "nv_inference_exec_count", COUNTER, VERSION, new DialectFamily.Count(runs.family()), 1, SAME),
                new DialectFamily(
                        "nv_inference_pending_request_count", GAUGE, VERSION, view("model_batch_queue_depth"), 1, SAME),
                new DialectFamily("nv_inference_request_duration_us", COUNTER, MODEL, view(DURATION), MICROS, SAME));
        return Stream.concat(others, phases).toList();
    }

    private static DialectFamily level(String name, DialectFamily.Source source) {
        return new DialectFamily(name, GAUGE, SERVER, source, 1, SAME);
    }

    private static DialectFamily failure(String reason, Outcome... outcomes) {
        return new DialectFamily(
                "nv_inference_request_failure",
                COUNTER,
                MODEL,
                view(REQUESTS, List.of(outcomes)),
                1,
                SAME.with("reason", reason));
    }

    private static double[] powersOfFour(double first) {
        return DoubleStream.iterate(first, bound -> bound * 4).limit(8).toArray();
    }
}
