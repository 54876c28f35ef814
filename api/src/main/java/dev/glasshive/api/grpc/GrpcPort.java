package dev.glasshive.api.grpc;

import com.google.protobuf.Message;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelInferResponse;
import dev.glasshive.api.grpc.wire.ModelStreamInferResponse;
import dev.glasshive.api.security.PortSetup;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.core.config.ConnectionSettings;
import dev.glasshive.rpc.Transport;
import io.grpc.Decompressor;
import io.grpc.DecompressorRegistry;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallExecutorSupplier;
import io.grpc.ServerInterceptors;
import io.grpc.ServerMethodDefinition;
import io.grpc.ServerServiceDefinition;
import io.grpc.ServerStreamTracer;
import io.grpc.ServiceDescriptor;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.netty.GrpcSslContexts;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.protobuf.services.HealthStatusManager;
import io.grpc.protobuf.services.ProtoReflectionService;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.zip.InflaterInputStream;
import org.jspecify.annotations.Nullable;

/** The gRPC port: the inference service, MLServer's repository service, health and reflection. */
public final class GrpcPort {
    private static final int MAX_CALLS_PER_CONNECTION = 4096;
    private static final Metadata.Key<String> ENCODING =
            Metadata.Key.of("grpc-encoding", Metadata.ASCII_STRING_MARSHALLER);
    private static final MethodDescriptor<ModelInferRequest, ModelInferResponse> INFER =
            GRPCInferenceServiceGrpc.getModelInferMethod();
    private static final MethodDescriptor<ModelInferRequest, ModelStreamInferResponse> STREAM =
            GRPCInferenceServiceGrpc.getModelStreamInferMethod();

    private final InferenceService service;
    private final Transport transport;
    private final ConnectionSettings limits;
    private final CallTracer.PortContext context;
    private final Executor codecs;
    private final List<ServerServiceDefinition> services;
    private final HealthStatusManager health = new HealthStatusManager();

    /** Each method's metric label, by the method's full name. Unknown methods are counted as "other". */
    private final Map<String, String> labels = new HashMap<>();

    private @Nullable Server server;

    @SuppressWarnings("deprecation") // older tools know only the older reflection service
    public GrpcPort(PortSetup setup, InferenceService service, GrpcMetrics metrics, Executor codecs) {
        this.service = service;
        this.transport = setup.transport();
        this.limits = setup.limits();
        this.context = new CallTracer.PortContext(
                metrics, setup.newLimiter(), service.calls().budget(), setup.timers(), limits.clientTimeout());
        this.codecs = codecs;
        this.services = List.of(
                inferenceService(),
                new MlServerRepositoryMethods(new ControlMethods(service)).bindService(),
                health.getHealthService().bindService(),
                ProtoReflectionServiceV1.newInstance().bindService(),
                ProtoReflectionService.newInstance().bindService());
    }

    /** Adds to a port's TLS settings what gRPC needs, which is HTTP/2 by ALPN. */
    public static SslContextBuilder configureTls(SslContextBuilder builder) {
        return GrpcSslContexts.configure(builder, SslProvider.JDK);
    }

    /** Starts to listen, and returns the port's number. */
    public int listen(InetSocketAddress address, Optional<SslContext> tls) throws IOException {
        NettyServerBuilder builder = NettyServerBuilder.forAddress(address)
                .bossEventLoopGroup(transport.loops())
                .workerEventLoopGroup(transport.loops())
                .channelFactory(context.limiter().listener(transport))
                .directExecutor()
                .callExecutor(inflatingOffTheLoop())
                // The tracers enforce the size limits. At its own limit gRPC resets the stream, and clients see no
                // reason.
                .maxInboundMessageSize(Integer.MAX_VALUE)
                .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION)
                .maxInboundMetadataSize(limits.maxHeaderSize())
                .maxConnectionIdle(limits.idleTimeout().toNanos(), TimeUnit.NANOSECONDS)
                .handshakeTimeout(limits.clientTimeout().toNanos(), TimeUnit.NANOSECONDS)
                // A peer that vanished would hold its replies' buffers until a ping finds out.
                .keepAliveTime(limits.grpcKeepalive().toNanos(), TimeUnit.NANOSECONDS)
                .permitKeepAliveTime(1, TimeUnit.SECONDS)
                .permitKeepAliveWithoutCalls(true)
                .decompressorRegistry(DecompressorRegistry.getDefaultInstance().with(new Deflate(), true))
                .addStreamTracerFactory(tracers());
        limits.grpcMaxAge().ifPresent(age -> builder.maxConnectionAge(age.toNanos(), TimeUnit.NANOSECONDS));
        tls.ifPresent(builder::sslContext);
        for (ServerServiceDefinition definition : services) {
            definition
                    .getServiceDescriptor()
                    .getMethods()
                    .forEach(method -> labels.put(method.getFullMethodName(), method.getBareMethodName()));
            builder.addService(ServerInterceptors.intercept(definition, CallTracer.interceptor()));
        }
        updateHealth();
        server = builder.build().start();
        return server.getPort();
    }

    /**
     * Publishes the server's readiness to the health service. The lock keeps an older reading from overwriting a newer
     * one. It comes before the locks that readiness and the health service take.
     */
    public synchronized void updateHealth() {
        ServingStatus status = service.notReady().isEmpty() ? ServingStatus.SERVING : ServingStatus.NOT_SERVING;
        health.setStatus(HealthStatusManager.SERVICE_NAME_ALL_SERVICES, status);
        health.setStatus(GRPCInferenceServiceGrpc.SERVICE_NAME, status);
    }

    /** Stops listening, and waits at most this long for replies to reach their readers. */
    public void close(Duration grace) {
        if (server == null) {
            return;
        }
        try {
            server.shutdown().awaitTermination(grace.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        server.shutdownNow();
    }

    /** Returns the generated service, changed so that the inference methods get their messages unparsed. */
    private ServerServiceDefinition inferenceService() {
        List<ServerMethodDefinition<?, ?>> methods =
                new ArrayList<>(new ControlMethods(service).bindService().getMethods());
        for (MethodDescriptor<ModelInferRequest, ?> infer : List.of(INFER, STREAM)) {
            methods.removeIf(method -> method.getMethodDescriptor() == infer);
            methods.add(ServerMethodDefinition.create(
                    infer.toBuilder(
                                    new UnparsedMarshaller(),
                                    ProtoUtils.<Message>marshaller(ModelInferResponse.getDefaultInstance()))
                            .build(),
                    (call, headers) -> CallTracer.current().inference().start(call)));
        }
        ServiceDescriptor.Builder descriptor = ServiceDescriptor.newBuilder(GRPCInferenceServiceGrpc.SERVICE_NAME)
                .setSchemaDescriptor(
                        GRPCInferenceServiceGrpc.getServiceDescriptor().getSchemaDescriptor());
        methods.forEach(method -> descriptor.addMethod(method.getMethodDescriptor()));
        ServerServiceDefinition.Builder definition = ServerServiceDefinition.builder(descriptor.build());
        methods.forEach(definition::addMethod);
        return definition.build();
    }

    private ServerStreamTracer.Factory tracers() {
        return new ServerStreamTracer.Factory() {
            @Override
            public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
                CallTracer tracer = new CallTracer(context, labels.getOrDefault(method, "other"), headers);
                if (method.equals(INFER.getFullMethodName())) {
                    tracer.attach(new GrpcInference(service, tracer));
                } else if (method.equals(STREAM.getFullMethodName())) {
                    tracer.attach(new InferStream(service, tracer));
                }
                return tracer;
            }
        };
    }

    /** Moves compressed calls off the event loop: gRPC inflates on the reading thread, which can take any time. */
    private ServerCallExecutorSupplier inflatingOffTheLoop() {
        return new ServerCallExecutorSupplier() {
            @Override
            public <Q, R> @Nullable Executor getExecutor(ServerCall<Q, R> call, Metadata headers) {
                String encoding = headers.get(ENCODING);
                return encoding == null || encoding.equals("identity") ? null : codecs;
            }
        };
    }

    private static final class UnparsedMarshaller implements MethodDescriptor.Marshaller<InputStream> {
        @Override
        public InputStream stream(InputStream message) {
            return message;
        }

        @Override
        public InputStream parse(InputStream message) {
            return message;
        }
    }

    /** gRPC's C core offers deflate, and grpc-java has only gzip. */
    private static final class Deflate implements Decompressor {
        @Override
        public String getMessageEncoding() {
            return "deflate";
        }

        @Override
        public InputStream decompress(InputStream message) {
            return new InflaterInputStream(message);
        }
    }
}
