package dev.glasshive.core.model.rollout;

import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.vmodel.VModel;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.observe.history.MarkLog;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.core.tenant.event.EventType;
import dev.glasshive.core.tenant.event.Owner;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Tells the log, the event streams, the charts and the metrics of each change of a rollout. No method blocks. */
record RolloutAnnouncer(Catalog catalog, VModels vmodels, EventBus events, MarkLog marks, RolloutMetrics metrics) {
    private static final Logger LOG = LoggerFactory.getLogger(Rollouts.class);

    void announce(String name, Rollout rollout) {
        String target = rollout.titleOf(rollout.to());
        String news = switch (rollout.state()) {
            case SHADOW -> Text.capitalised(target) + " is shadowed.";
            case CANARY -> Text.capitalised(target) + " gets " + rollout.percent() + "% of the requests.";
            case PROMOTED -> "Promoted. " + rollout.reason();
            case ROLLED_BACK -> "Rolled back. " + rollout.reason();
        };
        boolean failed = rollout.state() == RolloutState.ROLLED_BACK;
        LOG.atLevel(failed ? Level.WARN : Level.INFO).log("rollout of {}: {}", Text.quote(name), Text.printable(news));
        marks.add(rollout.ofVmodel() ? Mark.Kind.VMODEL : Mark.Kind.VERSION, name, news);
        if (failed) {
            metrics.rolledBack(name);
        }
        Owner owner = Optional.ofNullable(vmodels.lookUp(name))
                .map(VModel::owner)
                .or(() ->
                        catalog.lookUpModel(name).map(model -> model.snapshot().owner()))
                .orElse(null);
        RolloutView view = RolloutView.of(name, rollout, null, rollout.state().isActive() ? news : rollout.reason());
        events.publish(
                owner,
                events.event(
                        owner,
                        EventType.ROLLOUT_UPDATE,
                        List.of(name, rollout.to().model()),
                        view));
    }
}
