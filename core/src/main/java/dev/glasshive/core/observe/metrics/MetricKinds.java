package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.observe.metrics.dialect.LabelScope;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Instruments;
import dev.glasshive.metrics.Registry;

/**
 * The kinds of entity on which the server's families are declared.
 *
 * @param models has an entity for each version of a model, and another for each vmodel through which it is called
 * @param objectives has an entity for each version of a model that has an objective
 * @param loadFailures has an entity for each version that has lately failed to load
 * @param whole is for families without a model's labels
 */
public record MetricKinds(
        EntityKind models,
        EntityKind objectives,
        EntityKind loadFailures,
        EntityKind whole,
        EntityKind httpRoutes,
        EntityKind httpMethods,
        EntityKind grpcStatuses,
        EntityKind grpcMethods,
        MetricsSettings settings) {
    /** Room for pairs of a route and a status code. Any further pair counts under {@code __other__}. */
    private static final int HTTP_SERIES = 104;

    private static final int GRPC_SERIES = 128;

    private static final int HTTP_METHODS = 3;
    private static final int GRPC_METHODS = 20;

    static MetricKinds of(Registry registry, MetricsSettings settings) {
        EntityKind models = registry.kind(MetricsSettings.LABELS.toArray(String[]::new));
        if (settings.lean()) {
            models.showFamilies(LeanSeries.families(settings));
        }
        return new MetricKinds(
                models.showLabels(settings.labels()),
                // The first label of these two is never shown. It is the kind's name in glasshive_metrics_entities.
                registry.kind("objective", "model", "version", "type", "framework"),
                registry.kind("load_failure", "model", "version", "type", "framework"),
                registry.kind(),
                registry.fixedKind(HTTP_SERIES, "route", "code"),
                registry.fixedKind(HTTP_METHODS, "method"),
                registry.fixedKind(GRPC_SERIES, "method", "code"),
                registry.fixedKind(GRPC_METHODS, "method"),
                settings);
    }

    Instruments at(LabelScope place) {
        return switch (place) {
            case MODEL -> models;
            case VERSION -> versions();
            case SERVER -> whole;
            case HTTP_ROUTE -> httpRoutes;
            case HTTP_METHOD -> httpMethods;
            case GRPC_METHOD -> grpcMethods;
            case GRPC_STATUS -> grpcStatuses;
        };
    }

    /** For queues, batches and loads, which belong to a version however it was called. */
    Instruments versions() {
        return models.without("vmodel");
    }

    /** A histogram that has a model's labels only if the operator has asked for that. */
    Histogram optional(String family, String help, Buckets buckets) {
        return (settings.perModel().contains(family) ? versions() : whole)
                .histogram("glasshive_" + family, help, buckets);
    }
}
