package dev.glasshive.core.model.vmodel;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Json;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.Owner;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** One revision of a vmodel, with how far its transition has come. It decides where each request goes. */
public final class VModel {
    final long revision;
    /** Null for the operator. */
    final @Nullable Owner owner;
    /** Whether the target has loaded since this revision was made. */
    volatile boolean targetLoaded;
    /** Why the last attempt to load the target, or to switch to it, failed; empty if it did not. */
    volatile String failure = "";

    /** What serves until this node has found the files of the active model; null if it had them. */
    volatile VModelReferences.@Nullable Reference standIn;

    private final String name;
    private final VModelDefinition definition;
    private final Catalog catalog;
    private final AtomicLong requests = new AtomicLong();

    /** Where a vmodel stands. */
    private enum State {
        DEFINED,
        /** The target is loading, or has its share as a canary. */
        TRANSITIONING,
        /** The active model has all requests, and the target is tried again. */
        TRANSITION_FAILED
    }

    VModel(String name, VModelDefinition definition, long revision, @Nullable Owner owner, Catalog catalog) {
        this.owner = owner;
        this.name = name;
        this.definition = definition;
        this.revision = revision;
        this.catalog = catalog;
    }

    public String name() {
        return name;
    }

    VModelDefinition definition() {
        return definition;
    }

    private State state() {
        if (definition.isSettled()) {
            return State.DEFINED;
        }
        return problem().isEmpty() ? State.TRANSITIONING : State.TRANSITION_FAILED;
    }

    /** What is wrong with its target, which may be its active model; empty if nothing is. */
    String problem() {
        try {
            String reason = catalog.find(definition.target()).status().reason();
            return definition.isSettled() || targetLoaded ? reason : failure;
        } catch (Refusal absent) {
            return absent.getMessage();
        }
    }

    /** Whether the target gets its share of the requests now. */
    private boolean isSplitting() {
        return targetLoaded && problem().isEmpty();
    }

    public ModelVersion active() {
        return catalog.find(serving());
    }

    VModelReferences.Reference serving() {
        VModelReferences.Reference meanwhile = standIn;
        if (meanwhile != null && !catalog.has(definition.active())) {
            return meanwhile;
        }
        if (meanwhile != null) {
            standIn = null;
        }
        return definition.active();
    }

    /** As replies and events show it. */
    public void writeFields(JsonGenerator json) throws IOException {
        json.writeStringField("name", name);
        write(json, "active", definition.active());
        write(json, "target", definition.target());
        if (definition.previous().isPresent()) {
            write(json, "previous", definition.previous().get());
        }
        json.writeStringField("state", state().name());
        if (definition.canaryPercent() < VModelDefinition.ALL) {
            json.writeNumberField("canary_percent", definition.canaryPercent());
            json.writeBooleanField("splitting", isSplitting());
        }
        Json.unlessEmpty(json, "reason", problem());
    }

    /** Its owner's name; empty for the operator. */
    public String framework() {
        return owner == null ? "" : owner.name();
    }

    /** For one request. */
    public ModelVersion choose() {
        if (targetLoaded && definition.sendsToTarget(requests.getAndIncrement())) {
            ModelVersion target = catalog.find(definition.target());
            if (target.status().state().isReady()) {
                return target;
            }
            target.retryIfDue();
        }
        return active();
    }

    private static void write(JsonGenerator json, String role, VModelReferences.Reference reference)
            throws IOException {
        json.writeStringField(role, reference.model());
        Json.unlessEmpty(json, role + "_version", reference.versionText());
    }
}
