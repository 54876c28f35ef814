package dev.glasshive.api.service;

import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.repository.ModelSource;

/** One version in the repository index, with the states that the protocol's extension defines. */
public record IndexEntry(String name, String version, String state, String reason) {
    static IndexEntry of(ModelSource source, ModelStatus status) {
        String state = switch (status.state()) {
            case COLD, LOADED -> "READY";
            case LOADING -> "LOADING";
            case UNLOADED, LOAD_FAILED, UNPLACEABLE, QUARANTINED -> "UNAVAILABLE";
        };
        return new IndexEntry(source.name(), source.versionName(), state, status.reason());
    }
}
