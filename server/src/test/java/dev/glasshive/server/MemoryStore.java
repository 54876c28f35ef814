package dev.glasshive.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.RunFolder;
import dev.glasshive.common.Secrets;
import dev.glasshive.core.repository.bucket.ObjectStore;
import dev.glasshive.core.repository.bucket.StoreFault;
import dev.glasshive.core.repository.bucket.StoredObject;
import dev.glasshive.testing.OnnxGraph;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** An object store in memory, whose requests a test can count, hold and fail. The outside tests use a real one. */
final class MemoryStore implements ObjectStore {
    static final StoreFault DOWN = new StoreFault(StoreFault.Kind.UNREACHABLE, "the store is down");
    static final StoreFault DENIED = new StoreFault(StoreFault.Kind.REFUSED, "the store answered 403");

    final Map<String, byte[]> objects = new ConcurrentSkipListMap<>();

    /** Each as its verb and its key, such as "get m.onnx". */
    final List<String> requests = new CopyOnWriteArrayList<>();

    /** Is given each request first, and may block or throw. */
    volatile Interceptor before = request -> {};

    /** A reply breaks off after this many bytes. */
    volatile int cutAfter = Integer.MAX_VALUE;

    volatile boolean losesReplies;
    volatile long modifiedMillis = Long.MAX_VALUE / 2;

    interface Interceptor {
        void see(String request) throws StoreFault;
    }

    void fail(String pattern, StoreFault fault) {
        before = request -> {
            if (request.matches(pattern)) {
                throw fault;
            }
        };
    }

    void heal() {
        before = request -> {};
    }

    void add(String key, String text) {
        objects.put(key, text.getBytes(UTF_8));
    }

    /** Adds the model's file, and its external data beside it. */
    void add(String key, OnnxGraph model) {
        try (RunFolder folder = new RunFolder()) {
            Path name = Path.of(key);
            Path files = folder.emptyPart("model");
            model.write(files.resolve(name.getFileName()));
            try (Stream<Path> written = Files.list(files)) {
                for (Path file : written.toList()) {
                    objects.put(name.resolveSibling(file.getFileName()).toString(), Files.readAllBytes(file));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    List<String> gets() {
        return requests.stream()
                .filter(request -> request.startsWith("get "))
                .map(request -> request.substring(4))
                .toList();
    }

    @Override
    public String location() {
        return "s3://memory";
    }

    @Override
    public String identity() {
        return "memory";
    }

    @Override
    public void list(String prefix, Consumer<List<StoredObject>> pages) throws StoreFault {
        begin("list " + prefix);
        pages.accept(objects.entrySet().stream()
                .filter(object -> object.getKey().startsWith(prefix))
                .map(object -> new StoredObject(
                        object.getKey(), etagOf(object.getValue()), object.getValue().length, modifiedMillis))
                .toList());
    }

    @Override
    public InputStream get(StoredObject object, long offset, boolean isWhole) throws StoreFault {
        begin("get " + object.key());
        byte[] content = objects.get(object.key());
        if (content == null || !etagOf(content).equals(object.etag())) {
            throw new StoreFault(StoreFault.Kind.CHANGED, "the object has just changed");
        }
        int length = (int) (object.size() - offset);
        InputStream sent = new ByteArrayInputStream(content, (int) offset, Math.min(length, cutAfter));
        return length <= cutAfter
                ? sent
                : new SequenceInputStream(sent, new InputStream() {
                    @Override
                    public int read() throws StoreFault {
                        throw new StoreFault(StoreFault.Kind.BROKEN, "the transfer broke off");
                    }
                });
    }

    @Override
    public void put(String key, Path file, boolean onlyIfAbsent) throws IOException {
        begin("put " + key);
        if (onlyIfAbsent && objects.containsKey(key)) {
            throw new StoreFault(StoreFault.Kind.CHANGED, "it exists");
        }
        objects.put(key, Files.readAllBytes(file));
        if (losesReplies) {
            throw DOWN;
        }
    }

    @Override
    public void delete(String key) throws StoreFault {
        begin("delete " + key);
        objects.remove(key);
    }

    @Override
    public void close() {}

    private void begin(String request) throws StoreFault {
        requests.add(request);
        before.see(request);
    }

    private static String etagOf(byte[] content) {
        return HexFormat.of().formatHex(Secrets.sha256().digest(content));
    }
}
