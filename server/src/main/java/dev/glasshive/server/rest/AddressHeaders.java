package dev.glasshive.server.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.server.http.HttpExchange;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.service.Address;
import io.netty.util.AsciiString;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/** Reads the headers that name a model or a vmodel. */
final class AddressHeaders {
    private static final Header MODEL = new Header(Address.MODEL_HEADER);
    private static final Header VMODEL = new Header(Address.VMODEL_HEADER);

    private AddressHeaders() {}

    private record Header(AsciiString plain, AsciiString binary) {
        Header(String name) {
            this(AsciiString.cached(name), AsciiString.cached(name + Address.BINARY));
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

    static Address read(HttpExchange http, Route.Match path) {
        return Address.of(path.name(), path.version(), MODEL.values(http), VMODEL.values(http));
    }
}
