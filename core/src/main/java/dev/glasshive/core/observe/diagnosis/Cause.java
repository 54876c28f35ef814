package dev.glasshive.core.observe.diagnosis;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One reason why a model is slow or failing. The model's report shows this record as JSON.
 *
 * @param weight orders the causes; it is roughly the share of the requests that this cause makes slow
 * @param summary one sentence
 * @param models the other models that are involved
 * @param version the version that brought the fault, if one did
 */
public record Cause(
        @JsonProperty("cause") Kind kind,
        @JsonIgnore double weight,
        String summary,
        String evidence,
        String advice,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> models,
        @Nullable String version) {
    public static final String DOWNLOAD_ADVICE =
            "Check the store, the server's credentials, and the room in --cache-size and --cache-dir. It is tried again by itself.";

    /** The causes that the server can tell apart. */
    public enum Kind {
        COMPUTE,
        EVICTED,
        NEIGHBOUR,
        BACKLOG,
        BATCH_DELAY,
        LARGE_PAYLOADS,
        /** The time goes to decoding, transport and encoding, although the payloads are small. */
        OVERHEAD,
        /** Requests wait for a load that no eviction or crash has caused. */
        SLOW_LOAD,
        WORKER_CRASHES,
        INVALID_REQUESTS,
        RUNTIME_ERRORS,
        REJECTED,
        DEADLINES,
        LOAD_FAILED,
        UNPLACEABLE,
        UNLOADED,
        NEW_VERSION,
        TRAFFIC_SURGE,
        NON_FINITE_OUTPUTS,
        /** The models in use do not fit in {@code --memory}. */
        MEMORY_PRESSURE,
        /** The models that a framework has in use do not fit in its quota. */
        QUOTA,
        UNKNOWN_MODEL,
        /** Its files come slowly from the bucket, or not at all. */
        DOWNLOAD,
        /** A member of a pipeline is slow or fails. */
        STEP;

        @JsonValue
        String jsonName() {
            return Text.lowerCase(this);
        }
    }

    public Cause(Kind kind, double weight, String summary, String evidence, String advice) {
        this(kind, weight, summary, evidence, advice, List.of(), null);
    }

    public Cause(Kind kind, double weight, String summary, String evidence, String advice, List<String> models) {
        this(kind, weight, summary, evidence, advice, models, null);
    }

    public boolean isAnyOf(Kind... kinds) {
        return List.of(kinds).contains(kind);
    }

    /** Whether a model can show this symptom when the fault is another model's, or the server's. */
    public boolean mayComeFromOthers() {
        return isAnyOf(
                Kind.COMPUTE,
                Kind.BACKLOG,
                Kind.NEIGHBOUR,
                Kind.OVERHEAD,
                Kind.EVICTED,
                Kind.SLOW_LOAD,
                Kind.DOWNLOAD,
                Kind.DEADLINES);
    }

    /** Adds the first few of the {@code count} other models that suffer to the evidence. */
    Cause withVictims(List<String> victims, int count) {
        List<String> named = victims.subList(0, Math.min(3, victims.size()));
        String others = count > named.size() ? " and " + Units.count(count - named.size(), "other model") : "";
        return victims.isEmpty()
                ? this
                : new Cause(
                        kind,
                        weight,
                        summary,
                        evidence + " It also harms " + Text.quoteAll(named) + others + ".",
                        advice,
                        models.isEmpty() ? victims : models,
                        version);
    }
}
