package dev.glasshive.core.tenant.event;

/** The types of event. The lower-case name is the key of the event's body, and its label in the metrics. */
public enum EventType {
    SUBSCRIBED,
    MODEL_UPDATE,
    VMODEL_UPDATE,
    EVICTED,
    FAILURE,
    /** Events have been lost. */
    GAP,
    /** The stream ends after this event. */
    ERROR,
    HEARTBEAT,
    ROLLOUT_UPDATE
}
