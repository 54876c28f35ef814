package dev.glasshive.api.admin;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.repository.VersionFiles;
import dev.glasshive.core.repository.source.RepositorySource;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every model with its versions, by name. Making it downloads and loads nothing. */
record CatalogReport(List<ModelRow> models) {
    /** {@code lastUsed} is null if no node has had a request for the model since it started. */
    record ModelRow(
            String name,
            String defaultVersion,

            @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable
            String lastUsed,

            List<VersionRow> versions) {}

    record VersionRow(
            String version,
            String runtime,
            long sizeBytes,
            String state,
            @JsonInclude(JsonInclude.Include.NON_EMPTY) String reason) {}

    /** This blocks. {@code lastUses} has each node's answer, in seconds since 1970. */
    static CatalogReport of(Catalog catalog, RepositorySource files, List<Map<String, Long>> lastUses) {
        return new CatalogReport(catalog.entries().stream()
                .sorted(Comparator.comparing(ModelEntry::name))
                .map(model -> new ModelRow(
                        model.name(),
                        model.defaultVersion().key().version(),
                        lastUses.stream()
                                .flatMap(node -> Stream.ofNullable(node.get(model.name())))
                                .max(Comparator.naturalOrder())
                                .map(seconds -> Instant.ofEpochSecond(seconds).toString())
                                .orElse(null),
                        model.versions().stream()
                                .map(version -> rowOf(version, files))
                                .toList()))
                .toList());
    }

    private static VersionRow rowOf(ModelVersion version, RepositorySource files) {
        ModelStatus status = version.status();
        long bytes = Stream.concat(VersionFiles.of(files, version.source()).stream(), version.dataFiles().stream())
                .map(file -> file.toAbsolutePath().normalize())
                .distinct()
                .mapToLong(files::sizeOf)
                .sum();
        return new VersionRow(
                version.key().version(), version.runtime(), bytes, Text.lowerCase(status.state()), status.reason());
    }
}
