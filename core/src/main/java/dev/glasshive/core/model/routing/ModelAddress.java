package dev.glasshive.core.model.routing;

import dev.glasshive.core.request.Refusal;
import java.util.List;

/**
 * The model or vmodel, and the version, that a request names.
 *
 * @param version empty for the highest
 */
public record ModelAddress(String name, String version, Kind kind) {
    public static final String MODEL_HEADER = "mm-model-id";
    public static final String VMODEL_HEADER = "mm-vmodel-id";
    /** Ends the name of a header whose value is UTF-8 in base64. */
    public static final String BINARY = "-bin";

    /** Whether the name may be a model's, a vmodel's or either. */
    public enum Kind {
        EITHER,
        MODEL,
        VMODEL
    }

    /** A header replaces the name in the path or the message. The lists hold the values of each kind of header. */
    public static ModelAddress of(String name, String version, List<String> modelIds, List<String> vmodelIds) {
        if (modelIds.size() + vmodelIds.size() > 1) {
            throw Refusal.invalid("a call takes one " + MODEL_HEADER + " or one " + VMODEL_HEADER
                    + " header, and this has " + (modelIds.size() + vmodelIds.size()));
        }
        if (!vmodelIds.isEmpty()) {
            return new ModelAddress(vmodelIds.get(0), version, Kind.VMODEL);
        }
        return modelIds.isEmpty()
                ? new ModelAddress(name, version, Kind.EITHER)
                : new ModelAddress(modelIds.get(0), version, Kind.MODEL);
    }
}
