package dev.glasshive.core.model.catalog;

import dev.glasshive.core.repository.ScanResult;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.tenant.event.Owner;
import java.util.Optional;

/** Brings the catalog in line with what other nodes register and unload. The store calls it under the lock of the {@link VModelReferences}. */
public final class SharedModels {
    private final Registrar registrar;

    private SharedModels(Registrar registrar) {
        this.registrar = registrar;
    }

    /** Call this once the catalog has what was stored at start. */
    public static void follow(Registrar registrar, ModelRegistrations enrolments) {
        SharedModels follower = new SharedModels(registrar);
        enrolments.table.watchOthers(follower::enrolled);
        registrar.unloaded.watchOthers(follower::unloaded);
    }

    private void enrolled(String name, Optional<JsonFields> stored) {
        if (stored.isEmpty()) {
            registrar.repository.unlink(name);
            registrar.remove(name, ModelRegistrations.UNREGISTERED);
            return;
        }
        String path = stored.get().requiredText("path");
        Owner owner = stored.get()
                .text("owner")
                .map(registrar.hosting.events()::owner)
                .orElse(null);
        ModelEntry known = registrar.catalog.models.get(name);
        boolean samePath = registrar.repository.linkOf(name).equals(Optional.of(path));
        registrar.repository.link(name, path);
        if (known != null && samePath && (owner == null || owner.equals(known.owner))) {
            if (owner == null && known.owner != null) {
                known.passToOperator();
            }
            return;
        }
        registrar.remove(name, ModelRegistrations.UNREGISTERED);
        ScanResult sighting = registrar.repository.findLinked(name, path);
        registrar
                .register(sighting, registrar.repository.read(sighting), owner, true)
                .highest()
                .loads
                .startIfPinned();
    }

    private void unloaded(String name, Optional<JsonFields> mark) {
        ModelEntry entry = registrar.catalog.models.get(name);
        if (entry == null || entry.unloaded == mark.isPresent()) {
            return;
        }
        if (mark.isPresent()) {
            registrar.keepOut(entry);
        } else {
            entry.unloaded = false;
            entry.versions()
                    .forEach(version -> version.refresh(version.source()).thenRun(version.loads::startIfPinned));
        }
    }
}
