package dev.glasshive.server;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelStreamInferResponse;
import dev.glasshive.testing.Await;
import io.grpc.Channel;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;

/** A ModelStreamInfer call on which a test sends one request at a time. */
final class GrpcStream {
    private final Queue<ModelStreamInferResponse> replies = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<Status> end = new CompletableFuture<>();
    private final StreamObserver<ModelInferRequest> requests;

    GrpcStream(Channel channel) {
        requests = GRPCInferenceServiceGrpc.newStub(channel).modelStreamInfer(new StreamObserver<>() {
            @Override
            public void onNext(ModelStreamInferResponse reply) {
                replies.add(reply);
            }

            @Override
            public void onError(Throwable failure) {
                end.complete(Status.fromThrowable(failure));
            }

            @Override
            public void onCompleted() {
                end.complete(Status.OK);
            }
        });
    }

    void send(ModelInferRequest request) {
        requests.onNext(request);
    }

    ModelStreamInferResponse ask(ModelInferRequest request) {
        send(request);
        return Await.until(replies::poll, Objects::nonNull);
    }

    Status finish() {
        requests.onCompleted();
        return awaitEnd();
    }

    Status awaitEnd() {
        return end.orTimeout(30, TimeUnit.SECONDS).join();
    }
}
