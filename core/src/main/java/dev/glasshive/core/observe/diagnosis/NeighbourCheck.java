package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.Collection;
import java.util.Optional;

/** Holds the model that a queue's votes point to against what the models really did in the window. */
final class NeighbourCheck {
    // Of the slot time of all other models.
    private static final double ENOUGH_IF_VOTED = 0.1;
    private static final double ENOUGH_BY_ITSELF = 0.5;

    private NeighbourCheck() {}

    /** Empty if no one model stands out. This passes over all models. */
    static Optional<String> culprit(
            ModelEntry victim, Optional<String> voted, Collection<ModelEntry> models, int fromSecond) {
        // A run that has not ended is in no figure yet.
        if (voted.isPresent() && voted.equals(victim.holdUp().flatMap(QueueBlocker::neighbour))) {
            return voted;
        }
        WindowStats figures = new WindowStats();
        double total = 0;
        double ofVoted = 0;
        double most = 0;
        Optional<String> heaviest = Optional.empty();
        for (ModelEntry model : models) {
            if (model != victim && model.tally().addTo(figures, fromSecond)) {
                double seconds = figures.slotSeconds();
                figures.clear();
                total += seconds;
                ofVoted += model.name().equals(voted.orElse("")) ? seconds : 0;
                if (seconds > most) {
                    most = seconds;
                    heaviest = Optional.of(model.name());
                }
            }
        }
        if (ofVoted > ENOUGH_IF_VOTED * total) {
            return voted;
        }
        return most > ENOUGH_BY_ITSELF * total ? heaviest : Optional.empty();
    }
}
