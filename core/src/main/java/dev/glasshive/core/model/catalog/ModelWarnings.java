package dev.glasshive.core.model.catalog;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.repository.ModelSource;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs each of a version's runtime warnings once, however often it runs or reloads. */
final class ModelWarnings implements Consumer<String> {
    private static final Logger LOG = LoggerFactory.getLogger(ModelWarnings.class);
    private static final int MAX_WARNINGS = 16;

    private final ModelSource source;

    @GuardedBy("this")
    private List<String> logged = List.of();

    ModelWarnings(ModelSource source) {
        this.source = source;
    }

    synchronized List<String> all() {
        return logged;
    }

    @Override
    public synchronized void accept(String warning) {
        if (logged.size() < MAX_WARNINGS && !logged.contains(warning)) {
            logged = Stream.concat(logged.stream(), Stream.of(warning)).toList();
            LOG.warn("{}: {}", source.title(), warning);
        }
    }
}
