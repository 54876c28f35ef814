package dev.glasshive.cluster.routing;

import static java.util.Objects.requireNonNull;

import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.ContractDescriptor;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.protocol.ReplicaId;
import dev.glasshive.cluster.reporting.LocalReplicas;
import dev.glasshive.cluster.wire.DescribeRequest;
import dev.glasshive.cluster.wire.Description;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.cluster.wire.PlaceRequest;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.Unplaceable;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterVersionView;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Finds a node that holds a version, or has the leader choose one, and learns the version's contract from that node.
 *
 * @param joined searches wait for this, so that a starting node does not load what the leader would place elsewhere
 */
public record ReplicaLocator(
        MemberList members,
        RoutingTable routes,
        ReplicaContents contents,
        Catalog catalog,
        Etcd etcd,
        CompletableFuture<?> joined) {
    /** This is far longer than any load. If a node stops answering, its missed ping ends the wait much sooner. */
    private static final Duration TIMEOUT = Duration.ofMinutes(30);

    private static final int MAX_ATTEMPTS = 8;
    /** A load that fails is tried on a second node, since the fault may be the first node's. */
    private static final int MAX_FAILED_NODES = 2;

    private static final CompletableFuture<Optional<Signature>> LOAD_HERE =
            CompletableFuture.completedFuture(Optional.empty());

    /** Implements {@link ClusterPort#locate}. If the cluster itself fails, the answer is to load the version here. */
    CompletableFuture<Optional<Signature>> locate(ModelVersion version, ModelSource from, boolean failedHere) {
        Search search = new Search(version, from, failedHere);
        if (failedHere) {
            contents.stopServingOwn(search.key);
        }
        return contents.servesOwn(search.key) ? LOAD_HERE : joined.thenCompose(done -> search.attempt());
    }

    /** The search for one version. Its steps run one after another, so it needs no lock. */
    private final class Search {
        private final ModelVersion version;
        private final ModelSource from;
        private final VersionKey key;
        private final PlaceRequest.Builder request = PlaceRequest.newBuilder();
        private int attempts;

        Search(ModelVersion version, ModelSource from, boolean failedHere) {
            this.version = version;
            this.from = from;
            this.key = new VersionKey(from.name(), from.versionName());
            if (failedHere) {
                request.addFailedOn(members.selfId());
            }
        }

        private CompletableFuture<Optional<Signature>> attempt() {
            if (attempts++ == MAX_ATTEMPTS) {
                return LOAD_HERE;
            }
            ReplicaRoute route = routes.find(key);
            NodeLink holder = route == null ? null : route.pick(members);
            if (holder != null) {
                ContractDescriptor known = requireNonNull(route).descriptor;
                return known != null && route.isLoadedOn(holder.id())
                        ? CompletableFuture.completedFuture(
                                Optional.of(known.contract().signature()))
                        : describe(holder, DescribeRequest.newBuilder());
            }
            Optional<NodeLink> predecessor = attempts == 1 ? holderOfAnotherVersion() : Optional.empty();
            if (predecessor.isPresent()) {
                return describe(predecessor.get(), DescribeRequest.newBuilder().setSuccessor(true));
            }
            if (route != null) {
                request.addAllUnreachable(route.replicas.keySet());
            }
            return askLeader();
        }

        /** A version that is not in the catalog yet is a new one. A node that holds another version is about to load it too. */
        private Optional<NodeLink> holderOfAnotherVersion() {
            if (catalog.lookUp(key).isPresent()) {
                return Optional.empty();
            }
            return new ClusterVersionView(version)
                    .siblings().stream()
                            .map(routes::find)
                            .filter(Objects::nonNull)
                            .map(route -> route.pick(members))
                            .filter(Objects::nonNull)
                            .findFirst();
        }

        private CompletableFuture<Optional<Signature>> askLeader() {
            NodeLink leader = members.leaderLink();
            if (leader == null || !etcd.isWritable()) {
                return LOAD_HERE;
            }
            // Files that cannot be read here may be whole on another node, which will measure them. So will a node that
            // has Python, if this one has none.
            return new ClusterVersionView(version)
                    .estimate(from)
                    .exceptionallyCompose(failure -> request.getFailedOnCount() > 0 || from.isPython()
                            ? CompletableFuture.completedFuture(0L)
                            : CompletableFuture.failedFuture(failure))
                    .thenCompose(bytes -> {
                        request.setFacts(LocalReplicas.factsOf(version, from, bytes));
                        return leader.ask(NodeMethod.PLACE, request.build(), PlaceReply.parser(), TIMEOUT);
                    })
                    .exceptionally(failure -> PlaceReply.getDefaultInstance())
                    .thenCompose(reply -> {
                        if (!reply.getUnplaceable().isEmpty()) {
                            return CompletableFuture.failedFuture(new Unplaceable(reply.getUnplaceable()));
                        }
                        NodeLink chosen = members.link(reply.getNode());
                        if (chosen == null || chosen.id().equals(members.selfId())) {
                            return LOAD_HERE;
                        }
                        return chosen.isUsable()
                                ? describe(chosen, DescribeRequest.newBuilder().setMayLoad(true))
                                : retryWithout(chosen);
                    });
        }

        private CompletableFuture<Optional<Signature>> describe(NodeLink holder, DescribeRequest.Builder question) {

            DescribeRequest asked = question.setKey(Envelope.write(key)).build();
            return holder.ask(NodeMethod.DESCRIBE, asked, Description.parser(), TIMEOUT)
                    .thenApply(description -> onDescription(holder, ContractDescriptor.of(description)))
                    .exceptionallyCompose(failure -> failure.getCause() instanceof Refusal refusal
                            ? onRefusal(holder, refusal, asked.getMayLoad())
                            : retryWithout(holder));
        }

        private Optional<Signature> onDescription(NodeLink holder, ContractDescriptor descriptor) {
            ReplicaRecord loaded = ReplicaRecord.newBuilder()
                    .setState(ReplicaRecord.State.LOADED)
                    .setContract(descriptor.digest())
                    .build();
            routes.update(new ReplicaId(holder.id(), key), Optional.of(loaded), descriptor);
            return Optional.of(descriptor.contract().signature());
        }

        private CompletableFuture<Optional<Signature>> onRefusal(NodeLink holder, Refusal refusal, boolean mayLoad) {
            ReplicaRecord quarantined = ReplicaRecord.newBuilder()
                    .setState(ReplicaRecord.State.QUARANTINED)
                    .setReason(refusal.getMessage())
                    .build();
            boolean holds = refusal.outcome() == Outcome.QUARANTINED;
            routes.update(new ReplicaId(holder.id(), key), holds ? Optional.of(quarantined) : Optional.empty(), null);
            return switch (refusal.outcome()) {
                case QUARANTINED -> CompletableFuture.failedFuture(refusal);
                case LOAD_FAILED, UNPLACEABLE -> failedOn(holder, refusal);
                // A node that has not seen the files yet would be chosen again.
                case NOT_FOUND -> mayLoad ? LOAD_HERE : attempt();
                default -> retryWithout(holder);
            };
        }

        private CompletableFuture<Optional<Signature>> failedOn(NodeLink link, Refusal refusal) {
            request.addFailedOn(link.id());
            return request.getFailedOnCount() < MAX_FAILED_NODES
                    ? attempt()
                    : CompletableFuture.failedFuture(new Refusal(
                            refusal.outcome(), refusal.getMessage() + " (on the node " + Text.quote(link.id()) + ")"));
        }

        private CompletableFuture<Optional<Signature>> retryWithout(NodeLink link) {
            request.addUnreachable(link.id());
            return attempt();
        }
    }
}
