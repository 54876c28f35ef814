package dev.glasshive.cluster.routing;

import com.google.protobuf.Empty;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.reporting.NodeReporter;
import dev.glasshive.cluster.reporting.NoticeExchange;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.ClusterPort;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * What this node's models see of the cluster.
 *
 * @param polls whether the nodes scan the repository by themselves
 */
public record ClusterPortAdapter(
        MemberList members,
        RoutingTable routes,
        Forwarder forwarder,
        ReplicaLocator locator,
        ReplicaContents contents,
        StateSync state,
        NodeReporter reporter,
        NoticeExchange notices,
        boolean polls)
        implements ClusterPort {
    private static final Duration REFRESH_TIMEOUT = Duration.ofMinutes(30);

    @Override
    public String nodeId() {
        return members.selfId();
    }

    @Override
    public boolean isLeaving() {
        return members.isLeaving();
    }

    @Override
    public boolean hasBeenPaused() {
        return state.hasBeenPaused();
    }

    @Override
    public ModelStatus elsewhere(VersionKey version) {
        ReplicaRoute route = routes.find(version);
        return route == null ? ModelStatus.COLD : route.status(members);
    }

    @Override
    public boolean forward(ModelVersion version, Call call) {
        return forwarder.forward(version, call);
    }

    @Override
    public CompletableFuture<Optional<Signature>> locate(ModelVersion version, ModelSource from, boolean failedHere) {
        return locator.locate(version, from, failedHere);
    }

    @Override
    public void changed(ModelVersion version) {
        reporter.onChange(version);
    }

    @Override
    public void filesChanged(VersionKey version) {
        contents.compareLater(version);
    }

    @Override
    public CompletableFuture<Boolean> needsOwnReplica(VersionKey version) {
        return contents.compareForLoadCall(version).thenApply(done -> contents.servesOwn(version));
    }

    @Override
    public Optional<String> warningOf(VersionKey version) {
        return contents.warningOf(version);
    }

    @Override
    public void announce(VersionKey version, ReplicaNotice notice) {
        notices.announce(version, notice);
    }

    /** A node that does not answer is skipped if its own scans will find the files. */
    @Override
    public CompletableFuture<?> refreshOthers(String name) {
        Key model = Key.newBuilder().setName(name).build();
        return CompletableFuture.allOf(members.others()
                .filter(link -> link.isUsable() || !polls)
                .map(link -> link.ask(NodeMethod.REFRESH, model, Empty.parser(), REFRESH_TIMEOUT)
                        .exceptionally(failure -> {
                            if (failure.getCause() instanceof Refusal refusal
                                    && refusal.outcome() != Outcome.NOT_FOUND) {
                                throw refusal;
                            }
                            if (!polls && !(failure.getCause() instanceof Refusal)) {
                                throw Refusal.rejected(
                                        "the node " + Text.quote(link.id())
                                                + " does not answer, and with --poll-interval 0 it would keep the old files; call again");
                            }
                            return Empty.getDefaultInstance();
                        }))
                .toArray(CompletableFuture<?>[]::new));
    }
}
