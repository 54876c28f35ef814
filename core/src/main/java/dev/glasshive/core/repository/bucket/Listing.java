package dev.glasshive.core.repository.bucket;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A bucket's objects as a tree of files. It never changes. It leaves out the keys that could be no file below a folder,
 * hidden ones, and those of a push that has not ended.
 */
final class Listing {
    /** While an object of this name lies in a folder, that folder is being pushed. */
    static final String PUSH_MARKER = ".glasshive-push";

    static final Listing EMPTY = new Listing(new TreeMap<>(), List.of());

    private static final int MAX_NAME_BYTES = 255;

    /** Hadoop marks a folder with an empty object whose name has this ending. */
    private static final String HADOOP_MARKER = "_$folder$";

    private final NavigableMap<String, StoredObject> files;
    private final List<StoredObject> pushMarkers;

    private Listing(NavigableMap<String, StoredObject> files, List<StoredObject> pushMarkers) {
        this.files = files;
        this.pushMarkers = pushMarkers;
    }

    /**
     * Returns this listing with {@code found} in the place of all keys that start with one of the prefixes.
     *
     * @param warnings is told of each object that is left out although it has content
     */
    Listing replacing(List<String> prefixes, List<StoredObject> found, Consumer<String> warnings) {
        NavigableMap<String, StoredObject> next = prefixes.contains("") ? new TreeMap<>() : new TreeMap<>(files);
        prefixes.forEach(prefix -> startingWith(next, prefix).clear());
        List<StoredObject> markers = new ArrayList<>(pushMarkers);
        markers.removeIf(marker -> prefixes.stream().anyMatch(marker.key()::startsWith));
        for (StoredObject object : found) {
            String key = object.key();
            if (!isPath(key)) {
                if (object.size() > 0 && !key.endsWith("/")) {
                    warnings.accept("the key " + Text.quote(key) + " is not used, since it can be no file's path");
                }
            } else if (key.endsWith("/" + PUSH_MARKER)) {
                markers.add(object);
            } else if (!key.startsWith(".") && !key.contains("/.") && !key.endsWith(HADOOP_MARKER)) {
                // Keeping the earlier object lets the listings share their memory.
                StoredObject known = files.get(key);
                next.put(key, object.hasContentOf(known) ? requireNonNull(known) : object);
            }
        }
        for (StoredObject object : found) {
            // Some tools mark a folder with an empty object of its name.
            if (next.containsKey(object.key()) && isFolder(next, object.key())) {
                next.remove(object.key());
                if (object.size() > 0) {
                    warnings.accept(
                            "the key " + Text.quote(object.key()) + " is not used, since a folder has that name");
                }
            }
        }
        markers.forEach(marker -> startingWith(next, folderOf(marker.key())).clear());
        return new Listing(next, List.copyOf(markers));
    }

    @Nullable
    StoredObject file(String key) {
        return files.get(key);
    }

    /** The empty key is the top folder. */
    boolean isFolder(String key) {
        return key.isEmpty() || isFolder(files, key);
    }

    /** The names in a folder, in order. */
    List<String> namesIn(String folder) {
        String prefix = folder.isEmpty() ? "" : folder + "/";
        List<String> names = new ArrayList<>();
        String key = files.ceilingKey(prefix);
        while (key != null && key.startsWith(prefix)) {
            int slash = key.indexOf('/', prefix.length());
            names.add(key.substring(prefix.length(), slash < 0 ? key.length() : slash));
            // The digit zero follows the slash, so this passes over all of a subfolder.
            key = slash < 0 ? files.higherKey(key) : files.ceilingKey(key.substring(0, slash) + '0');
        }
        names.sort(Comparator.naturalOrder());
        return names;
    }

    Collection<StoredObject> startingWith(String prefix) {
        return Collections.unmodifiableCollection(startingWith(files, prefix).values());
    }

    List<StoredObject> pushMarkers() {
        return pushMarkers;
    }

    boolean hasFilesOf(Listing other) {
        return files.equals(other.files);
    }

    /** The key up to its last slash, with that. */
    static String folderOf(String key) {
        return key.substring(0, key.lastIndexOf('/') + 1);
    }

    private static boolean isFolder(NavigableMap<String, StoredObject> files, String key) {
        String first = files.ceilingKey(key + "/");
        return first != null && first.startsWith(key + "/");
    }

    private static SortedMap<String, StoredObject> startingWith(
            NavigableMap<String, StoredObject> files, String prefix) {
        int last = prefix.length() - 1;
        return last < 0 ? files : files.subMap(prefix, prefix.substring(0, last) + (char) (prefix.charAt(last) + 1));
    }

    /** Whether the key, taken as a path, stays below the folder that it starts from and is spelt in only one way. */
    static boolean isPath(String key) {
        for (String name : key.split("/", -1)) {
            if (name.isEmpty()
                    || name.equals(".")
                    || name.equals("..")
                    || name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
                return false;
            }
        }
        try {
            return Path.of(key).toString().equals(key);
        } catch (InvalidPathException e) {
            return false;
        }
    }
}
