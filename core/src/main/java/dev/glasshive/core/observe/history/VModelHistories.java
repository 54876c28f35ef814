package dev.glasshive.core.observe.history;

import dev.glasshive.common.Text;
import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The history of each vmodel, which outlasts the changes of its target. Thread-safe. */
public final class VModelHistories {
    private final HistoryBudget budget;
    private final Map<String, ModelStats> byName = new ConcurrentHashMap<>();

    public VModelHistories(HistoryBudget budget) {
        this.budget = budget;
    }

    /** Returns the history of a vmodel that exists, which is empty at first. */
    public ModelStats of(String vmodel) {
        return byName.computeIfAbsent(vmodel, name -> new ModelStats(budget, HistoryKey.ofVModel(name)));
    }

    public Collection<ModelStats> all() {
        return Collections.unmodifiableCollection(byName.values());
    }

    /** {@code from} and {@code to} name the models as a message would. */
    public void markSwitch(String vmodel, String from, String to) {
        budget.marks()
                .add(
                        Mark.Kind.VMODEL,
                        vmodel,
                        "The vmodel " + Text.quote(vmodel) + " switched from " + from + " to " + to + ".");
    }

    public void remove(String vmodel) {
        Optional.ofNullable(byName.remove(vmodel)).ifPresent(ModelStats::close);
    }
}
