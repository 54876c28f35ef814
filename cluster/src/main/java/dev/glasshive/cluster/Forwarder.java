package dev.glasshive.cluster;

import dev.glasshive.cluster.wire.GuestReply;
import dev.glasshive.cluster.wire.GuestRequest;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.Presence;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.SchedulingParameters;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.RpcException;
import dev.glasshive.worker.link.Wire;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Sends requests to the nodes that hold their models, and takes them back if those nodes fail them. */
final class Forwarder {
    private static final int MAX_FORWARDS = 5;
    /** The holder gives up this much earlier, or a tenth of the time, so that its word of where the time went arrives. */
    private static final long HEAD_START_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private static final List<Stage> HOLDERS_STAGES =
            List.of(Stage.LOAD_WAIT, Stage.BATCH_QUEUE, Stage.WORKER_QUEUE, Stage.COMPUTE);

    private final Node node;

    Forwarder(Node node) {
        this.node = node;
    }

    /** See {@link Fleet#forward}. */
    boolean forward(ModelVersion version, Call call) {
        Key key = Keys.of(version.key());
        ReplicaRoute route = node.routes.find(key);
        if (route == null) {
            return false;
        }
        Presence here = new Presence(version);
        boolean spills = here.contract() != null;
        if (spills && !here.isMoreCrowdedThan(route.underWay.get() / Math.max(1, route.copies.size()))) {
            return false;
        }
        ContractDescriptor terms = spills ? node.held.termsOf(version) : route.terms;
        NodeLink holder = route.pick(node.roster);
        if (terms == null || holder == null || (spills && !route.isLoadedOn(holder.id()))) {
            return false;
        }
        version.checkReady();
        if (call.forwards() >= MAX_FORWARDS) {
            throw Refusal.rejected(version.source().title() + " has been tried on " + MAX_FORWARDS
                    + " nodes, and none has answered; try again later");
        }
        call.decode(
                terms.contract(),
                (request, urgency) -> new Trip(version, call, key, route, holder).start(terms, request, urgency));
        return true;
    }

    /** One request's way to one node and back. */
    private final class Trip {
        private final ModelVersion version;
        private final Call call;
        private final Key key;
        private final ReplicaRoute route;
        private final NodeLink holder;

        Trip(ModelVersion version, Call call, Key key, ReplicaRoute route, NodeLink holder) {
            this.version = version;
            this.call = call;
            this.key = key;
            this.route = route;
            this.holder = holder;
        }

        void start(ContractDescriptor terms, InferenceRequest request, SchedulingParameters urgency) {
            long now = node.timers.nanoTime();
            long left = Math.max(1, call.deadlineNanos() - now);
            GuestRequest.Builder header = GuestRequest.newBuilder()
                    .setKey(key)
                    .setContract(terms.digest())
                    .setInsists(call.forwards() > 0)
                    .setTimeoutNanos(left - Math.min(HEAD_START_NANOS, left / 10))
                    .setPriority(urgency.priority())
                    .setPatienceNanos(urgency.timeoutNanos())
                    .addAllOutputs(request.outputs());
            request.inputs().forEach(input -> header.addInputs(Wire.headOf(input)));
            call.forward(terms.contract().signature(), request, urgency, now);
            route.underWay.incrementAndGet();
            CompletableFuture<Message> reply =
                    holder.call(NodeMethod.INFER, Wire.message(header.build(), request.inputs()), left);
            if (!call.whenEnded(() -> reply.cancel(false))) {
                reply.cancel(false);
            }
            reply.whenComplete((message, failure) -> {
                route.underWay.decrementAndGet();
                if (call.whenEnded(() -> {})) {
                    call.attempt(() -> {
                        if (failure == null) {
                            take(message);
                        } else {
                            fail(RpcException.of(failure));
                        }
                    });
                }
            });
        }

        private void take(Message message) {
            GuestReply reply = Envelope.parse(message, 0, GuestReply.parser());
            if (reply.getVerdict() == GuestReply.Verdict.OTHER_CONTRACT) {
                route.terms = null;
                retry();
                return;
            }
            if (reply.getVerdict() != GuestReply.Verdict.TAKEN) {
                node.routes.set(new Keys.Place(holder.id(), key), Optional.empty(), null);
                retry();
                return;
            }
            node.metrics.forwarded(ClusterMetrics.Forward.ANSWERED);
            long now = node.timers.nanoTime();
            call.divideTransport(now, timeline -> {
                HOLDERS_STAGES.stream()
                        .filter(stage -> reply.getStageNanos(stage.ordinal()) >= 0)
                        .forEach(stage -> timeline.reassign(stage, reply.getStageNanos(stage.ordinal())));
                timeline.explainQueueing(
                        reply.getDelayNanos(),
                        reply.getNeighbourShare(),
                        reply.getNeighbour().isEmpty() ? null : reply.getNeighbour());
            });
            if (reply.hasRefused()) {
                call.fail(Envelope.read(reply.getRefused()));
            } else {
                call.answer(Wire.tensors(reply.getOutputsList(), message), now);
            }
        }

        private void fail(RpcException failure) {
            switch (failure.reason()) {
                case DISCONNECTED, OVERLOADED -> retry();
                case TIMEOUT -> call.expire();
                default ->
                    call.fail(Refusal.rejected("the node " + Text.quote(holder.id()) + " has not taken the request: "
                            + failure.getMessage()));
            }
        }

        private void retry() {
            node.metrics.forwarded(ClusterMetrics.Forward.RETRIED);
            version.submit(call);
        }
    }
}
