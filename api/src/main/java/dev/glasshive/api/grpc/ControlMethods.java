package dev.glasshive.api.grpc;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.ModelConfigRequest;
import dev.glasshive.api.grpc.wire.ModelConfigResponse;
import dev.glasshive.api.grpc.wire.ModelMetadataRequest;
import dev.glasshive.api.grpc.wire.ModelMetadataResponse;
import dev.glasshive.api.grpc.wire.ModelReadyRequest;
import dev.glasshive.api.grpc.wire.ModelReadyResponse;
import dev.glasshive.api.grpc.wire.ModelStatisticsRequest;
import dev.glasshive.api.grpc.wire.RepositoryIndexRequest;
import dev.glasshive.api.grpc.wire.RepositoryIndexResponse;
import dev.glasshive.api.grpc.wire.RepositoryModelLoadRequest;
import dev.glasshive.api.grpc.wire.RepositoryModelLoadResponse;
import dev.glasshive.api.grpc.wire.RepositoryModelUnloadRequest;
import dev.glasshive.api.grpc.wire.RepositoryModelUnloadResponse;
import dev.glasshive.api.grpc.wire.ServerLiveRequest;
import dev.glasshive.api.grpc.wire.ServerLiveResponse;
import dev.glasshive.api.grpc.wire.ServerMetadataRequest;
import dev.glasshive.api.grpc.wire.ServerMetadataResponse;
import dev.glasshive.api.grpc.wire.ServerReadyRequest;
import dev.glasshive.api.grpc.wire.ServerReadyResponse;
import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.api.security.Caller;
import dev.glasshive.api.service.IndexEntry;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.api.service.ModelMetadata;
import dev.glasshive.api.service.wire.ModelStatisticsResponse;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.TensorSpec;
import io.grpc.Metadata;
import io.grpc.stub.StreamObserver;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Every method of the gRPC inference service except ModelInfer and ModelStreamInfer. */
final class ControlMethods extends GRPCInferenceServiceGrpc.GRPCInferenceServiceImplBase {
    static final Metadata.Key<String> AUTHORIZATION =
            Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
    private static final Metadata.Key<String> ORIGIN = Metadata.Key.of("origin", Metadata.ASCII_STRING_MARSHALLER);

    private final InferenceService service;
    private final AccessPolicy access;

    ControlMethods(InferenceService service) {
        this.access = service.access();
        this.service = service;
    }

    @Override
    public void serverLive(ServerLiveRequest request, StreamObserver<ServerLiveResponse> reply) {
        answer(reply, () -> ServerLiveResponse.newBuilder().setLive(true).build());
    }

    @Override
    public void serverReady(ServerReadyRequest request, StreamObserver<ServerReadyResponse> reply) {
        answer(
                reply,
                () -> ServerReadyResponse.newBuilder()
                        .setReady(service.notReady().isEmpty())
                        .build());
    }

    @Override
    public void modelReady(ModelReadyRequest request, StreamObserver<ModelReadyResponse> reply) {
        answer(
                reply,
                () -> ModelReadyResponse.newBuilder().setReady(isReady(request)).build());
    }

    @Override
    public void serverMetadata(ServerMetadataRequest request, StreamObserver<ServerMetadataResponse> reply) {
        answer(
                reply,
                () -> ServerMetadataResponse.newBuilder()
                        .setName(InferenceService.SERVER_NAME)
                        .setVersion(InferenceService.serverVersion())
                        .addAllExtensions(InferenceService.EXTENSIONS)
                        .build());
    }

    @Override
    public void modelMetadata(ModelMetadataRequest request, StreamObserver<ModelMetadataResponse> reply) {
        answerLater(
                reply,
                () -> service.metadata(reader(), address(request.getName(), request.getVersion()))
                        .thenApply(model -> ModelMetadataResponse.newBuilder()
                                .setName(model.name())
                                .addAllVersions(model.versions())
                                .setPlatform(model.platform())
                                .addAllInputs(tensors(model.inputs(false), model.columnParameters()))
                                .addAllOutputs(tensors(model.signature().outputs(), Map.of()))
                                .build()));
    }

    @Override
    public void modelConfig(ModelConfigRequest request, StreamObserver<ModelConfigResponse> reply) {
        answerLater(
                reply,
                () -> service.config(reader(), address(request.getName(), request.getVersion()))
                        .thenApply(config -> ModelConfigResponse.newBuilder()
                                .setConfig(config)
                                .build()));
    }

    @Override
    public void modelStatistics(ModelStatisticsRequest request, StreamObserver<ModelStatisticsResponse> reply) {
        answerLater(reply, () -> service.statistics(reader(), address(request.getName(), request.getVersion())));
    }

    @Override
    public void repositoryIndex(RepositoryIndexRequest request, StreamObserver<RepositoryIndexResponse> reply) {
        answerLater(reply, () -> service.index(reader(), request.getReady()).thenApply(ControlMethods::index));
    }

    @Override
    public void repositoryModelLoad(
            RepositoryModelLoadRequest request, StreamObserver<RepositoryModelLoadResponse> reply) {
        answerLater(
                reply,
                () -> forChange()
                        .load(request.getModelName(), request.getParametersMap().keySet())
                        .thenApply(done -> RepositoryModelLoadResponse.getDefaultInstance()));
    }

    @Override
    public void repositoryModelUnload(
            RepositoryModelUnloadRequest request, StreamObserver<RepositoryModelUnloadResponse> reply) {
        answerLater(
                reply,
                () -> forChange()
                        .unload(request.getModelName())
                        .thenApply(done -> RepositoryModelUnloadResponse.getDefaultInstance()));
    }

    /** Answers "no" for an unknown model, as the HTTP client does on a 404. An error would make gRPC clients throw. */
    private boolean isReady(ModelReadyRequest request) {
        try {
            return service.modelNotReady(reader(), address(request.getName(), request.getVersion()))
                    .isEmpty();
        } catch (Refusal refusal) {
            if (refusal.outcome() != Outcome.NOT_FOUND) {
                throw refusal;
            }
            return false;
        }
    }

    private Caller reader() {
        return access.readerOf(CallTracer.current().headers.get(AUTHORIZATION));
    }

    private InferenceService forChange() {
        Metadata headers = CallTracer.current().headers;
        access.checkChange(headers.get(AUTHORIZATION), headers.get(ORIGIN), null);
        return service;
    }

    private static ModelAddress address(String name, String version) {
        return CallTracer.current().addressing.address(name, version);
    }

    private static List<ModelMetadataResponse.TensorMetadata> tensors(
            List<TensorSpec> specs, Map<String, String> texts) {
        Map<String, InferParameter> parameters = new LinkedHashMap<>();
        texts.forEach((name, text) -> parameters.put(
                name, InferParameter.newBuilder().setStringParam(text).build()));
        return specs.stream()
                .map(spec -> ModelMetadataResponse.TensorMetadata.newBuilder()
                        .setName(spec.name())
                        .setDatatype(spec.type().name())
                        .addAllShape(ModelMetadata.shapeOf(spec))
                        .putAllParameters(parameters)
                        .build())
                .toList();
    }

    private static RepositoryIndexResponse index(List<IndexEntry> entries) {
        RepositoryIndexResponse.Builder index = RepositoryIndexResponse.newBuilder();
        for (IndexEntry entry : entries) {
            index.addModelsBuilder()
                    .setName(entry.name())
                    .setVersion(entry.version())
                    .setState(entry.state())
                    .setReason(entry.reason());
        }
        return index.build();
    }

    private static <T> void answer(StreamObserver<T> reply, Supplier<T> result) {
        answerLater(reply, () -> CompletableFuture.completedFuture(result.get()));
    }

    private static <T> void answerLater(StreamObserver<T> reply, Supplier<CompletableFuture<T>> result) {
        CompletableFuture.completedFuture(result).thenCompose(Supplier::get).whenComplete((message, failure) -> {
            if (failure == null) {
                reply.onNext(message);
                reply.onCompleted();
            } else {
                reply.onError(Statuses.of(Refusal.of(failure)).asRuntimeException());
            }
        });
    }
}
