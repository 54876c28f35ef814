package dev.glasshive.core.repository.bucket;

import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** Keeps the last listing on the disk, so that a server can start while its store is away. */
record ListingFile(Path file) {
    private static final int FORMAT = 1;

    /** Returns empty if there is none that this release can read. The next listing then takes its place. */
    Optional<List<StoredObject>> read() {
        try (JsonParser json = Json.FACTORY.createParser(file.toFile())) {
            if (json.nextToken() != JsonToken.START_ARRAY || json.nextIntValue(0) != FORMAT) {
                return Optional.empty();
            }
            List<StoredObject> objects = new ArrayList<>();
            while (json.nextToken() == JsonToken.START_ARRAY) {
                objects.add(new StoredObject(nextText(json), nextText(json), json.nextLongValue(0), 0));
                json.nextToken();
            }
            return Optional.of(objects);
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** The file is a JSON list: the format's number, and then the key, the ETag and the size of each object. */
    void write(Collection<StoredObject> objects) throws IOException {
        Path next = file.resolveSibling(file.getFileName() + ".new");
        try {
            try (OutputStream out = Files.newOutputStream(next)) {
                Json.write(out, json -> {
                    json.writeStartArray();
                    json.writeNumber(FORMAT);
                    for (StoredObject object : objects) {
                        json.writeStartArray();
                        json.writeString(object.key());
                        json.writeString(object.etag());
                        json.writeNumber(object.size());
                        json.writeEndArray();
                    }
                    json.writeEndArray();
                });
            }
            Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(next);
        }
    }

    private static String nextText(JsonParser json) throws IOException {
        String text = json.nextTextValue();
        if (text == null) {
            throw new JsonParseException(json, "expected a string");
        }
        return text;
    }
}
