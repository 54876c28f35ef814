package dev.glasshive.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.UserPrincipal;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A temporary folder that only this user can enter, for sockets, libraries and whatever a worker leaves. It is locked
 * while in use, so that the next server can tell one whose processes were all killed, and delete it.
 */
public final class RunFolder implements AutoCloseable {
    private static final String PREFIX = "glasshive-run-";
    private static final String LOCK = "lock";

    /** Leaves room for this folder's name, a worker's and a socket's, since a socket's path may have 103 bytes. */
    public static final int LONGEST_PARENT = 55;

    /** Opening and closing a lock file of one's own would release its lock. */
    private static final Set<Path> OWN = ConcurrentHashMap.newKeySet();

    /** A JVM throws if two of its threads try the lock of one file, so one thread at a time looks for leftovers. */
    private static final Object CLEANUP = new Object();

    private final Path parent;

    @GuardedBy("this")
    private @Nullable Path path;

    @GuardedBy("this")
    private @Nullable FileChannel lock;

    public RunFolder() {
        this(TempFolder.path());
    }

    RunFolder(Path parent) {
        this.parent = parent;
    }

    /** A folder that is in {@code /tmp} if the path of the temporary folder is too long for a socket. */
    public static RunFolder forSockets() {
        return new RunFolder(fitsSockets(TempFolder.path()) ? TempFolder.path() : Path.of("/tmp"));
    }

    public static boolean fitsSockets(Path parent) {
        return parent.toString().getBytes(UTF_8).length <= LONGEST_PARENT;
    }

    /** Makes the folder at first use, and again if a cleaner of temporary files has removed it or its lock file. */
    public synchronized Path path() throws IOException {
        if (path != null && Files.exists(path.resolve(LOCK))) {
            return path;
        }
        try {
            return make();
        } catch (IOException e) {
            throw TempFolder.unusable(parent, e);
        }
    }

    private synchronized Path make() throws IOException {
        if (!Files.isDirectory(parent)) {
            Files.createDirectories(parent);
        }
        Path fresh = Files.createTempDirectory(parent, PREFIX);
        UserPrincipal user = Files.getOwner(fresh);
        if (path != null && isFolderOf(user, path)) {
            // Running workers use what is left of it, or have made their parts again.
            Files.delete(fresh);
            fresh = path;
        } else if (path != null && !Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            // Running workers know it by its old name.
            fresh = Files.move(fresh, path);
        }
        if (lock != null) {
            lock.close();
        }
        OWN.add(fresh);
        path = fresh;
        lock = FileChannel.open(fresh.resolve(LOCK), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        lock.lock();
        // Until it has content, others must take the file for one that is about to be locked.
        lock.write(ByteBuffer.allocate(1));
        synchronized (CLEANUP) {
            deleteAbandoned(parent, user);
        }
        return fresh;
    }

    /** Returns an empty subfolder, after deleting whatever an earlier user has left there. */
    public Path emptyPart(String name) throws IOException {
        Path part = path().resolve(name);
        delete(part);
        return Files.createDirectories(part);
    }

    @Override
    public synchronized void close() throws IOException {
        if (path == null) {
            return;
        }
        delete(path);
        if (lock != null) {
            lock.close();
        }
        OWN.remove(path);
    }

    /** Deletes as much as it can, and follows no link. */
    public static void delete(Path tree) {
        File[] entries = Files.isDirectory(tree, LinkOption.NOFOLLOW_LINKS)
                ? tree.toFile().listFiles()
                : null;
        for (int i = 0; entries != null && i < entries.length; i++) {
            delete(entries[i].toPath());
        }
        tree.toFile().delete();
    }

    private static void deleteAbandoned(Path parent, UserPrincipal user) throws IOException {
        try (DirectoryStream<Path> folders = Files.newDirectoryStream(parent, PREFIX + "*")) {
            for (Path folder : folders) {
                if (!OWN.contains(folder) && isAbandoned(folder, user)) {
                    delete(folder);
                }
            }
        }
    }

    private static boolean isFolderOf(UserPrincipal user, Path folder) throws IOException {
        return Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)
                && Files.getOwner(folder, LinkOption.NOFOLLOW_LINKS).equals(user);
    }

    private static boolean isAbandoned(Path folder, UserPrincipal user) {
        try {
            if (!isFolderOf(user, folder)) {
                return false;
            }
            try (FileChannel other = FileChannel.open(folder.resolve(LOCK), StandardOpenOption.WRITE)) {
                return other.size() > 0 && other.tryLock() != null;
            }
        } catch (IOException e) {
            return false;
        }
    }
}
