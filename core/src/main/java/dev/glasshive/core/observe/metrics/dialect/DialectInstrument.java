package dev.glasshive.core.observe.metrics.dialect;

import dev.glasshive.common.Text;

/** The measurements that a dialect needs and our own families lack. Each is recorded only if its dialect is on. */
public enum DialectInstrument {
    /** This is the only measurement that is split by the gRPC code with which the request ended. */
    REQUEST_SECONDS,
    COMPUTE_SECONDS,
    QUEUE_SECONDS,
    CACHE_MISS_SECONDS,
    REQUEST_BYTES,
    REPLY_BYTES,
    QUEUE_LENGTH,
    UNANSWERED_RUNS,
    LOAD_SECONDS,
    LOADED_BYTES,
    LOAD_FAILURES,
    UNUSED_SECONDS,
    MODELS_LOADED,
    MODELS_FAILED,
    OLDEST_USE_AGE,
    OLDEST_USE_TIME,
    HTTP_SECONDS,
    HTTP_OPEN,
    GRPC_SECONDS,
    GRPC_STARTED,
    GRPC_RECEIVED,
    GRPC_SENT;

    /** The name of its cells' family, which no scrape shows. */
    String family() {
        return Dialects.HIDDEN + Text.lowerCase(this);
    }
}
