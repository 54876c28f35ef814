package dev.glasshive.metrics;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** All that one process has recorded so far, as it travels to a {@link Merger}. */
record ProcessReport(long sequence, List<Kind> kinds) {
    private static final int FORMAT = 1;
    private static final int MAX_WIDTH = 1 << 20;

    /**
     * @param rest the entities past the kind's limit, and all that have closed
     * @param entities those that are open and have been used, and those that have closed since the last report
     */
    record Kind(List<String> labelNames, List<Block> blocks, Row rest, Row unattributed, List<Entity> entities) {}

    /** Where one instrument's cells lie in a row. The shape tells whether two declarations agree. */
    record Block(String name, int shape, int firstCell, int cells) {}

    /** An entity that is opened again gets another id. */
    record Entity(long id, boolean closed, List<String> labelValues, Row row) {}

    /** The cells of a row that are not 0, in rising order. */
    static final class Row {

        private final int[] cells;
        private final double[] values;

        private Row(int[] cells, double[] values) {
            this.cells = cells;
            this.values = values;
        }

        static Row of(double[] dense) {
            int[] cells = IntStream.range(0, dense.length)
                    .filter(cell -> dense[cell] != 0)
                    .toArray();
            return new Row(
                    cells, Arrays.stream(cells).mapToDouble(cell -> dense[cell]).toArray());
        }

        double get(int cell) {
            int index = Arrays.binarySearch(cells, cell);
            return index < 0 ? 0 : values[index];
        }

        private void write(DataOutputStream out) throws IOException {
            out.writeInt(cells.length);
            for (int i = 0; i < cells.length; i++) {
                out.writeInt(cells[i]);
                out.writeDouble(values[i]);
            }
        }

        private static Row read(DataInputStream in) throws IOException {
            int count = readCount(in, in.available() / (Integer.BYTES + Double.BYTES));
            Row row = new Row(new int[count], new double[count]);
            for (int i = 0; i < count; i++) {
                row.cells[i] = in.readInt();
                row.values[i] = in.readDouble();
            }
            return row;
        }
    }

    private interface Reader<T> {
        T read() throws IOException;
    }

    byte[] toBytes() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeInt(FORMAT);
            out.writeLong(sequence);
            out.writeInt(kinds.size());
            for (Kind kind : kinds) {
                write(kind, out);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    static ProcessReport parse(byte[] bytes) {
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
            int format = in.readInt();
            if (format != FORMAT) {
                throw new IOException("its format is " + format + ", and this version reads " + FORMAT);
            }
            ProcessReport report = new ProcessReport(in.readLong(), readList(in, () -> readKind(in)));
            if (in.available() > 0) {
                throw new IOException("it goes on past its end");
            }
            return report;
        } catch (IOException e) {
            String problem = e instanceof EOFException ? "it is cut short" : e.getMessage();
            throw new IllegalArgumentException("not a report: " + problem, e);
        }
    }

    private static void write(Kind kind, DataOutputStream out) throws IOException {
        write(kind.labelNames, out);
        out.writeInt(kind.blocks.size());
        for (Block block : kind.blocks) {
            out.writeUTF(block.name);
            out.writeInt(block.shape);
            out.writeInt(block.firstCell);
            out.writeInt(block.cells);
        }
        kind.rest.write(out);
        kind.unattributed.write(out);
        out.writeInt(kind.entities.size());
        for (Entity entity : kind.entities) {
            out.writeLong(entity.id);
            out.writeBoolean(entity.closed);
            write(entity.labelValues, out);
            entity.row.write(out);
        }
    }

    private static void write(List<String> texts, DataOutputStream out) throws IOException {
        out.writeInt(texts.size());
        for (String text : texts) {
            out.writeUTF(text);
        }
    }

    private static Kind readKind(DataInputStream in) throws IOException {
        Kind kind = new Kind(
                readList(in, in::readUTF),
                readList(in, () -> new Block(in.readUTF(), in.readInt(), readCount(in, MAX_WIDTH), in.readInt())),
                Row.read(in),
                Row.read(in),
                readList(
                        in,
                        () -> new Entity(in.readLong(), in.readBoolean(), readList(in, in::readUTF), Row.read(in))));
        if (kind.blocks.isEmpty()
                || kind.entities.stream().anyMatch(entity -> entity.labelValues.size() != kind.labelNames.size())) {
            throw new IOException("a kind has no instrument, or an entity has the wrong number of labels");
        }
        return kind;
    }

    private static <T> List<T> readList(DataInputStream in, Reader<T> item) throws IOException {
        List<T> items = new ArrayList<>();
        for (int left = readCount(in, in.available()); left > 0; left--) {
            items.add(item.read());
        }
        return items;
    }

    private static int readCount(DataInputStream in, int most) throws IOException {
        int count = in.readInt();
        if (count < 0 || count > most) {
            throw new EOFException();
        }
        return count;
    }
}
