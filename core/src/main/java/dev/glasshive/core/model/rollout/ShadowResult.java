package dev.glasshive.core.model.rollout;

/** What has become of a copied request. The lower-case name is its label in the metrics. */
enum ShadowResult {
    AGREED,
    DISAGREED,
    FAILED,
    SHED
}
