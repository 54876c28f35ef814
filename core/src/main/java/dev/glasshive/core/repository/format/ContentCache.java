package dev.glasshive.core.repository.format;

import dev.glasshive.common.FileFacts;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * Remembers what files hold, so that a scan reads only those that have changed. A file that has held a forest counts as
 * one until it is deleted: a broken replacement must fail to load, and not make its model vanish. Thread-safe.
 */
public final class ContentCache {
    private final RepositorySource source;

    /** By the text of the path, which takes half the memory of a {@link Path}. */
    private final Map<String, Known> files = new ConcurrentHashMap<>();

    private volatile int scan;

    private static final class Known {
        final long digest;
        final FileContent content;
        volatile int lastScan;

        Known(long digest, FileContent content) {
            this.digest = digest;
            this.content = content;
        }
    }

    public ContentCache(RepositorySource source) {
        this.source = source;
    }

    /** Whether a file of the top folder is a model: by its extension or, where other files share that, by its content. */
    public boolean isModel(Path file, FileFacts facts) {
        return ModelFileType.atTop(file)
                .filter(type -> !type.isGeneric() || contentOf(file, facts) == FileContent.FOREST)
                .isPresent();
    }

    public boolean isModel(Path file) {
        return ModelFileType.byExtension(file)
                .filter(type -> !type.isGeneric() || contentOf(file) == FileContent.FOREST)
                .isPresent();
    }

    FileContent contentOf(Path file) {
        try {
            FileFacts facts = source.stamp(file);
            return facts == null ? FileContent.OTHER : contentOf(file, facts);
        } catch (IOException e) {
            return FileContent.UNREADABLE;
        }
    }

    /**
     * Ends a scan, and forgets the files that are gone.
     *
     * @param isServed whether the server has a model of that name, whose file may be missing only for a moment
     */
    public void endScan(Predicate<String> isServed) {
        int ended = scan;
        scan = ended + 1;
        files.forEach((text, known) -> {
            if (known.lastScan != ended) {
                Path file = source.root().getFileSystem().getPath(text);
                if (!isServed.test(RepositoryLayout.stem(file)) && !source.isListed(file)) {
                    files.remove(text, known);
                }
            }
        });
    }

    private FileContent contentOf(Path file, FileFacts facts) {
        Known known = files.get(file.toString());
        if (known == null
                || known.content == FileContent.UNREADABLE
                || (known.content != FileContent.FOREST && known.digest != facts.digest())) {
            known = new Known(facts.digest(), FileContent.of(source, file));
            files.put(file.toString(), known);
        }
        known.lastScan = scan;
        return known.content;
    }
}
