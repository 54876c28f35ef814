package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.Collection;
import java.util.Optional;

/** Finds the model that kept another from the compute slots, by checking a suspect against every model's slot time. */
final class NeighbourCheck {
    // To be blamed, a model needs this share of the slot time of all models but the victim.
    private static final double MIN_SHARE_OF_SUSPECT = 0.1;
    private static final double MIN_SHARE_OF_OTHER = 0.5;

    private NeighbourCheck() {}

    /** Returns empty if no single model stands out. This reads the history of every model, so it is costly. */
    static Optional<String> culprit(ModelEntry victim, Collection<ModelEntry> models, int fromSecond) {
        Optional<String> suspect = victim.stats().suspectedNeighbour();
        // A run that has not ended is in no history yet, so a suspect that still holds a slot needs no further proof.
        if (suspect.isPresent() && suspect.equals(victim.blocker().flatMap(QueueBlocker::neighbour))) {
            return suspect;
        }
        WindowStats stats = new WindowStats();
        double total = 0;
        double suspectSeconds = 0;
        double most = 0;
        Optional<String> heaviest = Optional.empty();
        for (ModelEntry model : models) {
            if (model != victim && model.stats().addTo(stats, fromSecond)) {
                double seconds = stats.slotSeconds();
                stats.clear();
                total += seconds;
                suspectSeconds += model.name().equals(suspect.orElse("")) ? seconds : 0;
                if (seconds > most) {
                    most = seconds;
                    heaviest = Optional.of(model.name());
                }
            }
        }
        if (suspectSeconds > MIN_SHARE_OF_SUSPECT * total) {
            return suspect;
        }
        return most > MIN_SHARE_OF_OTHER * total ? heaviest : Optional.empty();
    }
}
