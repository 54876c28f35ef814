package dev.glasshive.core.model.lifecycle;

import dev.glasshive.core.tenant.event.Owner;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One model at one moment. It keeps three facts apart: what is wanted ({@code unloaded} and {@code owner}, from the
 * store), what is there (each version's source, from the files) and what is loaded.
 *
 * @param unloaded whether the repository API keeps the model out of memory
 * @param owner null for the operator
 * @param versions the published ones in rising order, and then any staged ones; empty once the model is removed
 * @param fingerprint of the scan that the last update has followed
 * @param updateError why the model differs from its files; empty if it does not
 */
public record ModelSnapshot(
        boolean unloaded, @Nullable Owner owner, List<VersionSnapshot> versions, long fingerprint, String updateError) {
    /** Whether some version is loaded, loading or quarantined on this node. */
    public boolean isHeldHere() {
        return versions.stream().anyMatch(version -> version.held().isPresent());
    }
}
