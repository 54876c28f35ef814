package dev.glasshive.api.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.core.model.routing.ModelAddress;
import io.grpc.Metadata;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The values of one call's headers that name a model or a vmodel. */
record AddressMetadata(List<String> modelIds, List<String> vmodelIds) {
    private static final HeaderKeys MODEL = new HeaderKeys(ModelAddress.MODEL_HEADER);
    private static final HeaderKeys VMODEL = new HeaderKeys(ModelAddress.VMODEL_HEADER);

    private record HeaderKeys(Metadata.Key<String> plain, Metadata.Key<byte[]> binary) {
        HeaderKeys(String name) {
            this(
                    Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER),
                    Metadata.Key.of(name + ModelAddress.BINARY, Metadata.BINARY_BYTE_MARSHALLER));
        }

        List<String> values(Metadata headers) {
            List<String> values = new ArrayList<>(0);
            Optional.ofNullable(headers.getAll(plain)).ifPresent(all -> all.forEach(values::add));
            Optional.ofNullable(headers.getAll(binary))
                    .ifPresent(all -> all.forEach(bytes -> values.add(new String(bytes, UTF_8))));
            return values;
        }
    }

    static AddressMetadata read(Metadata headers) {
        return new AddressMetadata(MODEL.values(headers), VMODEL.values(headers));
    }

    ModelAddress address(String name, String version) {
        return ModelAddress.of(name, version, modelIds, vmodelIds);
    }
}
