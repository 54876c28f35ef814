package dev.glasshive.core.model.catalog;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.repository.ModelSource;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs each of a version's runtime warnings once, however often it runs or reloads. */
final class ModelWarnings implements Consumer<String> {
    private static final Logger LOG = LoggerFactory.getLogger(ModelWarnings.class);
    private static final int MAX_WARNINGS = 16;

    private final ModelSource source;

    @GuardedBy("this")
    private final Set<String> logged = new LinkedHashSet<>();

    ModelWarnings(ModelSource source) {
        this.source = source;
    }

    synchronized List<String> all() {
        return List.copyOf(logged);
    }

    @Override
    public synchronized void accept(String warning) {
        if (logged.size() < MAX_WARNINGS && logged.add(warning)) {
            LOG.warn("{}: {}", source.title(), warning);
        }
    }
}
