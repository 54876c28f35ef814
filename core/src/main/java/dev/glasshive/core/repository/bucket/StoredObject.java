package dev.glasshive.core.repository.bucket;

import dev.glasshive.common.FileFacts;
import org.jspecify.annotations.Nullable;

/**
 * One object as a listing has it.
 *
 * @param modifiedMillis by the store's clock
 */
public record StoredObject(String key, String etag, long size, long modifiedMillis) {
    /** An upload of the same bytes changes only the time. */
    boolean hasContentOf(@Nullable StoredObject other) {
        return other != null && etag.equals(other.etag) && size == other.size;
    }

    long digest() {
        long sum = size;
        for (int i = 0; i < etag.length(); i++) {
            sum = FileFacts.mix(sum, etag.charAt(i));
        }
        return sum;
    }
}
