package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Finds the model that kept another from the compute slots, by checking a suspect against every model's slot time. */
public final class NeighbourCheck {
    // To be blamed, a model needs this share of the slot time of all models but the victim.
    private static final double MIN_SHARE_OF_SUSPECT = 0.1;
    private static final double MIN_SHARE_OF_OTHER = 0.5;

    private NeighbourCheck() {}

    /** As the other method, with the slot time in the models' histories. This reads all of them, so it is costly. */
    static Optional<String> culprit(ModelEntry victim, Collection<ModelEntry> models, int fromSecond) {
        return culprit(victim, () -> {
            Map<String, Double> slotSeconds = new HashMap<>();
            WindowStats stats = new WindowStats();
            for (ModelEntry model : models) {
                if (model.stats().addTo(stats, fromSecond)) {
                    slotSeconds.put(model.name(), stats.slotSeconds());
                    stats.clear();
                }
            }
            return slotSeconds;
        });
    }

    /** Returns empty if no single model stands out. {@code slotSeconds} gives each model's recent time in the slots. */
    public static Optional<String> culprit(ModelEntry victim, Supplier<Map<String, Double>> slotSeconds) {
        Optional<String> suspect = victim.stats().suspectedNeighbour();
        // A run that has not ended is in no history yet, so a suspect that still holds a slot needs no further proof.
        if (suspect.isPresent() && suspect.equals(victim.blocker().flatMap(QueueBlocker::neighbour))) {
            return suspect;
        }
        double total = 0;
        double suspectSeconds = 0;
        double most = 0;
        Optional<String> heaviest = Optional.empty();
        for (Map.Entry<String, Double> model : slotSeconds.get().entrySet()) {
            double seconds = model.getKey().equals(victim.name()) ? 0 : model.getValue();
            total += seconds;
            suspectSeconds += model.getKey().equals(suspect.orElse("")) ? seconds : 0;
            if (seconds > most) {
                most = seconds;
                heaviest = Optional.of(model.getKey());
            }
        }
        if (suspectSeconds > MIN_SHARE_OF_SUSPECT * total) {
            return suspect;
        }
        return most > MIN_SHARE_OF_OTHER * total ? heaviest : Optional.empty();
    }
}
