package dev.glasshive.server.cluster;

import static java.util.Objects.requireNonNull;

import dev.glasshive.inference.Outcome;
import dev.glasshive.inference.Signature;
import dev.glasshive.server.catalog.ModelVersion;
import dev.glasshive.server.catalog.Presence;
import dev.glasshive.server.mesh.CopyRecord;
import dev.glasshive.server.mesh.DescribeRequest;
import dev.glasshive.server.mesh.Description;
import dev.glasshive.server.mesh.Key;
import dev.glasshive.server.mesh.PlaceReply;
import dev.glasshive.server.mesh.PlaceRequest;
import dev.glasshive.server.placement.Unplaceable;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.request.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Finds or gets a node that holds a version, and learns from it what requests to it are held to. */
final class Locator {
    /** Far above any load. A node that stops answering ends the wait long before. */
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(30);

    private static final int MAX_ATTEMPTS = 8;
    private static final CompletableFuture<Optional<Signature>> HERE =
            CompletableFuture.completedFuture(Optional.empty());

    private final Node node;

    Locator(Node node) {
        this.node = node;
    }

    /** See {@link Fleet#locate}. Whatever goes wrong with the cluster, the answer is to load it here. */
    CompletableFuture<Optional<Signature>> locate(ModelVersion version, ModelSource from) {
        return node.joined.thenCompose(joined -> attempt(version, from, new ArrayList<>(), MAX_ATTEMPTS));
    }

    private CompletableFuture<Optional<Signature>> attempt(
            ModelVersion version, ModelSource from, List<String> unreachable, int left) {
        Key key = Keys.of(from);
        Route route = node.routes.find(key);
        NodeLink holder = route == null ? null : route.pick(node.roster);
        if (left == 0) {
            return HERE;
        }
        Supplier<CompletableFuture<Optional<Signature>>> again = () -> attempt(version, from, unreachable, left - 1);
        if (holder != null) {
            Terms known = requireNonNull(route).terms;
            return known != null && route.isLoadedOn(holder.id())
                    ? CompletableFuture.completedFuture(
                            Optional.of(known.contract().signature()))
                    : describe(holder, key, false, unreachable, again);
        }
        NodeLink leader = node.roster.leaderLink();
        if (leader == null || !node.etcd.isReachable()) {
            return HERE;
        }
        if (route != null) {
            unreachable.addAll(route.copies.keySet());
        }
        return new Presence(version)
                .estimate(from)
                .thenCompose(bytes -> leader.ask(
                        Method.PLACE,
                        PlaceRequest.newBuilder()
                                .setFacts(HeldCopies.factsOf(version, from, bytes))
                                .addAllUnreachable(unreachable)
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
                            ? describe(chosen, key, true, unreachable, again)
                            : without(chosen, unreachable, again);
                });
    }

    private CompletableFuture<Optional<Signature>> describe(
            NodeLink holder,
            Key key,
            boolean mayLoad,
            List<String> unreachable,
            Supplier<CompletableFuture<Optional<Signature>>> again) {
        Keys.Place place = new Keys.Place(holder.id(), key);
        return holder.ask(
                        Method.DESCRIBE,
                        DescribeRequest.newBuilder()
                                .setKey(key)
                                .setMayLoad(mayLoad)
                                .build(),
                        Description.parser(),
                        LONGEST_WAIT)
                .thenApply(description -> {
                    Terms terms = Terms.of(description);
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
                        return without(holder, unreachable, again);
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
                        case QUARANTINED, LOAD_FAILED, UNPLACEABLE -> CompletableFuture.failedFuture(refusal);
                        // A node that has not seen the files yet would be chosen again.
                        case NOT_FOUND -> mayLoad ? HERE : again.get();
                        default -> without(holder, unreachable, again);
                    };
                });
    }

    private static CompletableFuture<Optional<Signature>> without(
            NodeLink link, List<String> unreachable, Supplier<CompletableFuture<Optional<Signature>>> again) {
        unreachable.add(link.id());
        return again.get();
    }
}
