package dev.glasshive.cluster;

import static java.util.Objects.requireNonNull;

import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.DescribeRequest;
import dev.glasshive.cluster.wire.Description;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.cluster.wire.PlaceRequest;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.Unplaceable;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.Presence;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One search for a node that holds a version, or will, from which it learns what requests are held to. One step follows another. */
final class ReplicaLocator {
    /** Far above any load. A node that stops answering ends the wait long before. */
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(30);

    private static final int MAX_ATTEMPTS = 8;
    /** One node's failure may be its own fault. */
    private static final int FAILURES_TO_BELIEVE = 2;

    private static final CompletableFuture<Optional<Signature>> HERE =
            CompletableFuture.completedFuture(Optional.empty());

    private final Node node;
    private final ModelVersion version;
    private final ModelSource from;
    private final Key key;
    private final PlaceRequest.Builder request = PlaceRequest.newBuilder();
    private int attempts;

    ReplicaLocator(Node node, ModelVersion version, ModelSource from, boolean failedHere) {
        this.node = node;
        this.version = version;
        this.from = from;
        this.key = Keys.of(from.name(), from.versionName());
        if (failedHere) {
            request.addFailedOn(node.id());
        }
    }

    /** See {@link Fleet#locate}. Whatever goes wrong with the cluster, the answer is to load it here. */
    CompletableFuture<Optional<Signature>> locate() {
        return node.joined.thenCompose(joined -> attempt());
    }

    private CompletableFuture<Optional<Signature>> attempt() {
        if (attempts++ == MAX_ATTEMPTS) {
            return HERE;
        }
        ReplicaRoute route = node.routes.find(key);
        NodeLink holder = route == null ? null : route.pick(node.roster);
        if (holder != null) {
            ContractDescriptor known = requireNonNull(route).terms;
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
            request.addAllUnreachable(route.copies.keySet());
        }
        return askLeader();
    }

    /** Only for a version that is on its way into the catalog, which that node is about to load too. */
    private Optional<NodeLink> holderOfAnotherVersion() {
        if (node.catalog.lookUp(Keys.read(key)).isPresent()) {
            return Optional.empty();
        }
        return new Presence(version)
                .siblings().stream()
                        .map(Keys::of)
                        .map(node.routes::find)
                        .filter(Objects::nonNull)
                        .map(route -> route.pick(node.roster))
                        .filter(Objects::nonNull)
                        .findFirst();
    }

    private CompletableFuture<Optional<Signature>> askLeader() {
        NodeLink leader = node.roster.leaderLink();
        if (leader == null || !node.etcd.isReachable()) {
            return HERE;
        }
        // Files that cannot be read here may be whole on another node, which will measure them.
        return new Presence(version)
                .estimate(from)
                .exceptionallyCompose(failure -> request.getFailedOnCount() > 0
                        ? CompletableFuture.completedFuture(0L)
                        : CompletableFuture.failedFuture(failure))
                .thenCompose(bytes -> leader.ask(
                        NodeMethod.PLACE,
                        request.setFacts(LocalReplicas.factsOf(version, from, bytes))
                                .build(),
                        PlaceReply.parser(),
                        LONGEST_WAIT))
                .exceptionally(failure -> PlaceReply.getDefaultInstance())
                .thenCompose(reply -> {
                    if (!reply.getUnplaceable().isEmpty()) {
                        return CompletableFuture.failedFuture(new Unplaceable(reply.getUnplaceable()));
                    }
                    NodeLink chosen = node.roster.link(reply.getNode());
                    if (chosen == null || chosen.id().equals(node.id())) {
                        return HERE;
                    }
                    return chosen.isUsable()
                            ? describe(chosen, DescribeRequest.newBuilder().setMayLoad(true))
                            : without(chosen);
                });
    }

    private CompletableFuture<Optional<Signature>> describe(NodeLink holder, DescribeRequest.Builder question) {
        Keys.Place place = new Keys.Place(holder.id(), key);
        return holder.ask(NodeMethod.DESCRIBE, question.setKey(key).build(), Description.parser(), LONGEST_WAIT)
                .thenApply(description -> {
                    ContractDescriptor terms = ContractDescriptor.of(description);
                    node.routes.set(
                            place,
                            Optional.of(CopyRecord.newBuilder()
                                    .setState(CopyRecord.State.LOADED)
                                    .setContract(terms.digest())
                                    .build()),
                            terms);
                    return Optional.of(terms.contract().signature());
                })
                .exceptionallyCompose(failure -> {
                    if (!(failure.getCause() instanceof Refusal refusal)) {
                        return without(holder);
                    }
                    boolean quarantined = refusal.outcome() == Outcome.QUARANTINED;
                    node.routes.set(
                            place,
                            Optional.of(CopyRecord.newBuilder()
                                            .setState(CopyRecord.State.QUARANTINED)
                                            .setReason(refusal.getMessage())
                                            .build())
                                    .filter(record -> quarantined),
                            null);
                    return switch (refusal.outcome()) {
                        case QUARANTINED -> CompletableFuture.failedFuture(refusal);
                        case LOAD_FAILED, UNPLACEABLE -> failedOn(holder, refusal);
                        // A node that has not seen the files yet would be chosen again.
                        case NOT_FOUND -> question.getMayLoad() ? HERE : attempt();
                        default -> without(holder);
                    };
                });
    }

    private CompletableFuture<Optional<Signature>> failedOn(NodeLink link, Refusal refusal) {
        request.addFailedOn(link.id());
        return request.getFailedOnCount() < FAILURES_TO_BELIEVE
                ? attempt()
                : CompletableFuture.failedFuture(new Refusal(
                        refusal.outcome(), refusal.getMessage() + " (on the node " + Text.quote(link.id()) + ")"));
    }

    private CompletableFuture<Optional<Signature>> without(NodeLink link) {
        request.addUnreachable(link.id());
        return attempt();
    }
}
