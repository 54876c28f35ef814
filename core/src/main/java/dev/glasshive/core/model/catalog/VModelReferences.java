package dev.glasshive.core.model.catalog;

import dev.glasshive.common.Text;
import dev.glasshive.core.state.Store;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The names that vmodels have, and the models that they refer to. Whoever checks this or the catalog in order to change
 * the other holds this object's lock for both. It can be held for a write to the store, so no event loop takes it.
 */
public final class VModelReferences {
    private final Map<String, List<Reference>> byVModel = new TreeMap<>();

    /** One version of a model or, with none, whichever is the highest. */
    public record Reference(String model, OptionalLong version) {
        public String versionText() {
            return version.isPresent() ? Long.toString(version.getAsLong()) : "";
        }

        /** For messages. */
        public String title() {
            return Text.quote(model) + (version.isPresent() ? " version " + versionText() : "");
        }
    }

    /** Runs a step that checks and then writes to the store. See {@link Store#atomically}. */
    public synchronized <T> T change(Store store, Supplier<T> step) {
        return store.atomically(step);
    }

    /** With no references, the name is free again. */
    public synchronized void set(String vmodel, List<Reference> references) {
        byVModel.compute(vmodel, (name, old) -> references.isEmpty() ? null : references);
    }

    synchronized boolean isTaken(String name) {
        return byVModel.containsKey(name);
    }

    /** Those that refer to any version of it. */
    List<String> vmodelsOf(String model) {
        return vmodelsWith(reference -> reference.model().equals(model));
    }

    synchronized List<String> vmodelsWith(Predicate<Reference> wanted) {
        return byVModel.entrySet().stream()
                .filter(vmodel -> vmodel.getValue().stream().anyMatch(wanted))
                .map(Map.Entry::getKey)
                .toList();
    }
}
