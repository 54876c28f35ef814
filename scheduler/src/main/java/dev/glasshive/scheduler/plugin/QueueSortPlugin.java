package dev.glasshive.scheduler.plugin;

/** Orders the demands that are ready. Later plugins break the ties of earlier ones, and the scheduler breaks theirs by turns. */
public interface QueueSortPlugin extends Plugin {
    /** Negative if the first is to go first. */
    int compare(Demand first, Demand second);
}
