package dev.glasshive.core.observe.storage;

import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.PackedStats;
import dev.glasshive.core.observe.history.Rollup;
import dev.glasshive.core.observe.history.WindowStats;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The stored form of the rollups of one shard. */
final class RollupCodec {
    /** A period's rollups are divided by name, so that one model's report reads a small part of them. */
    static final int SHARDS = 64;

    private RollupCodec() {}

    /** Adds up rollups with the same key. */
    static final class Sum {
        private record Key(HistoryKey history, boolean inTotal) {}

        private final Map<Key, WindowStats> sums = new LinkedHashMap<>();

        void add(Rollup rollup) {
            rollup.stats()
                    .addTo(sums.computeIfAbsent(new Key(rollup.key(), rollup.inTotal()), unused -> new WindowStats()));
        }

        List<Rollup> rollups() {
            return sums.entrySet().stream()
                    .map(sum -> new Rollup(sum.getKey().history, sum.getKey().inTotal, PackedStats.of(sum.getValue())))
                    .toList();
        }
    }

    /** The Java specification fixes a string's hash code, so it can be part of the format. */
    static int shardOf(String name) {
        return Math.floorMod(name.hashCode(), SHARDS);
    }

    static byte[] encode(Collection<Rollup> rollups) throws IOException {
        return Blobs.write(out -> {
            out.writeInt(rollups.size());
            for (Rollup rollup : rollups) {
                out.writeUTF(rollup.key().name());
                out.writeUTF(rollup.key().version());
                out.writeBoolean(rollup.key().isVModel());
                out.writeBoolean(rollup.inTotal());
                writeStats(rollup.stats(), out);
            }
        });
    }

    static List<Rollup> decode(byte[] blob) throws IOException {
        DataInputStream in = Blobs.read(blob);
        List<Rollup> rollups = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            rollups.add(new Rollup(
                    new HistoryKey(in.readUTF(), in.readUTF(), in.readBoolean()), in.readBoolean(), readStats(in)));
        }
        return rollups;
    }

    static void writeStats(PackedStats stats, DataOutputStream out) throws IOException {
        byte[] bytes = new byte[stats.bytes().remaining()];
        stats.bytes().get(bytes);
        out.writeShort(bytes.length);
        out.write(bytes);
    }

    static PackedStats readStats(DataInputStream in) throws IOException {
        byte[] bytes = new byte[in.readUnsignedShort()];
        in.readFully(bytes);
        return new PackedStats(ByteBuffer.wrap(bytes));
    }
}
