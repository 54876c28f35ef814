package dev.glasshive.cluster.routing;

import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.ContractDescriptor;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.protocol.ReplicaId;
import dev.glasshive.cluster.protocol.StageTimes;
import dev.glasshive.cluster.reporting.ClusterMetrics;
import dev.glasshive.cluster.reporting.LocalReplicas;
import dev.glasshive.cluster.wire.ForwardReply;
import dev.glasshive.cluster.wire.ForwardRequest;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.ClusterVersionView;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.SchedulingParameters;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.RpcException;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.link.Wire;
import dev.glasshive.worker.link.WireParameters;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Sends requests to the nodes that hold their models, and submits them again if such a node fails. */
public record Forwarder(
        MemberList members,
        RoutingTable routes,
        LocalReplicas replicas,
        ReplicaContents contents,
        ClusterMetrics metrics,
        Timers timers) {
    private static final int MAX_FORWARDS = 5;
    /**
     * The holder's deadline is earlier by this much, or by a tenth of the time left if that is less, so that its reply
     * with the stage times arrives before the deadline here.
     */
    private static final long HEAD_START_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /**
     * Implements {@link ClusterPort#forward}. A version that is loaded here is forwarded only while its queue is
     * crowded.
     */
    boolean forward(ModelVersion version, Call call) {
        ReplicaRoute route = routes.find(version.key());
        if (route == null || contents.servesOwn(version.key())) {
            return false;
        }
        ClusterVersionView here = new ClusterVersionView(version);
        boolean loadedHere = here.contract() != null;
        if (loadedHere && !here.isMoreCrowdedThan(route.inFlight.get() / Math.max(1, route.replicas.size()))) {
            return false;
        }
        ContractDescriptor descriptor = loadedHere ? replicas.descriptorOf(version) : route.descriptor;
        NodeLink holder = route.pick(members);
        if (descriptor == null || holder == null || (loadedHere && !route.isLoadedOn(holder.id()))) {
            return false;
        }
        version.checkReady();
        if (!route.isCompared) {
            route.isCompared = true;
            contents.compareLater(version.key());
        }
        if (call.forwards() >= MAX_FORWARDS) {
            throw Refusal.rejected(version.source().title() + " has been tried on " + MAX_FORWARDS
                    + " nodes, and none has answered; try again later");
        }
        call.decode(
                descriptor.contract(),
                (request, scheduling) ->
                        new Attempt(version, call, route, holder).start(descriptor, request, scheduling));
        return true;
    }

    /** One attempt to have another node answer a request. */
    private final class Attempt {
        private final ModelVersion version;
        private final Call call;
        private final ReplicaRoute route;
        private final NodeLink holder;
        private volatile boolean sent;

        Attempt(ModelVersion version, Call call, ReplicaRoute route, NodeLink holder) {
            this.version = version;
            this.call = call;
            this.route = route;
            this.holder = holder;
        }

        void start(ContractDescriptor descriptor, InferenceRequest request, SchedulingParameters scheduling) {
            long now = timers.nanoTime();
            long remainingNanos = Math.max(1, call.deadlineNanos() - now);
            ForwardRequest.Builder header = ForwardRequest.newBuilder()
                    .setKey(route.wireKey)
                    .setContract(descriptor.digest())
                    .setColumns(descriptor.columnsDigest())
                    .setOpen(descriptor.contract().signature().open())
                    .setParameters(WireParameters.write(request.parameters()))
                    .setRetry(call.forwards() > 0)
                    .setTimeoutNanos(remainingNanos - Math.min(HEAD_START_NANOS, remainingNanos / 10))
                    .setPriority(scheduling.priority())
                    .setQueueTimeoutNanos(scheduling.timeoutNanos())
                    .setId(request.id())
                    .addAllOutputs(request.outputs());
            for (Map<String, Object> parameters : request.outputParameters()) {
                header.addOutputParameters(WireParameters.write(parameters));
            }
            request.inputs().forEach(input -> header.addInputs(Wire.headOf(input)));
            call.forward(descriptor.contract().signature(), request, scheduling, holder.id(), now);
            route.inFlight.incrementAndGet();
            CompletableFuture<Message> reply = holder.call(
                    NodeMethod.INFER,
                    Wire.message(header.build(), request.inputs()),
                    remainingNanos,
                    () -> sent = true);
            if (!call.whenEnded(() -> reply.cancel(false))) {
                reply.cancel(false);
            }
            reply.whenComplete((message, failure) -> {
                route.inFlight.decrementAndGet();
                if (call.whenEnded(() -> {})) {
                    call.attempt(() -> {
                        if (failure == null) {
                            onReply(message);
                        } else {
                            onFailure(RpcException.of(failure));
                        }
                    });
                }
            });
        }

        private void onReply(Message message) {
            ForwardReply reply = Envelope.parse(message, 0, ForwardReply.parser());
            if (reply.getVerdict() == ForwardReply.Verdict.OTHER_CONTRACT) {
                route.descriptor = null;
                retry();
                return;
            }
            if (reply.getVerdict() != ForwardReply.Verdict.TAKEN) {
                routes.update(new ReplicaId(holder.id(), Envelope.read(route.wireKey)), Optional.empty(), null);
                retry();
                return;
            }
            metrics.forwarded(ClusterMetrics.ForwardResult.ANSWERED);
            long now = timers.nanoTime();
            call.divideTransport(now, timeline -> StageTimes.read(reply, timeline));
            if (reply.hasRefused()) {
                call.fail(Envelope.read(reply.getRefused()));
            } else {
                for (int i = 0; i < reply.getOutputsCount(); i++) {
                    Envelope.checkType(reply.getOutputs(i).getType());
                }
                call.answer(
                        Wire.tensors(reply.getOutputsList(), message), WireParameters.read(reply.getParameters()), now);
            }
        }

        private void onFailure(RpcException failure) {
            switch (failure.reason()) {
                case DISCONNECTED -> onLostHolder();
                case OVERLOADED -> retry();
                case TIMEOUT -> call.expire();
                default ->
                    call.fail(Refusal.rejected("the node " + Text.quote(holder.id()) + " has not taken the request: "
                            + failure.getMessage()));
            }
        }

        /** Nothing tells a crash from a kill, and an input that has crashed one node would crash the next. */
        private void onLostHolder() {
            if (sent
                    && !holder.member().hasWorkers()
                    && version.source().runtimeChoices().contains(Runtimes.ONNX)) {
                call.fail(Refusal.rejected(
                        "the node " + Text.quote(holder.id()) + " was lost while it ran this request. It has"
                                + " --workers 0, so the request may have crashed it, and is not sent to another"));
            } else {
                retry();
            }
        }

        private void retry() {
            metrics.forwarded(ClusterMetrics.ForwardResult.RETRIED);
            version.submit(call);
        }
    }
}
