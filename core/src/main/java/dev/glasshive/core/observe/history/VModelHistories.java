package dev.glasshive.core.observe.history;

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

    public void remove(String vmodel) {
        Optional.ofNullable(byName.remove(vmodel)).ifPresent(ModelStats::close);
    }
}
