package dev.glasshive.cluster.reporting;

import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.leader.Leadership;
import dev.glasshive.cluster.membership.Member;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.Question;
import dev.glasshive.core.observe.diagnosis.NodeSummary;
import dev.glasshive.core.observe.diagnosis.PeerQuery.Answers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;

/** Sends a report's question to all other nodes, and describes this node's role among them. */
public record PeerBroadcaster(Member self, MemberList members, Leadership leadership, Etcd etcd, LocalReplicas replicas)
        implements PeerReports.Broadcaster {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    @Override
    public String nodeId() {
        return self.id();
    }

    @Override
    public NodeSummary.ClusterRole role() {
        return new NodeSummary.ClusterRole(
                self.address(), leadership.leads(), members.isLeaving(), etcd.isReachable(), replicas.loadedCount());
    }

    @Override
    public CompletableFuture<Answers<Answer>> ask(Question question) {
        Map<String, Answer> answers = new ConcurrentSkipListMap<>();
        Set<String> unanswered = new ConcurrentSkipListSet<>();
        members.others().forEach(link -> unanswered.add(link.id()));
        return CompletableFuture.allOf(members.others()
                        .filter(NodeLink::isUsable)
                        .map(link -> link.ask(NodeMethod.ASK, question, Answer.parser(), TIMEOUT)
                                .thenAccept(answer -> {
                                    answers.put(link.id(), answer);
                                    unanswered.remove(link.id());
                                }))
                        .toArray(CompletableFuture<?>[]::new))
                .handle((all, failure) -> new Answers<>(answers, List.copyOf(unanswered)));
    }
}
