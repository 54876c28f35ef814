package dev.glasshive.core.tenant;

/** What a framework can ask. The lower-case name is the key of the call's body, and its label in the metrics. */
public enum CallType {
    SUBSCRIBE,
    TEARDOWN,
    REGISTER_MODEL,
    UNREGISTER_MODEL,
    ENSURE_LOADED,
    SET_VMODEL,
    DELETE_VMODEL,
    RECONCILE
}
