package dev.glasshive.core.request;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.Signature;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.regex.Pattern;

/**
 * Finds a signature's inputs, columns and categories in constant time. An index is built when a request first needs it,
 * and all models with an equal signature share it. Thread-safe.
 */
final class SignatureIndex {
    static final int ABSENT = -1;

    /** The characters that skl2onnx replaces when it names an input after a data frame's column. */
    private static final Pattern REPLACED_IN_ONNX = Pattern.compile("[^\\w+]", Pattern.UNICODE_CHARACTER_CLASS);

    /** An index must not refer to its signature, or its entry would never be removed. */
    @GuardedBy("SHARED")
    private static final Map<Signature, SignatureIndex> SHARED = new WeakHashMap<>();

    private final Map<String, Integer> inputs = new HashMap<>();
    private final Map<String, Integer> columns = new HashMap<>();
    private final AtomicReferenceArray<CategoryCodes> categories;

    private SignatureIndex(Signature signature) {
        for (int i = 0; i < signature.inputs().size(); i++) {
            inputs.putIfAbsent(signature.inputs().get(i).name(), i);
        }
        for (int i = 0; i < signature.columns().size(); i++) {
            columns.putIfAbsent(signature.columns().get(i).name(), i);
        }
        categories = new AtomicReferenceArray<>(signature.columns().size());
    }

    static SignatureIndex of(Signature signature) {
        synchronized (SHARED) {
            return SHARED.computeIfAbsent(signature, SignatureIndex::new);
        }
    }

    /** Returns the position of the input with exactly this name, or {@link #ABSENT}. */
    int input(String name) {
        return inputs.getOrDefault(name, ABSENT);
    }

    /** As {@link #input}, but also finds the input that skl2onnx has made of a column with this name. */
    int inputForColumn(String name) {
        int exact = input(name);
        return exact == ABSENT ? input(REPLACED_IN_ONNX.matcher(name).replaceAll("_")) : exact;
    }

    /** Returns a column's position, or {@link #ABSENT}. LightGBM stores the name "a b" as "a_b". */
    int column(String name) {
        Integer exact = columns.get(name);
        return exact == null ? columns.getOrDefault(name.replace(' ', '_'), ABSENT) : exact;
    }

    /** {@code column} must be the signature's column at this position. */
    CategoryCodes categories(int position, Column column) {
        CategoryCodes codes = categories.get(position);
        if (codes == null) {
            codes = new CategoryCodes(column.categories());
            categories.set(position, codes);
        }
        return codes;
    }
}
