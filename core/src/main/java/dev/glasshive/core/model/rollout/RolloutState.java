package dev.glasshive.core.model.rollout;

/** How far a rollout has come. The names are stored. */
enum RolloutState {
    SHADOW,
    CANARY,
    PROMOTED,
    ROLLED_BACK;

    boolean isActive() {
        return this == SHADOW || this == CANARY;
    }
}
