package dev.glasshive.cli.bench;

import com.google.protobuf.ByteString;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc.GRPCInferenceServiceBlockingStub;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelInferResponse;
import dev.glasshive.api.grpc.wire.ModelMetadataRequest;
import dev.glasshive.api.grpc.wire.RepositoryIndexRequest;
import dev.glasshive.api.grpc.wire.ServerMetadataRequest;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.common.Text;
import dev.glasshive.inference.Tensor;
import dev.glasshive.rpc.Transport;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.MetadataUtils;
import io.netty.channel.EventLoop;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.IdentityCipherSuiteFilter;
import io.netty.handler.ssl.JdkSslContext;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** A server over one gRPC connection, with raw tensors. */
public final class GrpcTarget implements Target {
    private static final Metadata.Key<String> OUTCOME =
            Metadata.Key.of(InferenceService.OUTCOME_HEADER, Metadata.ASCII_STRING_MARSHALLER);
    private static final Map<Status.Code, String> OUTCOMES = Map.of(
            Status.Code.INVALID_ARGUMENT,
            "invalid",
            Status.Code.NOT_FOUND,
            "not_found",
            Status.Code.INTERNAL,
            "runtime_error",
            Status.Code.DEADLINE_EXCEEDED,
            "deadline");

    private final URI server;
    private final ManagedChannel channel;
    private final Duration timeout;

    private record Template(ModelInferRequest request) implements Body {}

    public GrpcTarget(
            URI server,
            @Nullable SSLContext tls,
            Optional<String> authorization,
            Transport transport,
            Duration timeout) {
        this.server = server;
        this.timeout = timeout;
        InetSocketAddress address = HttpLink.addressOf(server);
        NettyChannelBuilder builder = NettyChannelBuilder.forAddress(address)
                .eventLoopGroup(transport.loops())
                .channelType(transport.clientChannel(address))
                .directExecutor()
                // A retry would be a request that the report does not count.
                .disableRetry()
                .maxInboundMessageSize(Integer.MAX_VALUE);
        authorization.ifPresent(value -> {
            Metadata headers = new Metadata();
            headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), value);
            builder.intercept(MetadataUtils.newAttachHeadersInterceptor(headers));
        });
        ApplicationProtocolConfig http2 = new ApplicationProtocolConfig(
                ApplicationProtocolConfig.Protocol.ALPN,
                ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                "h2");
        channel = (tls == null
                        ? builder.usePlaintext()
                        : builder.sslContext(new JdkSslContext(
                                tls,
                                true,
                                null,
                                IdentityCipherSuiteFilter.INSTANCE,
                                http2,
                                ClientAuth.NONE,
                                null,
                                false)))
                .build();
    }

    @Override
    public String serverName() throws IOException {
        return ask(stub -> stub.serverMetadata(ServerMetadataRequest.getDefaultInstance()))
                .getName();
    }

    @Override
    public List<String> readyModels() throws IOException {
        return ask(stub -> stub.repositoryIndex(
                        RepositoryIndexRequest.newBuilder().setReady(true).build()))
                .getModelsList()
                .stream()
                .map(model -> model.getName())
                .toList();
    }

    @Override
    public List<Input> inputsOf(String model) throws IOException {
        return ask(stub -> stub.modelMetadata(
                        ModelMetadataRequest.newBuilder().setName(model).build()))
                .getInputsList()
                .stream()
                .map(input -> new Input(input.getName(), input.getDatatype(), input.getShapeList()))
                .toList();
    }

    @Override
    public Body encode(List<Tensor> tensors) {
        ModelInferRequest.Builder request = ModelInferRequest.newBuilder();
        for (Tensor tensor : tensors) {
            request.addInputsBuilder()
                    .setName(tensor.name())
                    .setDatatype(tensor.type().name())
                    .addAllShape(Arrays.stream(tensor.shape()).boxed().toList());
            request.addRawInputContents(ByteString.copyFrom(tensor.data()));
        }
        return new Template(request.build());
    }

    @Override
    public Lane open(EventLoop loop) {
        return (model, body) -> {
            CompletableFuture<Result> result = new CompletableFuture<>();
            ClientCall<ModelInferRequest, ModelInferResponse> call = channel.newCall(
                    GRPCInferenceServiceGrpc.getModelInferMethod(),
                    CallOptions.DEFAULT.withDeadlineAfter(timeout.toNanos(), TimeUnit.NANOSECONDS));
            call.start(
                    new ClientCall.Listener<>() {
                        @Override
                        public void onClose(Status status, Metadata trailers) {
                            loop.execute(() -> result.complete(resultOf(status, trailers)));
                        }
                    },
                    new Metadata());
            call.request(1);
            call.sendMessage(
                    ((Template) body).request.toBuilder().setModelName(model).build());
            call.halfClose();
            return result;
        };
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }

    private static Result resultOf(Status status, Metadata trailers) {
        if (status.isOk()) {
            return Result.OK;
        }
        // A server's own refusal has trailers; one that the client made up for a broken connection has none.
        String guessed = trailers.keys().isEmpty()
                        && status.getCode() != Status.Code.DEADLINE_EXCEEDED
                        && status.getCause() != null
                ? Result.NO_REPLY
                : OUTCOMES.getOrDefault(status.getCode(), "grpc_" + Text.lowerCase(status.getCode()));
        return new Result(
                Objects.requireNonNullElse(trailers.get(OUTCOME), guessed), String.valueOf(status.getDescription()));
    }

    private <T> T ask(Function<GRPCInferenceServiceBlockingStub, T> call) throws IOException {
        try {
            return call.apply(GRPCInferenceServiceGrpc.newBlockingStub(channel)
                    .withDeadlineAfter(timeout.toNanos(), TimeUnit.NANOSECONDS));
        } catch (StatusRuntimeException e) {
            throw new IOException(
                    "gRPC at " + server.getAuthority() + " (--url): " + e.getMessage()
                            + (e.getCause() == null ? "" : ": " + e.getCause().getMessage())
                            + (e.getStatus().getCode() == Status.Code.UNAUTHENTICATED ? KEY_HINT : ""),
                    e);
        }
    }
}
