package dev.glasshive.core.model.lifecycle;

import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.tenant.event.Owner;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** The transition function of a model. The rules for a single version are in {@link VersionTransition}. */
public final class ModelStateMachine {
    /** Follows the name of a model or a version in messages. */
    public static final String UNLOADED = "was unloaded; the repository API loads it again";

    public static final String LEFT = "has left the repository";

    private final ModelSnapshot before;
    private final Context context;
    private final List<Effect> effects = new ArrayList<>();
    private final List<VersionSnapshot> versions;

    /**
     * What a transition may know of the world around the model.
     *
     * @param leaving whether this node is handing its models over
     * @param elsewhere gives, by label, the best status that a version has on another node
     */
    public record Context(long nowNanos, boolean inCluster, boolean leaving, Function<String, ModelStatus> elsewhere) {}

    /** A call to be made for the version with this label. */
    public record Effect(String label, Consumer<VersionEffects> action) {}

    /** {@code closed} are the last snapshots of the versions that have left the model. */
    public record Transition(ModelSnapshot next, List<VersionSnapshot> closed, List<Effect> effects) {
        /** Returns this transition and a further one as a single step. */
        public Transition then(ModelEvent event, Context context) {
            Transition second = apply(next, event, context);
            return new Transition(
                    second.next,
                    Stream.concat(closed.stream(), second.closed.stream()).toList(),
                    Stream.concat(effects.stream(), second.effects.stream()).toList());
        }
    }

    private ModelStateMachine(ModelSnapshot before, Context context) {
        this.before = before;
        this.context = context;
        this.versions = new ArrayList<>(before.versions());
    }

    /** The result depends on the arguments alone, which are left as they are. */
    public static Transition apply(ModelSnapshot state, ModelEvent event, Context context) {
        return new ModelStateMachine(state, context).on(event);
    }

    private Transition on(ModelEvent event) {
        boolean unloaded = before.unloaded();
        Owner owner = before.owner();
        long fingerprint = before.fingerprint();
        String updateError = before.updateError();
        if (event instanceof ModelEvent.OfVersion one) {
            versions.replaceAll(version ->
                    version.label().equals(one.label()) ? change(version, next -> next.on(one.event())) : version);
        } else if (event instanceof ModelEvent.OfEachVersion each) {
            changeAll(next -> next.on(each.event()));
        } else if (event instanceof ModelEvent.Staged staged) {
            staged.sources().forEach(this::stage);
        } else if (event instanceof ModelEvent.Published published) {
            publish(published);
        } else if (event instanceof ModelEvent.DefaultChosen chosen) {
            changeAll(next -> next.chooseDefault(chosen.label()));
        } else if (event instanceof ModelEvent.UpdateEnded ended) {
            fingerprint = ended.fingerprint();
            updateError = ended.error();
        } else if (event instanceof ModelEvent.Unloaded mark) {
            unloaded = true;
            changeAll(next -> next.unload(mark.why()));
        } else if (event instanceof ModelEvent.Reinstated) {
            unloaded = false;
            changeAll(VersionTransition::reinstate);
        } else if (event instanceof ModelEvent.Disowned) {
            owner = null;
            changeAll(VersionTransition::disown);
        } else if (event instanceof ModelEvent.Orphaned orphaned) {
            updateError = orphaned.error();
            changeAll(transition -> transition.next.orphaned = true);
        } else if (event instanceof ModelEvent.Removed removed) {
            changeAll(next -> next.close(removed.why()));
        }
        List<VersionSnapshot> closed = new ArrayList<>(0);
        versions.removeIf(version -> version.role == VersionSnapshot.Role.CLOSED && closed.add(version));
        return new Transition(
                new ModelSnapshot(unloaded, owner, List.copyOf(versions), fingerprint, updateError), closed, effects);
    }

    private void stage(ModelSource source) {
        VersionSnapshot fresh = new VersionSnapshot(source);
        versions.add(before.unloaded() ? change(fresh, next -> next.unload(UNLOADED)) : fresh);
    }

    private void publish(ModelEvent.Published published) {
        List<String> labels = published.labels();
        versions.sort(Comparator.comparingInt(version -> labels.indexOf(version.label())));
        // The streams learn of the new versions before they learn that the old ones have gone.
        versions.replaceAll(version ->
                labels.contains(version.label()) ? change(version, next -> next.publish(published)) : version);
        versions.replaceAll(
                version -> labels.contains(version.label()) ? version : change(version, next -> next.close(LEFT)));
    }

    private void changeAll(Consumer<VersionTransition> step) {
        versions.replaceAll(version -> change(version, step));
    }

    private VersionSnapshot change(VersionSnapshot version, Consumer<VersionTransition> step) {
        String label = version.label();
        VersionTransition transition =
                new VersionTransition(before, version, context, action -> effects.add(new Effect(label, action)));
        step.accept(transition);
        return transition.next;
    }
}
