package dev.glasshive.core.observe.metrics.dialect;

import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.cells;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.counter;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.gauge;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.histogram;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.summary;
import static dev.glasshive.core.observe.metrics.dialect.DialectFamily.view;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.CACHE_MISS_SECONDS;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.COMPUTE_SECONDS;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.GRPC_RECEIVED;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.GRPC_SECONDS;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.GRPC_SENT;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.GRPC_STARTED;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.HTTP_OPEN;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.HTTP_SECONDS;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.LOADED_BYTES;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.LOAD_FAILURES;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.LOAD_SECONDS;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.MODELS_FAILED;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.MODELS_LOADED;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.OLDEST_USE_AGE;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.OLDEST_USE_TIME;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.QUEUE_LENGTH;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.QUEUE_SECONDS;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.REPLY_BYTES;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.REQUEST_BYTES;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.REQUEST_SECONDS;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.UNANSWERED_RUNS;
import static dev.glasshive.core.observe.metrics.dialect.DialectInstrument.UNUSED_SECONDS;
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
                histogram("batch_request_queue", VERSION, QUEUE_LENGTH, PYTHON_DEFAULT)
                        .labelled(queue),
                histogram("parallel_request_queue", SERVER, UNANSWERED_RUNS, PYTHON_DEFAULT),
                counter("model_infer_request_success_total", MODEL, view(REQUESTS, OK)),
                counter("model_infer_request_failure_total", MODEL, view(REQUESTS, failed)),
                summary("model_infer_request_duration", MODEL, view(DURATION)),
                counter("rest_server_requests_total", HTTP_ROUTE, view("http_requests_total"))
                        .labelled(route),
                histogram("rest_server_request_duration_seconds", HTTP_ROUTE, HTTP_SECONDS, PYTHON_DEFAULT)
                        .labelled(route),
                gauge("rest_server_requests_in_progress", HTTP_METHOD, cells(HTTP_OPEN))
                        .with("app_name", MlServerLabels.APP),
                counter("grpc_server_started_total", GRPC_METHOD, cells(GRPC_STARTED))
                        .labelled(rpc),
                counter("grpc_server_msg_received_total", GRPC_METHOD, cells(GRPC_RECEIVED))
                        .labelled(rpc),
                counter("grpc_server_msg_sent_total", GRPC_METHOD, cells(GRPC_SENT))
                        .labelled(rpc),
                histogram("grpc_server_handling_seconds", GRPC_METHOD, GRPC_SECONDS, PYTHON_DEFAULT)
                        .labelled(rpc),
                counter("grpc_server_handled_total", GRPC_STATUS, view("grpc_requests_total"))
                        .labelled(rpc));
    }

    private static List<DialectFamily> modelMeshModels() {
        Relabel ids = Relabel.renaming(Map.of("model", "modelId", "vmodel", "vModelId"));
        Relabel call = ids.with("method", "ModelInfer");
        Relabel okCall = call.with("code", "OK");
        return List.of(
                millis("modelmesh_api_request_milliseconds", MODEL, REQUEST_SECONDS)
                        .labelled(call),
                millis("modelmesh_invoke_model_milliseconds", MODEL, COMPUTE_SECONDS)
                        .labelled(okCall),
                histogram("modelmesh_request_size_bytes", MODEL, REQUEST_BYTES, MESH_PAYLOADS)
                        .labelled(okCall),
                histogram("modelmesh_response_size_bytes", MODEL, REPLY_BYTES, MESH_PAYLOADS)
                        .labelled(okCall),
                millis("modelmesh_cache_miss_milliseconds", MODEL, CACHE_MISS_SECONDS)
                        .labelled(ids),
                millis("modelmesh_req_queue_delay_milliseconds", MODEL, QUEUE_SECONDS)
                        .labelled(ids),
                millis("modelmesh_loadmodel_milliseconds", VERSION, LOAD_SECONDS)
                        .labelled(ids),
                histogram("modelmesh_loaded_model_size_bytes", VERSION, LOADED_BYTES, MESH_MODELS)
                        .labelled(ids),
                histogram("modelmesh_age_at_eviction_milliseconds", VERSION, UNUSED_SECONDS, MESH_AGES)
                        .times(MILLIS)
                        .labelled(ids));
    }

    private static List<DialectFamily> modelMeshInstance() {
        DialectFamily.View used = view("memory_used_bytes");
        DialectFamily.View capacity = view("memory_capacity_bytes");
        return List.of(
                counter("modelmesh_loadmodel_failure", SERVER, cells(LOAD_FAILURES)),
                gauge("modelmesh_models_loaded_total", SERVER, cells(MODELS_LOADED)),
                gauge("modelmesh_models_managed_total", SERVER, view("models_registered")),
                gauge("modelmesh_models_with_failure_total", SERVER, cells(MODELS_FAILED)),
                gauge("modelmesh_instance_models_total", SERVER, view("models_loaded")),
                gauge("modelmesh_instance_capacity_bytes", SERVER, capacity),
                gauge("modelmesh_instance_used_bytes", SERVER, used),
                gauge("modelmesh_instance_used_bps", SERVER, new DialectFamily.Ratio(used.family(), capacity.family()))
                        .times(BASIS_POINTS),
                gauge("modelmesh_instance_lru_seconds", SERVER, cells(OLDEST_USE_TIME)),
                gauge("modelmesh_instance_lru_age_seconds", SERVER, cells(OLDEST_USE_AGE)));
    }

    private static List<DialectFamily> triton() {
        DialectFamily.View runs = view("model_batch_rows");
        Stream<DialectFamily> phases = Stream.of(TritonPhase.values())
                .map(phase -> counter(
                                "nv_inference_" + Text.lowerCase(phase) + "_duration_us",
                                MODEL,
                                view("model_stage_seconds_total", phase.stages()))
                        .times(MICROS));
        Stream<DialectFamily> others = Stream.of(
                counter("nv_inference_request_success", MODEL, view(REQUESTS, OK)),
                failure("REJECTED", Outcome.REJECTED, Outcome.DEADLINE),
                failure("CANCELED", Outcome.CANCELLED),
                failure("BACKEND", Outcome.RUNTIME_ERROR, Outcome.WORKER_LOST),
                failure("OTHER", Outcome.INVALID, Outcome.LOAD_FAILED, Outcome.UNPLACEABLE, Outcome.QUARANTINED),
                counter("nv_inference_count", VERSION, runs),
                counter("nv_inference_exec_count", VERSION, new DialectFamily.Count(runs.family())),
                gauge("nv_inference_pending_request_count", VERSION, view("model_batch_queue_depth")),
                counter("nv_inference_request_duration_us", MODEL, view(DURATION))
                        .times(MICROS));
        return Stream.concat(others, phases).toList();
    }

    private static DialectFamily millis(String name, LabelScope place, DialectInstrument seconds) {
        return histogram(name, place, seconds, MESH_MILLIS).times(MILLIS);
    }

    private static DialectFamily failure(String reason, Outcome... outcomes) {
        return counter("nv_inference_request_failure", MODEL, view(REQUESTS, List.of(outcomes)))
                .with("reason", reason);
    }

    private static double[] powersOfFour(double first) {
        return DoubleStream.iterate(first, bound -> bound * 4).limit(8).toArray();
    }
}
