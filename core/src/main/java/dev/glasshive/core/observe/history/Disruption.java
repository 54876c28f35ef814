package dev.glasshive.core.observe.history;

/** Why a model that had been loaded left memory against its callers' interest. */
public enum Disruption {
    /** It was evicted, because {@code --memory} was used up. */
    MEMORY,
    /** It was evicted, because its framework's quota was used up. */
    QUOTA,
    /** It was evicted, because its own runs kept memory. */
    LEAK,
    /** Its worker or its node died. */
    CRASH
}
