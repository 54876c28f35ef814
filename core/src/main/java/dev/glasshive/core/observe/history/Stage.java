package dev.glasshive.core.observe.history;

/** Where a request's time goes. At every moment a request is in exactly one stage. */
public enum Stage {
    DECODE,
    LOAD_WAIT,
    BATCH_QUEUE,
    WORKER_QUEUE,
    TRANSPORT,
    COMPUTE,
    ENCODE
}
