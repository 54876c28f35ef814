package dev.glasshive.cluster.reporting;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cluster.membership.Member;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.common.Threads;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.metrics.Registry;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.worker.link.Link;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PeerReportsTest {
    private final SystemTimers timers = new SystemTimers();
    private final Registry registry = Registry.builder().withoutThread().build();
    private final RpcMetrics metrics = new RpcMetrics(registry, 3, 3);
    private final Transport transport = Transport.start(1, Threads.named("test"));

    @AfterEach
    void stop() {
        transport.close();
        registry.close();
        timers.close();
    }

    @Test
    void aNodeThatRefusesIsListedAndTheOthersStillCount() throws IOException {
        try (Agent asking = agent("asking");
                Agent answering = agent("answering");
                Agent refusing = agent("refusing")) {
            Answer answer = Answer.newBuilder().putBacklogs("team", 3).build();
            MemberList members = new MemberList("a", asking);
            members.add(listen("a", asking, Envelope.reply(answer, null)));
            members.add(listen("b", answering, Envelope.reply(answer, null)));
            members.add(listen("c", refusing, Envelope.reply(null, Refusal.invalid("an unknown question"))));
            PeerQuery peers =
                    new PeerReports(members, PeerQuery.NONE::role, new HistoryBudget(timers), timers, Runnable::run);

            PeerQuery.Answers<Map<String, Long>> answers = peers.backlogs().join();

            assertThat(answers.byNode()).isEqualTo(Map.of("b", Map.of("team", 3L)));
            assertThat(answers.unanswered()).containsExactly("c");
        }
    }

    private Agent agent(String name) {
        return Link.agent(name, 0, 1 << 20, transport, timers, metrics);
    }

    private static Member listen(String id, Agent agent, Message reply) throws IOException {
        agent.handleAsync(NodeMethod.ASK.wireNumber(), call -> completedFuture(reply));
        InetSocketAddress address = (InetSocketAddress) agent.listen(new InetSocketAddress("127.0.0.1", 0));
        return new Member(id, "127.0.0.1", address.getPort(), false, 1, 1, "", true);
    }
}
