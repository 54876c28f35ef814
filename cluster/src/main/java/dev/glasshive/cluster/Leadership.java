package dev.glasshive.cluster;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Empty;
import dev.glasshive.cluster.etcd.FencedWriter;
import dev.glasshive.cluster.leader.ClusterTotals;
import dev.glasshive.cluster.leader.LeaderController;
import dev.glasshive.cluster.leader.LeaderEffects;
import dev.glasshive.cluster.wire.CopyCommand;
import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.common.Threads;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.scheduler.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** This node's terms as the leader. Only the watch begins and ends one. */
final class Leadership implements AutoCloseable {
    private static final Duration COMMAND_TIMEOUT = Duration.ofSeconds(30);

    private final Node node;
    private final ExecutorService thread = Threads.pool("leader", 1);
    private final ExecutorService writer = Threads.pool("ledger", 1);
    private volatile @Nullable Scheduler scheduler;
    private volatile @Nullable Term term;

    private record Term(long fence, LeaderController director, FencedWriter ledger) {}

    Leadership(Node node) {
        this.node = node;
    }

    /** Before the first term. */
    void prepare(Function<Executor, Scheduler> schedulers) {
        scheduler = schedulers.apply(thread);
    }

    /** Empty unless this node takes itself for the leader. */
    Optional<LeaderController> director() {
        return Optional.ofNullable(term).map(Term::director);
    }

    /** All zero unless this node takes itself for the leader. */
    ClusterTotals totals() {
        return director().map(LeaderController::totals).orElse(ClusterTotals.NONE);
    }

    /** {@code fence} is the revision of the leader's key if that is this node's, and otherwise {@link Store#ABSENT}. */
    synchronized void follow(long fence) {
        Term old = term;
        if (old != null && old.fence != fence) {
            term = null;
            old.ledger.close();
            old.director.close();
        }
        if (term == null && fence != Store.ABSENT) {
            FencedWriter ledger = new FencedWriter(node.etcd, writer, Keys.PREFIX + Keys.LEADER, fence);
            List<LeaderController.Node> members =
                    node.roster.links().stream().map(link -> link.member.size()).toList();
            term = new Term(
                    fence,
                    new LeaderController(
                            requireNonNull(scheduler),
                            thread,
                            node.timers,
                            effects(ledger),
                            members,
                            node.routes.recorded()),
                    ledger);
        }
    }

    @Override
    public void close() {
        follow(Store.ABSENT);
        writer.shutdown();
        thread.shutdown();
    }

    private LeaderEffects effects(FencedWriter ledger) {
        return new LeaderEffects() {
            @Override
            public CompletableFuture<?> record(String id, Key key, Optional<CopyRecord> record) {
                return ledger.write(Keys.PREFIX + new Keys.Place(id, key).name(), record.map(Keys::encode));
            }

            @Override
            public CompletableFuture<?> command(String id, CopyCommand command) {
                NodeLink link = node.roster.link(id);
                return link == null
                        ? CompletableFuture.failedFuture(Refusal.rejected("the node has left"))
                        : link.ask(NodeMethod.COMMAND, command, Empty.parser(), COMMAND_TIMEOUT);
            }
        };
    }
}
