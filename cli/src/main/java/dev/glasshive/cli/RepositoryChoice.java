package dev.glasshive.cli;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.core.repository.bucket.BucketSource;
import dev.glasshive.core.repository.source.FolderSource;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.s3.S3Settings;
import dev.glasshive.s3.S3Store;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Consumer;

/** Opens the repository that a command names: a folder, or a bucket with its cache. */
final class RepositoryChoice {
    static final String HELP = "A folder, or s3://BUCKET/PREFIX.";

    private RepositoryChoice() {}

    static RepositorySource open(
            String location, Map<String, String> flags, Map<String, String> environment, Consumer<String> warnings) {
        if (location.regionMatches(true, 0, "s3://", 0, "s3://".length())) {
            return Bucket.open(location, flags, environment, warnings);
        } else if (location.matches("(?s)\\w+://.*")) {
            throw new SettingsException(
                    "a repository is a folder or s3://BUCKET/PREFIX, and no " + location.replaceFirst("(?s)//.*", "//")
                            + " URL. Other stores can be mounted as a folder, or reached through their S3 endpoint (AWS_ENDPOINT_URL)");
        }
        return new FolderSource(Path.of(location));
    }

    /** A class of its own, so that a server with a folder loads none of the bucket's. */
    private static final class Bucket {
        /** The bucket holds the settings file, so only flags and variables can say where its cache is. */
        static RepositorySource open(
                String url, Map<String, String> flags, Map<String, String> environment, Consumer<String> warnings) {
            Map<String, String> variables = Variables.own(environment, ignored -> {});
            Path cache = SettingSources.withoutFile(Setting.CACHE_DIR, flags, variables)
                    .orElseGet(() -> StateFolder.cacheFolder(environment));
            long size = SettingSources.withoutFile(Setting.CACHE_SIZE, flags, variables);
            S3Settings settings = S3Settings.read(url, environment);
            if (!settings.verifiesTls()) {
                warnings.accept(
                        "S3_VERIFY_SSL is off, so whoever is between here and the store can replace the models");
            }
            return BucketSource.open(new S3Store(settings), cache, size, SystemTimers.CLOCK);
        }
    }
}
