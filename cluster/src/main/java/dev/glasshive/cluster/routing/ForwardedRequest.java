package dev.glasshive.cluster.routing;

import dev.glasshive.cluster.protocol.ContractDescriptor;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.StageTimes;
import dev.glasshive.cluster.reporting.LocalReplicas;
import dev.glasshive.cluster.wire.ForwardReply;
import dev.glasshive.cluster.wire.ForwardRequest;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Contract;
import dev.glasshive.core.request.Exchange;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestBuilder;
import dev.glasshive.core.request.RequestInput;
import dev.glasshive.core.request.SchedulingParameters;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.rpc.IncomingCall;
import dev.glasshive.rpc.Message;
import dev.glasshive.worker.link.Wire;
import dev.glasshive.worker.link.WireParameters;
import dev.glasshive.worker.link.wire.Headers;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A request that another node has received, decoded and forwarded. That node counts it, and encodes its reply. */
public final class ForwardedRequest implements Exchange {
    private final ForwardRequest header;
    private final Message message;

    /** The contract that the version had on this node when the request came, if it was loaded. */
    private final @Nullable ContractDescriptor known;

    private final Calls calls;
    private final Call call;
    private final CompletableFuture<Message> reply = new CompletableFuture<>();

    private ForwardedRequest(ForwardRequest header, Message message, @Nullable ContractDescriptor known, Calls calls) {
        this.known = known;
        this.header = header;
        this.message = message;
        this.calls = calls;
        this.call = calls.begin(this);
    }

    public static CompletableFuture<Message> serve(IncomingCall incoming, LocalReplicas replicas, Calls calls) {
        ForwardRequest header = Envelope.parse(incoming.request(), 0, ForwardRequest.parser());
        ModelVersion version = replicas.find(Envelope.read(header.getKey()), header.getRetry());
        if (version == null) {
            return CompletableFuture.completedFuture(decline(ForwardReply.Verdict.NOT_HERE));
        }
        ContractDescriptor descriptor = replicas.descriptorOf(version);
        if (!header.getRetry() && descriptor != null && descriptor.digest() != header.getContract()) {
            return CompletableFuture.completedFuture(decline(ForwardReply.Verdict.OTHER_CONTRACT));
        }
        ForwardedRequest request = new ForwardedRequest(header, incoming.request(), descriptor, calls);
        incoming.onCancel(() -> request.call.fail(Refusal.callerLeft()));
        request.call.attempt(() -> request.submit(version));
        return request.reply;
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

    /** Only string tensors have to be scanned. */
    @Override
    public long decodingWork() {
        return header.getInputsList().stream().anyMatch(input -> input.getType() == Wire.numberOf(DataType.BYTES))
                ? message.bytes()
                : 0;
    }

    @Override
    public void decode(RequestBuilder request) {
        // A matrix that was filled by other columns or categories would fit the model, and get a wrong answer.
        if (header.getColumns() != 0 && header.getColumns() != columnsDigestOf(request.contract())) {
            throw Refusal.rejected(
                    "the model changed its columns or categories while the request waited; send it again");
        }
        // A sender that took the signature for fixed has converted the inputs and dropped their content types.
        if (header.getOpen() != request.signature().open()) {
            throw Refusal.rejected("the model changed its inputs or outputs while the request waited, or the node that"
                    + " received the request is of a release that cannot serve this model");
        }
        request.setParameters(WireParameters.read(header.getParameters()));
        for (int i = 0; i < header.getInputsCount(); i++) {
            Headers.TensorHead head = header.getInputs(i);
            Envelope.checkType(head.getType());
            RequestInput input = request.input(head.getName(), Wire.typeOf(head).name(), Wire.shapeOf(head));
            input.setParameters(WireParameters.read(head.getParameters()));
            input.setRaw(message.part(1 + i));
        }
        request.setId(header.getId());
        for (int i = 0; i < header.getOutputsCount(); i++) {
            String parameters = i < header.getOutputParametersCount() ? header.getOutputParameters(i) : "";
            request.output(header.getOutputs(i), 0, WireParameters.read(parameters));
        }
        request.schedule(SchedulingParameters.PRIORITY, header.getPriority());
        request.schedule(SchedulingParameters.TIMEOUT, TimeUnit.NANOSECONDS.toMicros(header.getQueueTimeoutNanos()));
    }

    @Override
    public void answer(List<Tensor> outputs, Map<String, Object> parameters) {
        if (call.succeed(0)) {
            ForwardReply.Builder head =
                    StageTimes.write(call.timeline()).setParameters(WireParameters.write(parameters));
            outputs.forEach(output -> head.addOutputs(Wire.headOf(output)));
            reply.complete(Wire.message(head.build(), outputs));
        }
    }

    @Override
    public void refuse(Refusal refusal) {
        reply.complete(Wire.message(
                StageTimes.write(call.timeline())
                        .setRefused(Envelope.write(refusal))
                        .build(),
                List.of()));
    }

    @SuppressWarnings("ReferenceEquality") // a contract lasts as long as its replica
    private long columnsDigestOf(Contract contract) {
        return (known != null && known.contract() == contract ? known : ContractDescriptor.of(contract))
                .columnsDigest();
    }

    private void submit(ModelVersion version) {
        // This is checked after the call has begun, so that a drain cannot miss the call.
        if (calls.isDraining()) {
            reply.complete(decline(ForwardReply.Verdict.NOT_HERE));
            throw Refusal.rejected("the node is shutting down");
        }
        call.startDeadline(Optional.of(Duration.ofNanos(header.getTimeoutNanos())));
        call.attribute(
                version.meters().attribution(), version.source().settings().timeout());
        call.lease().take(message.bytes());
        version.submit(call);
    }

    private static Message decline(ForwardReply.Verdict verdict) {
        return Message.of(ForwardReply.newBuilder().setVerdict(verdict).build().toByteArray());
    }
}
