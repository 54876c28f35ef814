package dev.glasshive.api.rest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.glasshive.core.request.Decoding;

class RestBodyTest {
    /** A line feed ends the JSON, and binary tensors follow it. */
    @FuzzTest
    void isReadOrRefused(byte[] bytes) {
        int end = new String(bytes, ISO_8859_1).indexOf('\n');
        Decoding.check(
                bytes,
                (body, request) ->
                        RequestReader.read(body, end < 0 ? RequestReader.ALL_JSON : end == 0 ? 0 : end + 1, request));
    }
}
