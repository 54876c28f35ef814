package dev.glasshive.core.observe.metrics.dialect;

/** The entity whose labels a family has. */
public enum LabelScope {
    /** A version of a model, once for each vmodel that it is called by. */
    MODEL,
    /** A version, however it is called. */
    VERSION,
    SERVER,
    HTTP_ROUTE,
    HTTP_METHOD,
    GRPC_METHOD,
    GRPC_STATUS
}
