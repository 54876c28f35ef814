package dev.glasshive.core.observe.storage;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.observe.history.ServerTrend;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The stored form of an incident that has ended, of a mark, and of a step of the trend. Constants are stored by name. */
final class RecordCodec {
    /** So many characters always fit in a text of {@link DataOutputStream}. */
    private static final int MAX_CHARACTERS = 20_000;

    private RecordCodec() {}

    static byte[] encode(Record record) throws IOException {
        return Blobs.write(out -> {
            if (record instanceof Incident incident) {
                out.writeUTF("incident");
                write(incident, out);
            } else if (record instanceof Mark mark) {
                out.writeUTF("mark");
                out.writeLong(mark.time().toEpochMilli());
                out.writeUTF(mark.kind().name());
                writeText(mark.model(), out);
                writeText(mark.text(), out);
            } else {
                ServerTrend.Step step = (ServerTrend.Step) record;
                out.writeUTF("step");
                out.writeLong(step.seconds());
                out.writeLong(step.point().time().toEpochMilli());
                RollupCodec.writeStats(step.point().stats(), out);
                out.writeLong(step.point().memoryBytes());
            }
        });
    }

    /** @throws IOException also for a kind of record or a constant that only a later release knows */
    static Record decode(byte[] blob) throws IOException {
        DataInputStream in = Blobs.read(blob);
        try {
            return switch (in.readUTF()) {
                case "incident" -> readIncident(in);
                case "mark" ->
                    new Mark(readTime(in), null, Mark.Kind.valueOf(in.readUTF()), readOptional(in), in.readUTF());
                case "step" ->
                    new ServerTrend.Step(
                            in.readLong(),
                            new ServerTrend.Point(readTime(in), RollupCodec.readStats(in), in.readLong()));
                default -> throw new IOException("a record is of an unknown kind");
            };
        } catch (IllegalArgumentException e) {
            throw new IOException("a record has an unknown constant", e);
        }
    }

    private static void write(Incident incident, DataOutputStream out) throws IOException {
        Cause cause = incident.cause();
        writeText(incident.key(), out);
        writeText(incident.model(), out);
        out.writeUTF(cause.kind().name());
        out.writeDouble(cause.weight());
        writeText(cause.summary(), out);
        writeText(cause.evidence(), out);
        writeText(cause.advice(), out);
        writeTexts(cause.models(), out);
        writeText(cause.version(), out);
        out.writeLong(incident.since().toEpochMilli());
        out.writeLong(requireNonNull(incident.until()).toEpochMilli());
        out.writeLong(incident.affectedRequests());
        writeTexts(incident.victims(), out);
        out.writeInt(incident.victimCount());
    }

    private static Incident readIncident(DataInputStream in) throws IOException {
        return new Incident(
                in.readUTF(),
                readOptional(in),
                new Cause(
                        Cause.Kind.valueOf(in.readUTF()),
                        in.readDouble(),
                        in.readUTF(),
                        in.readUTF(),
                        in.readUTF(),
                        readTexts(in),
                        readOptional(in)),
                readTime(in),
                readTime(in),
                in.readLong(),
                readTexts(in),
                in.readInt());
    }

    private static void writeText(@Nullable String text, DataOutputStream out) throws IOException {
        out.writeUTF(text == null ? "" : Text.shorten(text, MAX_CHARACTERS));
    }

    private static void writeTexts(List<String> texts, DataOutputStream out) throws IOException {
        out.writeInt(texts.size());
        for (String text : texts) {
            writeText(text, out);
        }
    }

    private static List<String> readTexts(DataInputStream in) throws IOException {
        List<String> texts = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            texts.add(in.readUTF());
        }
        return texts;
    }

    private static @Nullable String readOptional(DataInputStream in) throws IOException {
        return Text.emptyToNull(in.readUTF());
    }

    private static Instant readTime(DataInputStream in) throws IOException {
        return Instant.ofEpochMilli(in.readLong());
    }
}
