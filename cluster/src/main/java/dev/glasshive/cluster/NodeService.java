package dev.glasshive.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import com.google.protobuf.Empty;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import dev.glasshive.cluster.leader.LeaderController;
import dev.glasshive.cluster.leader.Leadership;
import dev.glasshive.cluster.protocol.ContractDescriptor;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.reporting.LocalReplicas;
import dev.glasshive.cluster.reporting.NodeReporter;
import dev.glasshive.cluster.routing.ForwardedRequest;
import dev.glasshive.cluster.routing.ReplicaContents;
import dev.glasshive.cluster.routing.StateSync;
import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.DescribeRequest;
import dev.glasshive.cluster.wire.Description;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.PlaceRequest;
import dev.glasshive.cluster.wire.Question;
import dev.glasshive.cluster.wire.RelayedCall;
import dev.glasshive.cluster.wire.ReplicaCommand;
import dev.glasshive.cluster.wire.StateRequest;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterVersionView;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.Frameworks;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Message;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Answers the other nodes' calls. Nothing here blocks. */
record NodeService(
        Agent agent,
        Catalog catalog,
        Calls calls,
        LocalReplicas replicas,
        NodeReporter reporter,
        Leadership leadership,
        StateSync state,
        ReplicaContents contents) {
    private static final Empty DONE = Empty.getDefaultInstance();

    void serve(
            String selfId,
            Registrar registrar,
            Frameworks frameworks,
            Function<Question, CompletableFuture<Answer>> answers) {
        agent.handleAsync(
                NodeMethod.PING.wireNumber(),
                call -> CompletableFuture.completedFuture(Message.of(selfId.getBytes(UTF_8))));
        agent.handleAsync(NodeMethod.INFER.wireNumber(), call -> ForwardedRequest.serve(call, replicas, calls));
        handle(
                NodeMethod.DESCRIBE,
                DescribeRequest.parser(),
                request -> discover(request, registrar).thenCompose(found -> describe(request)));
        handle(NodeMethod.COMMAND, ReplicaCommand.parser(), this::execute);
        handle(NodeMethod.PLACE, PlaceRequest.parser(), request -> controller().place(request));
        handle(NodeMethod.REPORT, NodeReport.parser(), report -> controller().report(report));
        handle(NodeMethod.STATE, StateRequest.parser(), state::answer);
        handle(NodeMethod.CONTENT, Key.parser(), contents::describe);
        handle(NodeMethod.ASK, Question.parser(), answers);
        handle(
                NodeMethod.REFRESH,
                Key.parser(),
                key -> registrar.refresh(key.getName()).thenApply(done -> DONE));
        handle(
                NodeMethod.FRAMEWORK_CALL,
                RelayedCall.parser(),
                call -> frameworks
                        .callRelayed(call.getJson().toByteArray(), call.hasStreamId() ? call.getStreamId() : null)
                        .thenApply(json -> BytesValue.of(ByteString.copyFrom(json))));
    }

    private <T> void handle(
            NodeMethod method,
            Parser<T> parser,
            Function<T, ? extends CompletableFuture<? extends MessageLite>> handler) {
        agent.handleAsync(
                method.wireNumber(),
                call -> CompletableFuture.completedFuture(call.request())
                        .thenCompose(request -> handler.apply(Envelope.parse(request, 0, parser))
                                .thenApply(MessageLite.class::cast))
                        .handle(Envelope::reply));
    }

    private LeaderController controller() {
        return leadership.controller().orElseThrow(() -> Refusal.rejected("this node is not the leader"));
    }

    /**
     * Scans for a new version, but only if this node holds the model. Otherwise its load would wait for another node,
     * which might be waiting for this one.
     */
    private CompletableFuture<?> discover(DescribeRequest request, Registrar registrar) {
        VersionKey key = Envelope.read(request.getKey());
        boolean scans = request.getSuccessor()
                && catalog.has(key.name())
                && catalog.entry(key.name()).snapshot().isHeldHere();
        return scans ? registrar.discover(key) : CompletableFuture.completedFuture(false);
    }

    private CompletableFuture<Description> describe(DescribeRequest request) {
        ModelVersion version = replicas.find(Envelope.read(request.getKey()), request.getMayLoad());
        if (calls.isDraining()) {
            throw Refusal.rejected("the node is shutting down");
        }
        if (version == null || version.status().state() == ModelState.UNLOADED) {
            throw new Refusal(Outcome.NOT_FOUND, "the node does not hold it");
        }
        return new ClusterVersionView(version).load().thenApply(loaded -> {
            ContractDescriptor descriptor = replicas.descriptorOf(version);
            if (descriptor == null) {
                throw new Refusal(Outcome.NOT_FOUND, "the node has evicted it again");
            }
            return descriptor.description();
        });
    }

    private CompletableFuture<Empty> execute(ReplicaCommand command) {
        boolean loads = command.getAction() == ReplicaCommand.Action.LOAD;
        VersionKey key = Envelope.read(command.getKey());
        ModelVersion version = replicas.find(key, loads);
        if (version != null) {
            ClusterVersionView here = new ClusterVersionView(version);
            switch (command.getAction()) {
                case LOAD -> here.load();
                case EVICT -> here.evict(command.getReason(), command.getForModel());
                case RELEASE -> here.release(command.getReason());
                case UNRECOGNIZED -> {
                    // The action is from a later release. The report below shows the leader that nothing has changed.
                }
            }
        }
        replicas.markDirty(key);
        reporter.reportSoon();
        return CompletableFuture.completedFuture(DONE);
    }
}
