package dev.glasshive.cluster;

import dev.glasshive.cluster.etcd.EtcdStore;
import dev.glasshive.cluster.etcd.PrefixWatcher;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.StateReply;
import dev.glasshive.cluster.wire.StateRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets a node that has lost etcd catch up from the other nodes. It would otherwise serve a vmodel's old target for as long
 * as it is cut off. Dropping readiness would not do, since a last change that only one node has heard of would leave all
 * others unready while etcd is away.
 */
final class StateSync {
    private static final int PEERS_ASKED = 3;
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    private final EtcdStore store;
    private final MemberList members;

    /** The nodes that have yet to answer. */
    private final Set<String> asked = ConcurrentHashMap.newKeySet();

    StateSync(EtcdStore store, MemberList members) {
        this.store = store;
        this.members = members;
    }

    /** Asks a few nodes at random. One of an earlier release answers with an error. */
    void askPeers() {
        List<NodeLink> peers =
                new ArrayList<>(members.others().filter(NodeLink::isUsable).toList());
        Collections.shuffle(peers);
        StateRequest request =
                StateRequest.newBuilder().setHead(store.headRevision()).build();
        for (NodeLink peer : peers.subList(0, Math.min(PEERS_ASKED, peers.size()))) {
            if (asked.add(peer.id())) {
                peer.ask(NodeMethod.STATE, request, StateReply.parser(), TIMEOUT)
                        .thenAccept(reply -> store.adopt(new EtcdStore.Delta(
                                reply.getChangedList().stream()
                                        .map(entry -> new PrefixWatcher.Change(
                                                entry.getKey(), Optional.of(entry.getValue()), entry.getRevision(), 0))
                                        .toList(),
                                reply.getUnchangedList())))
                        .whenComplete((done, failure) -> asked.remove(peer.id()));
            }
        }
    }

    CompletableFuture<StateReply> answer(StateRequest request) {
        return store.changesSince(request.getHead()).thenApply(delta -> {
            StateReply.Builder reply = StateReply.newBuilder().addAllUnchanged(delta.unchanged());
            delta.changed()
                    .forEach(change -> reply.addChangedBuilder()
                            .setKey(change.key())
                            .setValue(change.value().orElseThrow())
                            .setRevision(change.revision()));
            return reply.build();
        });
    }
}
