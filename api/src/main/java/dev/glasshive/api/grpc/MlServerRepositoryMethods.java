package dev.glasshive.api.grpc;

import dev.glasshive.api.grpc.wire.ModelRepositoryServiceGrpc;
import dev.glasshive.api.grpc.wire.RepositoryIndexRequest;
import dev.glasshive.api.grpc.wire.RepositoryIndexResponse;
import dev.glasshive.api.grpc.wire.RepositoryModelLoadRequest;
import dev.glasshive.api.grpc.wire.RepositoryModelLoadResponse;
import dev.glasshive.api.grpc.wire.RepositoryModelUnloadRequest;
import dev.glasshive.api.grpc.wire.RepositoryModelUnloadResponse;
import io.grpc.stub.StreamObserver;

/** MLServer's {@code ModelRepositoryService}: the inference service's repository calls under another name. */
final class MlServerRepositoryMethods extends ModelRepositoryServiceGrpc.ModelRepositoryServiceImplBase {
    private final ControlMethods control;

    MlServerRepositoryMethods(ControlMethods control) {
        this.control = control;
    }

    @Override
    public void repositoryIndex(RepositoryIndexRequest request, StreamObserver<RepositoryIndexResponse> reply) {
        control.repositoryIndex(request, reply);
    }

    @Override
    public void repositoryModelLoad(
            RepositoryModelLoadRequest request, StreamObserver<RepositoryModelLoadResponse> reply) {
        control.repositoryModelLoad(request, reply);
    }

    @Override
    public void repositoryModelUnload(
            RepositoryModelUnloadRequest request, StreamObserver<RepositoryModelUnloadResponse> reply) {
        control.repositoryModelUnload(request, reply);
    }
}
