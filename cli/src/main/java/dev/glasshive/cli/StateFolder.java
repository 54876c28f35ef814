package dev.glasshive.cli;

import dev.glasshive.common.Secrets;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.StateSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides where a repository's state is kept. */
final class StateFolder {
    private static final int LONGEST_NAME = 40;
    private static final int HASH_DIGITS = 16;

    private StateFolder() {}

    static StateSettings resolve(
            Path repository, Optional<Path> chosen, long historyBytes, Map<String, String> environment) {
        Path folder = chosen.orElseGet(
                () -> userFolder(environment).resolve("glasshive").resolve(nameFor(repository)));
        return new StateSettings(checkOutside(repository, folder, Setting.STATE), chosen.isPresent(), historyBytes);
    }

    /** Refuses a path that the server writes to if it lies inside the repository. */
    static Path checkOutside(Path repository, Path path, Setting<?> setting) {
        if (real(path).startsWith(real(repository))) {
            throw new SettingsException(setting.flag() + ": " + path
                    + " lies in the repository, into which nothing is written; name another place");
        }
        return path;
    }

    private static Path userFolder(Map<String, String> environment) {
        return absolute(environment.get("XDG_STATE_HOME"))
                .or(() -> absolute(environment.get("HOME"))
                        .or(() -> absolute(System.getProperty("user.home")))
                        .map(home -> home.resolve(".local/state")))
                .orElse(Path.of("/var/lib"));
    }

    private static Optional<Path> absolute(@Nullable String path) {
        return Optional.ofNullable(path).map(Path::of).filter(Path::isAbsolute);
    }

    /** Links are not followed, so a repository that is a link keeps its state when the link moves to a new release. */
    private static String nameFor(Path repository) {
        Path path = repository.toAbsolutePath().normalize();
        String name = Objects.toString(path.getFileName(), "").replaceAll("[^A-Za-z0-9_]", "_");
        return name.substring(0, Math.min(name.length(), LONGEST_NAME)) + "-"
                + Secrets.hash(path.toString()).substring(0, HASH_DIGITS);
    }

    /** Follows the links in as much of the path as exists. */
    private static Path real(Path path) {
        Path absolute = path.toAbsolutePath().normalize();
        try {
            return absolute.toRealPath();
        } catch (IOException e) {
            Path parent = absolute.getParent();
            return parent == null ? absolute : real(parent).resolve(parent.relativize(absolute));
        }
    }
}
