package dev.glasshive.core.model.vmodel;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Json;
import dev.glasshive.core.model.catalog.VModelReferences.Reference;
import dev.glasshive.core.request.JsonFields;
import java.io.IOException;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A vmodel as it is stored. Each change gives another.
 *
 * @param previous what was active before the last switch
 * @param canaryPercent the target's share once it has loaded; at {@link #ALL} it then becomes the active model
 * @param trial with one, the canary share is 0, so that a node of an earlier release sends the target nothing
 * @param owner the id of a framework; empty for the operator
 */
record VModelDefinition(
        Reference active,
        Reference target,
        Optional<Reference> previous,
        int canaryPercent,
        Optional<VModelTrial> trial,
        Optional<String> owner) {
    static final int ALL = 100;

    static VModelDefinition of(Reference first, Optional<String> owner) {
        return new VModelDefinition(first, first, Optional.empty(), ALL, Optional.empty(), owner);
    }

    boolean isSettled() {
        return active.equals(target);
    }

    VModelDefinition withTarget(Reference next, int percent) {
        return new VModelDefinition(
                active, next, previous, next.equals(active) ? ALL : percent, Optional.empty(), owner);
    }

    /** Asking again for the trial that is under way does not start it anew. */
    VModelDefinition withTrial(Reference next, VModelTrial wanted) {
        return next.equals(target) && trial.filter(wanted::asksTheSameAs).isPresent()
                ? this
                : new VModelDefinition(active, next, previous, 0, Optional.of(wanted), owner);
    }

    VModelDefinition switched() {
        return isSettled()
                ? this
                : new VModelDefinition(target, target, Optional.of(active), ALL, Optional.empty(), owner);
    }

    /** Gives up a transition, or else goes back to what was active before the last one. Empty if there is neither. */
    Optional<VModelDefinition> rolledBack() {
        return (isSettled() ? previous : Optional.of(active)).map(back -> withTarget(back, ALL));
    }

    String encode() {
        return Json.text(json -> {
            write(json, "active", active);
            write(json, "target", target);
            if (previous.isPresent()) {
                write(json, "previous", previous.get());
            }
            json.writeNumberField("canary_percent", canaryPercent);
            if (trial.isPresent()) {
                json.writeStringField("trial", trial.get().id());
                json.writeNumberField("shadow_percent", trial.get().shadowPercent());
                json.writeFieldName("rollout");
                Optional.ofNullable(trial.get().planFields())
                        .map(Json::of)
                        .orElse(JsonGenerator::writeNull)
                        .writeTo(json);
            }
            if (owner.isPresent()) {
                json.writeStringField("owner", owner.get());
            }
        });
    }

    static VModelDefinition decode(JsonFields stored) {
        return new VModelDefinition(
                read(stored.section("active")),
                read(stored.section("target")),
                stored.has("previous") ? Optional.of(read(stored.section("previous"))) : Optional.empty(),
                stored.wholeNumber("canary_percent", 0, ALL).map(Long::intValue).orElse(ALL),
                VModelTrial.read(stored, () -> stored.requiredText("trial")),
                stored.text("owner"));
    }

    private static void write(JsonGenerator json, String field, Reference reference) throws IOException {
        json.writeObjectFieldStart(field);
        json.writeStringField("model", reference.model());
        Json.unlessEmpty(json, "version", reference.versionText());
        json.writeEndObject();
    }

    private static Reference read(JsonFields stored) {
        return new Reference(
                stored.requiredText("model"), stored.version("version").orElse(OptionalLong.empty()));
    }

    /** Whether the request with this number is in the canary's share. Any hundred in a row hold exactly that share. */
    boolean sendsToTarget(long request) {
        return request % ALL * canaryPercent % ALL < canaryPercent;
    }
}
