package dev.glasshive.worker.host;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.LoadedModel;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.OptionalLong;

/**
 * Works out what a model that runs in the server counts against the budget. The server's resident set changes with its
 * traffic, so it cannot be measured. Thread-safe.
 */
public final class DeclaredMemory {
    /** The heap that the server's queue and records of a loaded model take, which matters beside a forest's few kilobytes. */
    public static final long BOOKKEEPING_BYTES = 2000;

    /** A string, and its entry in the table by which requests find it. */
    private static final long BYTES_PER_NAME = 180;

    /** Names of columns and categories lie on the heap. They count so much that a budget full of them takes a quarter of it. */
    private final double nameWeight;

    /** How many loaded models share each list of columns. */
    @GuardedBy("this")
    private final IdentityHashMap<List<Column>, Integer> holders = new IdentityHashMap<>();

    public DeclaredMemory(long budgetBytes, long heapBytes) {
        this.nameWeight = Math.max(1, 4.0 * (double) budgetBytes / (double) heapBytes);
    }

    /** Returns the bytes of a model that has loaded. Of the models that share their names, the first pays for them. */
    long add(LoadedModel model, SizeEstimate size) {
        List<Column> columns = model.signature().columns();
        boolean first;
        synchronized (this) {
            first = holders.merge(columns, 1, Integer::sum) == 1;
        }
        OptionalLong own = model.memoryBytes();
        if (own.isEmpty() || size.least() == size.most()) {
            return size.expected();
        }
        return own.getAsLong() + BOOKKEEPING_BYTES + (first ? (long) (nameWeight * (double) heapBytesOf(columns)) : 0);
    }

    synchronized void remove(LoadedModel model) {
        holders.computeIfPresent(model.signature().columns(), (columns, count) -> count == 1 ? null : count - 1);
    }

    private static long heapBytesOf(List<Column> columns) {
        long bytes = 0;
        for (Column column : columns) {
            bytes += BYTES_PER_NAME + 2L * column.name().length();
            for (Object category : column.categories()) {
                bytes += BYTES_PER_NAME + 2L * category.toString().length();
            }
        }
        return bytes;
    }
}
