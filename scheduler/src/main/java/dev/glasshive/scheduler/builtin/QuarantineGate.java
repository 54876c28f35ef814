package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.PreEnqueuePlugin;
import dev.glasshive.scheduler.plugin.Status;

/** Holds the demands of a quarantined model until its quarantine ends. */
final class QuarantineGate implements PreEnqueuePlugin {
    @Override
    public String name() {
        return "quarantine_gate";
    }

    @Override
    public Status preEnqueue(Demand demand) {
        return demand.model().quarantine().map(Status::waiting).orElse(Status.success());
    }
}
