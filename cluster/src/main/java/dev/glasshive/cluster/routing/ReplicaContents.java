package dev.glasshive.cluster.routing;

import static java.util.Objects.requireNonNull;

import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.ContentReply;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterVersionView;
import dev.glasshive.core.model.catalog.ModelVersion;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares the content of other nodes' replicas with this node's files, since each node may have its own copy of the
 * repository. Nothing tells which of two files is right, so a difference is only reported, unless a load call on this node
 * has asked for its files. Then this node serves the version itself until the files agree. Thread-safe.
 */
public final class ReplicaContents implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaContents.class);
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final int MAX_AT_ONCE = 16;

    /** A known difference is looked at again in every this many rounds. */
    private static final int ROUNDS_BETWEEN_CHECKS = 4;

    private final MemberList members;
    private final RoutingTable routes;
    private final Catalog catalog;

    /** Reads the files. Its backlog is at most {@link #MAX_AT_ONCE} tasks from each node, and those of load calls. */
    private final ExecutorService thread = Threads.pool("content", 1);

    private final Set<VersionKey> due = ConcurrentHashMap.newKeySet();

    /** The versions that a load call on this node has covered. */
    private final Set<VersionKey> requested = ConcurrentHashMap.newKeySet();

    /** The nodes whose files differ from this node's. */
    private final Map<VersionKey, Set<String>> differences = new ConcurrentHashMap<>();

    private final AtomicInteger running = new AtomicInteger();
    private final AtomicInteger rounds = new AtomicInteger();

    public ReplicaContents(MemberList members, RoutingTable routes, Catalog catalog) {
        this.members = members;
        this.routes = routes;
        this.catalog = catalog;
    }

    /** The number of versions whose files differ between this node and another. */
    public int differing() {
        return differences.size();
    }

    /** Starts the comparisons that are due. Called twice a second. */
    public void compareDue() {
        if (rounds.incrementAndGet() % ROUNDS_BETWEEN_CHECKS == 0) {
            due.addAll(differences.keySet());
            requested.removeIf(key -> catalog.lookUp(key).isEmpty());
        }
        for (VersionKey key :
                due.stream().limit(Math.max(0, MAX_AT_ONCE - running.get())).toList()) {
            due.remove(key);
            running.incrementAndGet();
            compare(key).whenComplete((done, failure) -> running.decrementAndGet());
        }
    }

    /** Answers another node's question. The reply has no digest if this node cannot tell what it serves. */
    public CompletableFuture<ContentReply> describe(Key key) {
        return CompletableFuture.supplyAsync(
                () -> catalog.lookUp(Envelope.read(key))
                        .flatMap(version -> new ClusterVersionView(version).servedContent())
                        .map(content -> ContentReply.newBuilder()
                                .setDigest(content.digest())
                                .addAllDataFiles(content.dataFiles())
                                .build())
                        .orElse(ContentReply.getDefaultInstance()),
                thread);
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }

    void compareLater(VersionKey key) {
        if (routes.find(key) != null) {
            due.add(key);
        }
    }

    /** Whether this node must not leave the version to others. */
    boolean servesOwn(VersionKey key) {
        return differences.containsKey(key) && requested.contains(key);
    }

    /** This node's files do not load, so another node's replica is better than none. */
    void stopServingOwn(VersionKey key) {
        requested.remove(key);
    }

    Optional<String> warningOf(VersionKey key) {
        return Optional.ofNullable(differences.get(key))
                .map(known -> "its files on the node " + Text.quote(members.selfId()) + " differ from those on "
                        + Text.quoteAll(known) + ", so the nodes may answer differently; make the copies equal");
    }

    CompletableFuture<?> compareForLoadCall(VersionKey key) {
        requested.add(key);
        return compare(key);
    }

    private CompletableFuture<?> compare(VersionKey key) {
        Set<String> before = differences.getOrDefault(key, Set.of());
        Set<String> nodes = new TreeSet<>(before);
        Optional.ofNullable(routes.find(key)).ifPresent(route -> nodes.addAll(route.replicas.keySet()));
        Map<String, CompletableFuture<Boolean>> verdicts = new HashMap<>();
        nodes.forEach(node -> verdicts.put(node, differs(key, node, before.contains(node))));
        return CompletableFuture.allOf(verdicts.values().toArray(CompletableFuture<?>[]::new))
                .thenRun(() -> {
                    nodes.removeIf(node -> !requireNonNull(verdicts.get(node)).join());
                    differences.compute(key, (same, known) -> nodes.isEmpty() ? null : nodes);
                    if (!before.containsAll(nodes)) {
                        warningOf(key)
                                .ifPresent(warning -> LOG.warn(
                                        "model {} version {}: {}",
                                        Text.quote(key.name()),
                                        Text.printable(key.version()),
                                        warning));
                    }
                });
    }

    /** {@code lastVerdict} stands if either node cannot tell. */
    private CompletableFuture<Boolean> differs(VersionKey key, String node, boolean lastVerdict) {
        NodeLink link = members.link(node);
        ModelVersion version = catalog.lookUp(key).orElse(null);
        if (link == null || version == null) {
            return CompletableFuture.completedFuture(false);
        }
        return link.ask(NodeMethod.CONTENT, Envelope.write(key), ContentReply.parser(), TIMEOUT)
                .thenApplyAsync(
                        theirs -> !theirs.hasDigest()
                                ? lastVerdict
                                : new ClusterVersionView(version)
                                        .contentOf(theirs.getDataFilesList())
                                        .map(ours -> ours.digest() != theirs.getDigest())
                                        .orElse(lastVerdict),
                        thread)
                .exceptionally(failure -> lastVerdict);
    }
}
