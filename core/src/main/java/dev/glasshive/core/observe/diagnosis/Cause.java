package dev.glasshive.core.observe.diagnosis;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.glasshive.common.Text;
import java.util.List;

/**
 * One reason why a model is slow or failing. The model's report shows this record as JSON.
 *
 * @param weight orders the causes; it is roughly the share of the requests that this cause makes slow
 * @param summary one sentence
 * @param models the other models that are involved
 */
public record Cause(
        @JsonProperty("cause") Kind kind,
        @JsonIgnore double weight,
        String summary,
        String evidence,
        String advice,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> models) {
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
        UNLOADED;

        @JsonValue
        String jsonName() {
            return Text.lowerCase(this);
        }
    }

    Cause(Kind kind, double weight, String summary, String evidence, String advice) {
        this(kind, weight, summary, evidence, advice, List.of());
    }
}
