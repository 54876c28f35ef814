package dev.glasshive.api.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.request.Refusal;
import io.netty.util.AsciiString;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/** Reads the headers that name a model or a vmodel. */
final class AddressHeaders {
    private static final Header MODEL = new Header(ModelAddress.MODEL_HEADER);
    private static final Header VMODEL = new Header(ModelAddress.VMODEL_HEADER);

    private AddressHeaders() {}

    private record Header(AsciiString plain, AsciiString binary) {
        Header(String name) {
            this(AsciiString.cached(name), AsciiString.cached(name + ModelAddress.BINARY));
        }

        List<String> values(HttpExchange http) {
            if (http.header(plain) == null && http.header(binary) == null) {
                return List.of();
            }
            try {
                return Stream.concat(
                                http.headers(plain).stream().map(value -> value.getBytes(StandardCharsets.ISO_8859_1)),
                                http.headers(binary).stream().map(Base64.getDecoder()::decode))
                        .map(bytes -> new String(bytes, UTF_8))
                        .toList();
            } catch (IllegalArgumentException e) {
                throw Refusal.invalid("the header " + binary + " is not base64");
            }
        }
    }

    static ModelAddress read(HttpExchange http) {
        return read(http, http.variable("{name}"), http.variable("{version}"));
    }

    static ModelAddress read(HttpExchange http, String name, String version) {
        return ModelAddress.of(name, version, MODEL.values(http), VMODEL.values(http));
    }
}
