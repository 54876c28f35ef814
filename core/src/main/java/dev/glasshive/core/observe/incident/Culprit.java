package dev.glasshive.core.observe.incident;

import dev.glasshive.common.Text;

/**
 * Who or what is at fault. All harm with one culprit at one time is one incident.
 *
 * @param name that of the model or the framework; empty for a resource of the whole server
 */
record Culprit(Type type, String name) {
    static final Culprit MEMORY = new Culprit(Type.MEMORY, "");
    static final Culprit WORKER = new Culprit(Type.WORKER, "");
    static final Culprit BUCKET = new Culprit(Type.BUCKET, "");
    static final Culprit CORES = new Culprit(Type.CORES, "");

    enum Type {
        MODEL,
        MEMORY,
        QUOTA,
        /** A worker or a node died, and no model's input was blamed. */
        WORKER,
        /** The files of several models cannot be downloaded. */
        BUCKET,
        /** The cores or the compute slots are too few, and no one model takes them. */
        CORES
    }

    static Culprit model(String name) {
        return new Culprit(Type.MODEL, name);
    }

    /** As {@link Incident#key}. */
    String key() {
        return Text.lowerCase(type) + ":" + name;
    }
}
