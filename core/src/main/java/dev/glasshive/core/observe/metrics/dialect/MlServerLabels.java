package dev.glasshive.core.observe.metrics.dialect;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** How MLServer labels its HTTP and gRPC calls. */
final class MlServerLabels {
    static final String APP = "mlserver";

    /**
     * MLServer's method and path for each of our routes. It does not count the probes, or paths that it does not know.
     */
    private static final Map<String, List<String>> METHOD_AND_PATH = Map.of(
            "infer", List.of("POST", "/v2/models/{model_name}/infer"),
            "model_ready", List.of("GET", "/v2/models/{model_name}/ready"),
            "model_metadata", List.of("GET", "/v2/models/{model_name}"),
            "model_config", List.of("GET", "/v2/models/{model_name}/config"),
            "model_stats", List.of("GET", "/v2/models/{model_name}/stats"),
            "server_metadata", List.of("GET", "/v2"),
            "repository_index", List.of("POST", "/v2/repository/index"),
            "repository_load", List.of("POST", "/v2/repository/models/{model_name}/load"),
            "repository_unload", List.of("POST", "/v2/repository/models/{model_name}/unload"));

    private MlServerLabels() {}

    static Optional<Map<String, String>> ofRoute(Map<String, String> ours) {
        return Optional.ofNullable(METHOD_AND_PATH.get(ours.getOrDefault("route", "")))
                .map(route -> Map.of(
                        "method",
                        route.get(0),
                        "path",
                        route.get(1),
                        "status_code",
                        ours.getOrDefault("code", ""),
                        "app_name",
                        APP));
    }

    static Optional<Map<String, String>> ofRpc(Map<String, String> ours) {
        String method = ours.getOrDefault("method", "");
        if (!method.matches("(Model|Repository).*|Server(Live|Ready|Metadata)")) {
            return Optional.empty();
        }
        return Optional.of(Map.of(
                "grpc_type",
                method.equals("ModelStreamInfer") ? "BIDI_STREAMING" : "UNARY",
                "grpc_service",
                "inference.GRPCInferenceService",
                "grpc_method",
                method,
                "grpc_code",
                ours.getOrDefault("code", "")));
    }
}
