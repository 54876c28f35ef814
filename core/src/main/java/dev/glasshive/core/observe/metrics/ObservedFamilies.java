package dev.glasshive.core.observe.metrics;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Exposure;
import dev.glasshive.metrics.Family;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import dev.glasshive.worker.link.wire.Headers.Observed;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The histograms that Python models record under names of their own. Each name is a kind of entity, made at its first
 * use, so a model takes room in the budget only for the names that it records.
 */
public final class ObservedFamilies {
    static final int MAX_NAMES = 64;

    private static final Logger LOG = LoggerFactory.getLogger(ObservedFamilies.class);

    /** Refusals are remembered so that each is logged once. After this many, new names are dropped in silence. */
    private static final int MAX_REFUSALS = 256;

    /** The same as in the worker's observations.py. */
    private static final Buckets BUCKETS = Buckets.of(.005, .01, .025, .05, .075, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10);

    /** A name's series for __other__, and enough more that the pinned models keep their share of the rest. */
    private static final int SAMPLES_PER_NAME = 25;

    private static final Pattern NAME = Pattern.compile("[a-zA-Z_][a-zA-Z0-9_]*");
    private static final Pattern OUR_PREFIX = Pattern.compile("(glasshive|jvm|dialect|modelmesh)(_.*)?");
    private static final Pattern RESERVED_SUFFIX = Pattern.compile(".*_(total|created|bucket|info)");

    private final Registry registry;
    private final MetricsSettings settings;
    private final Dialects dialects;
    private volatile BiFunction<String, String, Optional<ModelMetrics.Meters>> versions =
            (name, version) -> Optional.empty();

    @GuardedBy("this")
    private final Map<String, Declared> families = new HashMap<>();

    @GuardedBy("this")
    private final Set<String> refused = new HashSet<>();

    private record Declared(EntityKind kind, Histogram histogram) {}

    ObservedFamilies(Registry registry, MetricsSettings settings, Dialects dialects) {
        this.registry = registry;
        this.settings = settings;
        this.dialects = dialects;
    }

    void route(BiFunction<String, String, Optional<ModelMetrics.Meters>> meters) {
        versions = meters;
    }

    /** Adds what a model has recorded since the last heartbeat. A new name waits for a scrape in progress. */
    public synchronized void add(Observed observed) {
        familyOf(observed).ifPresent(family -> add(family, observed));
    }

    private void add(Declared family, Observed observed) {
        long[] counts =
                observed.getCountsList().stream().mapToLong(Long::longValue).toArray();
        Optional<Scope> scope = versions.apply(observed.getModel(), observed.getVersion())
                .flatMap(meters -> meters.openObserved((model, framework) ->
                        open(family, observed, exposureOf(model.metrics()), model.type(), framework)));
        if (scope.isPresent()) {
            family.histogram().add(scope.get(), counts, observed.getSum());
        } else {
            // The version has been removed, so its last values go to series that then linger like its others.
            try (Scope last = open(family, observed, Exposure.usual(), "", "")) {
                family.histogram().add(last, counts, observed.getSum());
            }
        }
    }

    private static Scope open(Declared family, Observed observed, Exposure exposure, String type, String framework) {
        String model = observed.getModel();
        String version = observed.getVersion();
        return family.kind().open(exposure, "", model, version, type, framework, model, version);
    }

    private Exposure exposureOf(ModelSettings.Metrics wanted) {
        Exposure labels = Exposure.usual().withLabels(shown(wanted.labels().orElse(settings.labels())));
        return wanted.alwaysNamed() ? labels.pinned() : labels;
    }

    @GuardedBy("this")
    private Optional<Declared> familyOf(Observed observed) {
        String name = observed.getName();
        if (!families.containsKey(name) && !refused.contains(name) && refused.size() < MAX_REFUSALS) {
            Optional<String> problem = problemWith(name);
            if (problem.isPresent()) {
                refused.add(name);
                LOG.warn("dropped the metric {} of {}: {}", Text.quote(name), observed.getModel(), problem.get());
            } else {
                families.put(name, declare(name, observed.getDescription()));
            }
        }
        return Optional.ofNullable(families.get(name));
    }

    private Declared declare(String name, String description) {
        // The first label is never shown. It is the kind's name in glasshive_metrics_entities.
        EntityKind kind = registry.kind(
                        "observed", "model", "version", "type", "framework", "model_name", "model_version")
                .showLabels(shown(settings.labels()));
        String help = description.isEmpty() ? "Recorded by a Python model." : description;
        return new Declared(kind, kind.histogram(name, help, BUCKETS));
    }

    private List<String> shown(List<String> chosen) {
        List<String> labels = new ArrayList<>(chosen);
        labels.remove("vmodel");
        if (settings.dialects().contains("mlserver")) {
            if (chosen.contains("model")) {
                labels.add("model_name");
            }
            if (chosen.contains("version")) {
                labels.add("model_version");
            }
        }
        return labels;
    }

    @GuardedBy("this")
    private Optional<String> problemWith(String name) {
        if (!NAME.matcher(name).matches() || RESERVED_SUFFIX.matcher(name).matches()) {
            return Optional.of("a histogram's name is letters, digits and underscores, and does not end in _total,"
                    + " _created, _bucket or _info");
        }
        if (OUR_PREFIX.matcher(name).matches()) {
            return Optional.of("its first word is kept for the server's own families");
        }
        if (families.size() >= MAX_NAMES) {
            return Optional.of("the models of a server may record " + MAX_NAMES + " names");
        }
        if (registry.samplesNeeded() + SAMPLES_PER_NAME > settings.budget()) {
            return Optional.of("--metrics-budget has no room for another family");
        }
        Set<String> own = sampleNames(name);
        Stream<String> ofJvm =
                JvmFamilies.read().stream().map(family -> family.getMetadata().getPrometheusName());
        return Stream.of(registry.snapshot().stream().map(Family::name), dialects.familyNames(), ofJvm)
                .flatMap(names -> names)
                .filter(other -> sampleNames(other).stream().anyMatch(own::contains))
                .findFirst()
                .map(other -> "it could be confused with the family " + other);
    }

    /** The names that a family's samples might have, whatever its type. */
    private static Set<String> sampleNames(String family) {
        String stem = family.replaceFirst("_total$", "");
        return Set.of(stem, stem + "_count", stem + "_sum");
    }
}
