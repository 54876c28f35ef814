package dev.glasshive.cluster;

import dev.glasshive.cluster.wire.GuestReply;
import dev.glasshive.cluster.wire.GuestRequest;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Exchange;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestBuilder;
import dev.glasshive.core.request.SchedulingParameters;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.rpc.IncomingCall;
import dev.glasshive.rpc.Message;
import dev.glasshive.worker.link.Wire;
import dev.glasshive.worker.link.wire.Headers;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A request that another node has received, decoded and forwarded. That node counts it, and encodes its reply. */
final class ForwardedRequest implements Exchange {
    private final GuestRequest header;
    private final Message message;
    private final Calls calls;
    private final Call call;
    private final CompletableFuture<Message> reply = new CompletableFuture<>();

    private ForwardedRequest(GuestRequest header, Message message, Calls calls) {
        this.header = header;
        this.message = message;
        this.calls = calls;
        this.call = calls.begin(this);
    }

    static CompletableFuture<Message> serve(IncomingCall incoming, Node node) {
        GuestRequest header = Envelope.parse(incoming.request(), 0, GuestRequest.parser());
        ModelVersion version = node.held.find(header.getKey(), header.getInsists());
        if (version == null) {
            return CompletableFuture.completedFuture(turnAway(GuestReply.Verdict.NOT_HERE));
        }
        ContractDescriptor terms = node.held.termsOf(version);
        if (!header.getInsists() && terms != null && terms.digest() != header.getContract()) {
            return CompletableFuture.completedFuture(turnAway(GuestReply.Verdict.OTHER_CONTRACT));
        }
        ForwardedRequest guest = new ForwardedRequest(header, incoming.request(), node.calls);
        incoming.onCancel(() -> guest.call.fail(Refusal.callerLeft()));
        guest.call.attempt(() -> guest.submit(version));
        return guest.reply;
    }

    @Override
    public boolean isForwarded() {
        return true;
    }

    @Override
    public Executor home() {
        return Runnable::run;
    }

    @Override
    public @Nullable SocketAddress caller() {
        return null;
    }

    /** Only strings have to be looked through. */
    @Override
    public long decodingWork() {
        return header.getInputsList().stream().anyMatch(input -> input.getType() == DataType.BYTES.ordinal())
                ? message.bytes()
                : 0;
    }

    @Override
    public void decode(RequestBuilder request) {
        for (int i = 0; i < header.getInputsCount(); i++) {
            Headers.TensorHead head = header.getInputs(i);
            request.input(head.getName(), Wire.typeOf(head).name(), Wire.shapeOf(head))
                    .setRaw(message.part(1 + i));
        }
        header.getOutputsList().forEach(output -> request.output(output, 0));
        request.schedule(SchedulingParameters.PRIORITY, header.getPriority());
        request.schedule(SchedulingParameters.TIMEOUT, TimeUnit.NANOSECONDS.toMicros(header.getPatienceNanos()));
    }

    @Override
    public void answer(List<Tensor> outputs) {
        if (call.succeed(0)) {
            GuestReply.Builder head = timed();
            outputs.forEach(output -> head.addOutputs(Wire.headOf(output)));
            reply.complete(Wire.message(head.build(), outputs));
        }
    }

    @Override
    public void refuse(Refusal refusal) {
        reply.complete(Wire.message(timed().setRefused(Envelope.write(refusal)).build(), List.of()));
    }

    private void submit(ModelVersion version) {
        // Asked after the call has begun, so that none slips past a drain.
        if (calls.isDraining()) {
            reply.complete(turnAway(GuestReply.Verdict.NOT_HERE));
            throw Refusal.rejected("the node is shutting down");
        }
        call.startDeadline(Optional.of(Duration.ofNanos(header.getTimeoutNanos())));
        call.attribute(
                version.meters().attribution(), version.source().settings().timeout());
        call.lease().take(message.bytes());
        version.submit(call);
    }

    private GuestReply.Builder timed() {
        Timeline timeline = call.timeline();
        GuestReply.Builder head = GuestReply.newBuilder()
                .setDelayNanos(timeline.delayNanos())
                .setNeighbourShare(timeline.othersShare())
                .setNeighbour(Objects.requireNonNullElse(timeline.neighbour(), ""));
        for (Stage stage : Stage.values()) {
            head.addStageNanos(timeline.hasEntered(stage) ? timeline.nanosIn(stage) : -1);
        }
        return head;
    }

    private static Message turnAway(GuestReply.Verdict verdict) {
        return Message.of(GuestReply.newBuilder().setVerdict(verdict).build().toByteArray());
    }
}
