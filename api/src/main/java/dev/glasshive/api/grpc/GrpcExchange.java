package dev.glasshive.api.grpc;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.io.SerializedString;
import com.google.protobuf.UnsafeByteOperations;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.ModelInferResponse;
import dev.glasshive.api.security.Caller;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.api.service.ModelMetadata;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.metrics.RequestIds;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Contract;
import dev.glasshive.core.request.Exchange;
import dev.glasshive.core.request.Payload;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestBuilder;
import dev.glasshive.inference.Tensor;
import io.grpc.Deadline;
import io.grpc.KnownLength;
import io.grpc.Metadata;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One ModelInferRequest, from its bytes to its reply, whether it has a call to itself or is part of a stream. */
abstract class GrpcExchange implements Exchange {
    /**
     * A client resets the stream when its deadline passes, and the reset can arrive before that deadline passes on this
     * server's clock. A reset this close to the deadline, and in the second half of the timeout, counts as a missed
     * deadline.
     */
    private static final long DEADLINE_SLACK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /**
     * The server gives up this long before the caller's deadline, or a tenth of the timeout if that is less, so that
     * the caller receives the error that says where the time went.
     */
    private static final long DEADLINE_MARGIN_NANOS = TimeUnit.MILLISECONDS.toNanos(30);

    private static final Metadata.Key<String> TRACE_PARENT =
            Metadata.Key.of(RequestIds.TRACE_HEADER, Metadata.ASCII_STRING_MARSHALLER);
    private static final Metadata.Key<String> REQUEST_ID =
            Metadata.Key.of(RequestIds.ID_HEADER, Metadata.ASCII_STRING_MARSHALLER);

    final InferenceService service;
    final CallTracer tracer;
    final Call call;

    /** This is looked up for each request, so that a key which is revoked stops working on an open stream. */
    final Caller sender;

    private final String headerId;

    private volatile @Nullable Deadline callersDeadline;
    private volatile long slackNanos;
    private volatile String id = "";

    // These fields need no lock: one step of the call sets each, and the call hands over to the next step safely.
    private @Nullable InferRequestReader request;
    private ModelInferResponse.@Nullable Builder reply;
    private @Nullable Contract contract;
    private boolean askedRaw;

    GrpcExchange(InferenceService service, CallTracer tracer) {
        this.service = service;
        this.tracer = tracer;
        this.call = service.calls().begin(this);
        call.ids().setTraceParent(tracer.headers.get(TRACE_PARENT));
        this.sender = service.access().callerOf(tracer.headers.get(ControlMethods.AUTHORIZATION));
        call.ids().setCallerName(sender.name());
        this.headerId = Objects.requireNonNullElse(tracer.headers.get(REQUEST_ID), "");
        if (!headerId.isEmpty()) {
            setId(headerId);
        }
    }

    @Override
    public final CompletedRequest.ServerSpan serverSpan(@Nullable Refusal refusal) {
        String code = refusal == null ? "OK" : Statuses.of(refusal).getCode().name();
        String method = "inference.GRPCInferenceService/" + tracer.method;
        return new CompletedRequest.ServerSpan(
                method,
                Map.of("rpc.system.name", "grpc", "rpc.method", method, "rpc.status_code", code),
                code.matches("DEADLINE_EXCEEDED|INTERNAL|UNAVAILABLE"));
    }

    /** Sends the reply, if {@link Call#succeed} agrees. */
    abstract void deliver(ModelInferResponse.Builder message);

    /** Returns the request's id, which is empty if neither the headers nor what has been read of the message has one. */
    final String id() {
        return id;
    }

    final void startDeadline(@Nullable Deadline deadline) {
        Optional<Long> remaining =
                Optional.ofNullable(deadline).map(at -> Math.max(0, at.timeRemaining(TimeUnit.NANOSECONDS)));
        remaining.ifPresent(nanos -> slackNanos = Math.min(DEADLINE_SLACK_NANOS, nanos / 2));
        callersDeadline = deadline;
        call.startDeadline(
                remaining.map(nanos -> Duration.ofNanos(nanos - Math.min(DEADLINE_MARGIN_NANOS, nanos / 10))));
    }

    /**
     * Ends a call whose stream has closed: as expired if the caller's deadline was near, and otherwise for this reason.
     */
    final void abandon(Refusal why) {
        Deadline deadline = callersDeadline;
        if (deadline != null && deadline.timeRemaining(TimeUnit.NANOSECONDS) <= slackNanos) {
            call.expire();
        } else {
            call.fail(why);
        }
    }

    final void onRequest(InputStream message) {
        call.attempt(() -> {
            sender.checkKey();
            Payload body = read(message);
            call.recordRequestSize(body.size());
            call.attempt(body.size(), () -> route(new InferRequestReader(body, this::setId)));
        });
    }

    @Override
    public final Executor home() {
        return Runnable::run;
    }

    @Override
    public final @Nullable SocketAddress caller() {
        return tracer.caller();
    }

    @Override
    public final long decodingWork() {
        return requireNonNull(request).decodingWork();
    }

    @Override
    public final void decode(RequestBuilder builder) {
        InferRequestReader reader = requireNonNull(request);
        request = null;
        contract = builder.contract();
        builder.setId(id);
        askedRaw = reader.readTensors(builder);
        if (call.wantsBody(call.requestBytes())) {
            call.keepBody((shadow, lease) -> reader.readTensors(shadow), call.requestBytes());
        } else {
            reader.release();
        }
    }

    @Override
    public final void answer(List<Tensor> outputs, Map<String, Object> parameters) {
        ModelInferResponse.Builder message = requireNonNull(reply);
        // A message is raw or typed throughout, so one output without a typed list makes it all raw.
        boolean raw = askedRaw
                || service.grpcRawOutputs()
                || outputs.stream()
                        .anyMatch(output -> TypedContents.of(output.type()).isEmpty());
        for (Tensor output : outputs) {
            ModelInferResponse.InferOutputTensor.Builder tensor = ModelInferResponse.InferOutputTensor.newBuilder()
                    .setName(output.name())
                    .setDatatype(output.type().name());
            for (int axis = 0; axis < output.rank(); axis++) {
                tensor.addShape(output.dimension(axis));
            }
            if (!output.parameters().isEmpty()) {
                output.parameters().forEach((name, value) -> tensor.putParameters(name, parameterOf(value)));
            }
            SerializedString labels = requireNonNull(contract).classLabelsOf(output);
            if (labels != null) {
                tensor.putParameters(
                        ModelMetadata.CLASS_LABELS,
                        InferParameter.newBuilder()
                                .setStringParam(labels.getValue())
                                .build());
            }
            if (raw) {
                message.addRawOutputContents(UnsafeByteOperations.unsafeWrap(output.data()));
            } else {
                tensor.setContents(TypedContents.write(output));
            }
            message.addOutputs(tensor);
        }
        if (!parameters.isEmpty()) {
            parameters.forEach((name, value) -> message.putParameters(name, parameterOf(value)));
        }
        deliver(message);
    }

    private static InferParameter parameterOf(Object value) {
        InferParameter.Builder parameter = InferParameter.newBuilder();
        if (value instanceof Boolean flag) {
            parameter.setBoolParam(flag);
        } else if (value instanceof Long integer) {
            parameter.setInt64Param(integer);
        } else if (value instanceof Double real) {
            parameter.setDoubleParam(real);
        } else {
            parameter.setStringParam(value.toString());
        }
        return parameter.build();
    }

    private Payload read(InputStream message) {
        try {
            Payload body = new Payload(
                    call.lease(), service.maxRequestSize(), message instanceof KnownLength ? message.available() : 0);
            body.readFrom(message);
            return body;
        } catch (IOException e) {
            throw Refusal.invalid("the message cannot be inflated: " + e.getMessage());
        }
    }

    private void setId(String given) {
        call.ids().setRequestId(given);
        id = given.length() > RequestBuilder.MAX_ID_LENGTH ? "" : given;
    }

    private void route(InferRequestReader reader) {
        request = reader;
        String given = reader.id().isEmpty() ? headerId : reader.id();
        ModelAddress address = tracer.addressing.address(reader.modelName(), reader.modelVersion());
        ModelVersion routed = service.route(call, sender, address);
        RequestBuilder.checkId(given);
        service.router()
                .submit(
                        call,
                        address,
                        routed,
                        answering -> reply = ModelInferResponse.newBuilder()
                                .setModelName(answering.source().name())
                                .setModelVersion(answering.source().versionName())
                                .setId(id));
    }
}
