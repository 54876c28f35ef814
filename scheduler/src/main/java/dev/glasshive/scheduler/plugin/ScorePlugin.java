package dev.glasshive.scheduler.plugin;

/** Ranks the hosts that have passed. The highest weighted sum wins. */
public interface ScorePlugin extends Plugin {
    /** The best score. */
    int MAX_SCORE = 100;

    /** From 0 to {@link #MAX_SCORE}; anything else is an error. */
    int score(Demand demand, Host host);
}
