package dev.glasshive.core.model.catalog;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.state.Store;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The names of the vmodels, and the models that each refers to. Its lock keeps the vmodels and the catalog consistent:
 * code that checks one in order to change the other holds it for both. The store's listeners run under it too. It can be
 * held during a write to the store, so no event loop takes it, and no model's files are read under it.
 */
public final class VModelReferences {
    @GuardedBy("this")
    private final Map<String, List<Reference>> byVModel = new TreeMap<>();

    /** One version of a model or, with none, whichever is its default. */
    public record Reference(String model, OptionalLong version) {
        public String versionText() {
            return version.isPresent() ? Long.toString(version.getAsLong()) : "";
        }

        public VersionKey key() {
            return new VersionKey(model, versionText());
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

    /** An empty list deletes the vmodel, and frees its name. */
    public synchronized void set(String vmodel, List<Reference> references) {
        byVModel.compute(vmodel, (name, old) -> references.isEmpty() ? null : references);
    }

    public synchronized boolean isTaken(String name) {
        return byVModel.containsKey(name);
    }

    /** The vmodels that refer to any version of the model. */
    List<String> vmodelsOf(String model) {
        return vmodelsWith(reference -> reference.model().equals(model));
    }

    /** The vmodels that name this very version. */
    List<String> vmodelsOf(String model, String label) {
        OptionalLong number = Repository.parseVersion(label);
        return number.isEmpty() ? List.of() : vmodelsWith(new Reference(model, number)::equals);
    }

    private synchronized List<String> vmodelsWith(Predicate<Reference> wanted) {
        return byVModel.entrySet().stream()
                .filter(vmodel -> vmodel.getValue().stream().anyMatch(wanted))
                .map(Map.Entry::getKey)
                .toList();
    }
}
