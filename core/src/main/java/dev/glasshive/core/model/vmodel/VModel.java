package dev.glasshive.core.model.vmodel;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.metrics.Watch;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One revision of a vmodel, with how far its transition has come. It decides where each request goes. */
public final class VModel {
    final long revision;
    /** Null for the operator. */
    final @Nullable Owner owner;
    /** Whether the target has loaded since this revision was made. */
    volatile boolean targetLoaded;
    /** Why the last attempt to load the target, or to switch to it, failed; empty if it did not. */
    volatile String failure = "";

    /** The model that serves until this node has found the files of the active one; null if none is needed. */
    volatile VModelReferences.@Nullable Reference fallback;

    private final String name;
    private final VModelDefinition definition;
    private final Catalog catalog;
    private final AtomicLong requests = new AtomicLong();

    @GuardedBy("this")
    private List<Watch> pins = List.of();

    /** A vmodel as replies and events show it. */
    public record View(
            String name,
            String active,
            @Nullable String activeVersion,
            String target,
            @Nullable String targetVersion,
            @Nullable String previous,
            @Nullable String previousVersion,
            State state,
            @Nullable Integer canaryPercent,
            @Nullable Integer shadowPercent,
            @Nullable Map<String, Object> rollout,
            @Nullable Boolean splitting,
            @Nullable String reason,
            @Nullable Boolean reconciled,
            @Nullable String framework) {}

    /** How far a vmodel is on its way to its target. */
    public enum State {
        DEFINED,
        /** The target is loading, or has its share as a canary. */
        TRANSITIONING,
        /** The active model has all requests, and the target is tried again. */
        TRANSITION_FAILED
    }

    VModel(String name, VModelDefinition definition, long revision, @Nullable Owner owner, Catalog catalog) {
        this.owner = owner;
        this.name = name;
        this.definition = definition;
        this.revision = revision;
        this.catalog = catalog;
    }

    public String name() {
        return name;
    }

    /** Null for the operator. */
    public @Nullable Owner owner() {
        return owner;
    }

    /** Null unless the target is shadowed or rolled out. */
    public @Nullable VModelTrial trial() {
        return definition.trial().orElse(null);
    }

    public VersionKey activeKey() {
        return definition.active().key();
    }

    public VersionKey targetKey() {
        return definition.target().key();
    }

    /** Whether it asks for this very version, and not for whichever is its model's default. */
    public boolean namesVersion(ModelVersion version) {
        return names(definition.active(), version) || names(definition.target(), version);
    }

    /** Lets a canary have its share, once both sides are named in the scrape. */
    synchronized void beginSplit() {
        if (pins.isEmpty()) {
            pins = Stream.of(definition.active(), definition.target())
                    .flatMap(side -> catalog.lookUp(side.key()).stream())
                    .map(side -> side.meters().pin(name))
                    .toList();
        }
        targetLoaded = true;
    }

    /** A later revision has replaced it. */
    synchronized void close() {
        pins.forEach(Watch::close);
    }

    VModelDefinition definition() {
        return definition;
    }

    /** What is wrong with its target, which may be its active model; empty if nothing is. */
    String problem() {
        try {
            String reason = catalog.find(definition.target()).status().reason();
            return definition.isSettled() || targetLoaded ? reason : failure;
        } catch (Refusal absent) {
            return absent.getMessage();
        }
    }

    public ModelVersion active() {
        return catalog.find(serving());
    }

    VModelReferences.Reference serving() {
        VModelReferences.Reference temporary = fallback;
        if (temporary != null && !catalog.has(definition.active())) {
            return temporary;
        }
        if (temporary != null) {
            fallback = null;
        }
        return definition.active();
    }

    /** {@code framework} and {@code reconciled} are null where they are to be left out. */
    public View view(@Nullable String framework, @Nullable Boolean reconciled) {
        Optional<VModelReferences.Reference> previous = definition.previous();
        boolean canary = definition.canaryPercent() < VModelDefinition.ALL;
        String problem = problem();
        return new View(
                name,
                definition.active().model(),
                Text.emptyToNull(definition.active().versionText()),
                definition.target().model(),
                Text.emptyToNull(definition.target().versionText()),
                previous.map(VModelReferences.Reference::model).orElse(null),
                previous.map(reference -> Text.emptyToNull(reference.versionText()))
                        .orElse(null),
                definition.isSettled()
                        ? State.DEFINED
                        : problem.isEmpty() ? State.TRANSITIONING : State.TRANSITION_FAILED,
                canary && trial() == null ? definition.canaryPercent() : null,
                definition.trial().map(VModelTrial::shadowPercent).orElse(null),
                definition.trial().map(VModelTrial::planFields).orElse(null),
                canary ? targetLoaded && problem.isEmpty() : null,
                Text.emptyToNull(problem),
                reconciled,
                framework);
    }

    /** Its owner's name; empty for the operator. */
    public String framework() {
        return owner == null ? "" : owner.name();
    }

    /** Chooses between the active model and a canary, for one request. */
    public ModelVersion choose() {
        if (targetLoaded && definition.sendsToTarget(requests.getAndIncrement())) {
            ModelVersion target = catalog.find(definition.target());
            if (target.status().state().isReady()) {
                return target;
            }
            target.retryIfDue();
        }
        return active();
    }

    private static boolean names(VModelReferences.Reference reference, ModelVersion version) {
        return reference.version().isPresent()
                && reference.model().equals(version.key().name())
                && reference
                        .version()
                        .equals(Repository.parseVersion(version.key().version()));
    }
}
