package dev.glasshive.api.grpc;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.glasshive.core.request.Decoding;

class GrpcMessageTest {
    @FuzzTest
    void isReadOrRefused(byte[] bytes) {
        Decoding.check(bytes, (body, request) -> new InferRequestReader(body, id -> {}).readTensors(request));
    }
}
