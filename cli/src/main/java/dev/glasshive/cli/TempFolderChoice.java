package dev.glasshive.cli;

import dev.glasshive.common.RunFolder;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.TempFolder;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.repository.source.RepositorySource;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Chooses the temporary folder: {@code --tmp-dir}, else an explicit {@code -Djava.io.tmpdir}, else {@code TMPDIR}, else the JVM's. */
final class TempFolderChoice {
    private TempFolderChoice() {}

    /** For a command that needs the folder before it has a repository, so only its flag and its variable count. */
    static void apply(Map<String, String> flags, Map<String, String> environment) {
        String variable = Setting.TMP_DIR.variable();
        Optional<Path> given = Optional.ofNullable(flags.get(Setting.TMP_DIR.flag()))
                .or(() -> Optional.ofNullable(environment.get(variable)).filter(text -> !text.isBlank()))
                .flatMap(text -> Values.named(Setting.TMP_DIR.flag(), text.strip(), Setting.TMP_DIR.reader()));
        set(given, environment);
        TempFolder.check();
    }

    /** For a server with these settings. Throws a {@link SettingsException} if the server could not use the folder. */
    static void apply(
            ServerSettings settings,
            RepositorySource files,
            Map<String, String> flags,
            Map<String, String> environment,
            Consumer<String> warnings) {
        Optional<Path> given =
                SettingSources.of(files, flags, environment, ignored -> {}).path(Setting.TMP_DIR);
        set(given, environment);
        TempFolder.check();
        boolean hasSockets =
                settings.workers().count() > 0 || settings.workers().python().isPresent();
        if (hasSockets && !RunFolder.fitsSockets(TempFolder.path())) {
            String problem = "the path of the temporary folder " + TempFolder.path() + " has more than "
                    + RunFolder.LONGEST_PARENT + " bytes, which is too long for the workers' sockets";
            if (given.isPresent()) {
                throw new SettingsException(problem + "; choose another with --tmp-dir");
            }
            warnings.accept(problem + ", so the workers use /tmp; choose another with --tmp-dir");
        }
    }

    private static void set(Optional<Path> given, Map<String, String> environment) {
        String variable = environment.getOrDefault("TMPDIR", "");
        // The launcher passes TMPDIR on as the JVM's option, which does not make it an explicit one.
        boolean isOption = given.isEmpty()
                && !variable.equals(System.getProperty(TempFolder.PROPERTY))
                && ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                        .anyMatch(option -> option.startsWith("-D" + TempFolder.PROPERTY + "="));
        if (isOption) {
            // Unlike the others, this folder is made if it is missing. The check that follows reports a failure.
            TempFolder.path().toFile().mkdirs();
        }
        TempFolder.set(given.orElseGet(() -> isOption || variable.isEmpty() ? TempFolder.path() : Path.of(variable)));
    }
}
