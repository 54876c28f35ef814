package dev.glasshive.cli;

import dev.glasshive.common.Secrets;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.StateSettings;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.inference.files.RealPaths;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides where a repository's state is kept, and a bucket's cache. */
final class StateFolder {
    private static final int LONGEST_NAME = 40;
    private static final int HASH_DIGITS = 16;

    private StateFolder() {}

    static StateSettings resolve(
            RepositorySource files, Optional<Path> chosen, long historyBytes, Map<String, String> environment) {
        Path folder = chosen.orElseGet(() -> userFolder(environment, "XDG_STATE_HOME", ".local/state", "/var/lib")
                .resolve(nameFor(files.identity())));
        return new StateSettings(checkOutside(files.root(), folder, Setting.STATE), chosen.isPresent(), historyBytes);
    }

    /** Refuses a path that the server writes to if it lies inside the repository. */
    static Path checkOutside(Path repository, Path path, Setting<?> setting) {
        if (real(path).startsWith(real(repository))) {
            throw new SettingsException(setting.flag() + ": " + path
                    + " lies in the repository, into which nothing is written; name another place");
        }
        return path;
    }

    static Path cacheFolder(Map<String, String> environment) {
        return userFolder(environment, "XDG_CACHE_HOME", ".cache", "/var/cache").resolve("buckets");
    }

    private static Path userFolder(Map<String, String> environment, String variable, String inHome, String otherwise) {
        return absolute(environment.get(variable))
                .or(() -> absolute(environment.get("HOME"))
                        .or(() -> absolute(System.getProperty("user.home")))
                        .map(home -> home.resolve(inHome)))
                .orElse(Path.of(otherwise))
                .resolve("glasshive");
    }

    private static Optional<Path> absolute(@Nullable String path) {
        return Optional.ofNullable(path).map(Path::of).filter(Path::isAbsolute);
    }

    private static String nameFor(String identity) {
        String name =
                identity.replaceFirst("/$", "").replaceFirst("(?s).*/", "").replaceAll("[^A-Za-z0-9_]", "_");
        return name.substring(0, Math.min(name.length(), LONGEST_NAME)) + "-"
                + Secrets.hash(identity).substring(0, HASH_DIGITS);
    }

    /** Follows the links in as much of the path as exists. */
    private static Path real(Path path) {
        Path absolute = path.toAbsolutePath().normalize();
        try {
            return RealPaths.of(absolute);
        } catch (IOException e) {
            Path parent = absolute.getParent();
            return parent == null ? absolute : real(parent).resolve(parent.relativize(absolute));
        }
    }
}
