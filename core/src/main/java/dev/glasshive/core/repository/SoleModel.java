package dev.glasshive.core.repository;

import dev.glasshive.common.Text;
import dev.glasshive.core.repository.format.ContentCache;
import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A repository that holds one model, whose name comes from outside, as KServe's {@code /mnt/models} does. */
record SoleModel(String name, RepositorySource source, ContentCache contents) {
    /**
     * The model is the top folder itself if that is laid out as a model's folder. Otherwise it is the entry with the model's
     * name, or the only entry that may be a model.
     */
    ScanResult scan(List<Path> dataFiles) throws IOException {
        Path root = source.root();
        List<Path> all = source.list(root);
        boolean isHome = all.stream().anyMatch(entry -> RepositoryLayout.marksModelFolder(entry, source));
        List<Path> entries = isHome ? List.of(root) : chooseAmong(all);
        ScanResult found = ScanResult.ofEntries(source, name, entries, dataFiles);
        source.checkAvailable(!entries.isEmpty());
        return found;
    }

    private List<Path> chooseAmong(List<Path> all) throws IOException {
        List<Path> files = new ArrayList<>();
        List<Path> folders = new ArrayList<>();
        for (Path entry : all) {
            if (source.isFolder(entry) ? !RepositoryLayout.isSetAside(entry) : contents.isModel(entry)) {
                (source.isFolder(entry) ? folders : files).add(entry);
            }
        }
        List<Path> named = Stream.concat(files.stream(), folders.stream())
                .filter(entry -> RepositoryLayout.stem(entry).equals(name))
                .toList();
        List<Path> others = files.isEmpty() ? folders : files;
        if (named.isEmpty() && others.size() > 1) {
            throw new IOException("--model-name needs one model, and there are "
                    + Text.quoteAll(
                            others.stream().map(RepositoryLayout::fileName).toList())
                    + "; name the model's file model.EXT, or serve them all without --model-name");
        }
        return named.isEmpty() ? others : named;
    }
}
