package dev.glasshive.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import com.google.protobuf.Empty;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import dev.glasshive.cluster.leader.LeaderController;
import dev.glasshive.cluster.wire.CopyCommand;
import dev.glasshive.cluster.wire.DescribeRequest;
import dev.glasshive.cluster.wire.Description;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.PlaceRequest;
import dev.glasshive.cluster.wire.Question;
import dev.glasshive.cluster.wire.RelayedCall;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.Presence;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Message;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Answers the other nodes' calls. Nothing here blocks. */
final class NodeService {
    private static final Empty DONE = Empty.getDefaultInstance();

    private final Node node;
    private final Agent agent;

    private NodeService(Node node, Agent agent) {
        this.node = node;
        this.agent = agent;
    }

    static void serve(Agent agent, Node node, Cluster.Services services) {
        NodeService service = new NodeService(node, agent);
        agent.handleAsync(
                NodeMethod.PING.ordinal(),
                call -> CompletableFuture.completedFuture(Message.of(node.id().getBytes(UTF_8))));
        agent.handleAsync(NodeMethod.INFER.ordinal(), call -> ForwardedRequest.serve(call, node));
        service.on(
                NodeMethod.DESCRIBE,
                DescribeRequest.parser(),
                request -> service.discover(request, services.registrar())
                        .thenCompose(found -> service.describe(request)));
        service.on(NodeMethod.COMMAND, CopyCommand.parser(), service::obey);
        service.on(
                NodeMethod.PLACE,
                PlaceRequest.parser(),
                request -> service.director().place(request));
        service.on(
                NodeMethod.REPORT,
                NodeReport.parser(),
                report -> service.director().report(report));
        service.on(NodeMethod.ASK, Question.parser(), services.answers());
        service.on(
                NodeMethod.REFRESH,
                Key.parser(),
                key -> services.registrar().refresh(key.getName()).thenApply(done -> DONE));
        service.on(
                NodeMethod.FRAMEWORK_CALL,
                RelayedCall.parser(),
                call -> services.frameworks()
                        .callRelayed(call.getJson().toByteArray(), call.hasStreamId() ? call.getStreamId() : null)
                        .thenApply(json -> BytesValue.of(ByteString.copyFrom(json))));
    }

    private <T> void on(
            NodeMethod method,
            Parser<T> parser,
            Function<T, ? extends CompletableFuture<? extends MessageLite>> handler) {
        agent.handleAsync(
                method.ordinal(),
                call -> CompletableFuture.completedFuture(call.request())
                        .thenCompose(request -> handler.apply(Envelope.parse(request, 0, parser))
                                .thenApply(MessageLite.class::cast))
                        .handle(Envelope::reply));
    }

    private LeaderController director() {
        return node.leadership.director().orElseThrow(() -> Refusal.rejected("this node is not the leader"));
    }

    /** Only a holder looks, since its load waits for no other node, which might be waiting for it. */
    private CompletableFuture<?> discover(DescribeRequest request, Registrar registrar) {
        Key key = request.getKey();
        boolean looks = request.getSuccessor()
                && node.catalog.has(key.getName())
                && node.catalog.entry(key.getName()).snapshot().isHeldHere();
        return looks ? registrar.discover(Keys.read(key)) : CompletableFuture.completedFuture(false);
    }

    private CompletableFuture<Description> describe(DescribeRequest request) {
        ModelVersion version = node.held.find(request.getKey(), request.getMayLoad());
        if (node.calls.isDraining()) {
            throw Refusal.rejected("the node is shutting down");
        }
        if (version == null || version.status().state() == ModelState.UNLOADED) {
            throw new Refusal(Outcome.NOT_FOUND, "the node does not hold it");
        }
        return new Presence(version).load().thenApply(loaded -> {
            ContractDescriptor terms = node.held.termsOf(version);
            if (terms == null) {
                throw new Refusal(Outcome.NOT_FOUND, "the node has evicted it again");
            }
            return terms.description();
        });
    }

    private CompletableFuture<Empty> obey(CopyCommand command) {
        boolean loads = command.getAction() == CopyCommand.Action.LOAD;
        ModelVersion version = node.held.find(command.getKey(), loads);
        if (version != null) {
            Presence here = new Presence(version);
            switch (command.getAction()) {
                case LOAD -> here.load();
                case EVICT -> here.evict(command.getReason(), command.getForModel());
                default -> here.release(command.getReason());
            }
        }
        node.held.mention(command.getKey());
        node.reporter.soon();
        return CompletableFuture.completedFuture(DONE);
    }
}
