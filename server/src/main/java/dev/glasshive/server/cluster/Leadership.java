package dev.glasshive.server.cluster;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Empty;
import dev.glasshive.scheduler.Scheduler;
import dev.glasshive.server.director.Director;
import dev.glasshive.server.director.Effects;
import dev.glasshive.server.director.Totals;
import dev.glasshive.server.etcd.FencedWriter;
import dev.glasshive.server.mesh.CopyCommand;
import dev.glasshive.server.mesh.CopyRecord;
import dev.glasshive.server.mesh.Key;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.store.Store;
import dev.glasshive.server.support.Threads;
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

    private record Term(long fence, Director director, FencedWriter ledger) {}

    Leadership(Node node) {
        this.node = node;
    }

    /** Before the first term. */
    void prepare(Function<Executor, Scheduler> schedulers) {
        scheduler = schedulers.apply(thread);
    }

    /** Empty unless this node takes itself for the leader. */
    Optional<Director> director() {
        return Optional.ofNullable(term).map(Term::director);
    }

    /** All zero unless this node takes itself for the leader. */
    Totals totals() {
        return director().map(Director::totals).orElse(Totals.NONE);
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
            List<Director.Node> members =
                    node.roster.links().stream().map(link -> link.member.size()).toList();
            term = new Term(
                    fence,
                    new Director(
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

    private Effects effects(FencedWriter ledger) {
        return new Effects() {
            @Override
            public CompletableFuture<?> record(String id, Key key, Optional<CopyRecord> record) {
                return ledger.write(Keys.PREFIX + new Keys.Place(id, key).name(), record.map(Keys::encode));
            }

            @Override
            public CompletableFuture<?> command(String id, CopyCommand command) {
                NodeLink link = node.roster.link(id);
                return link == null
                        ? CompletableFuture.failedFuture(Refusal.rejected("the node has left"))
                        : link.ask(Method.COMMAND, command, Empty.parser(), COMMAND_TIMEOUT);
            }
        };
    }
}
