package dev.glasshive.core.model.placement;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ResidencySettings;
import dev.glasshive.scheduler.Profile;
import dev.glasshive.scheduler.plugin.Plugin;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.zip.ZipFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the user's scheduler plugins. */
final class PluginFolder {
    private static final Logger LOG = LoggerFactory.getLogger(PluginFolder.class);

    private PluginFolder() {}

    /** The {@code builtIn} plugins run after the user's. Whatever a plugin throws as it is made or started becomes a {@link SettingsException}. */
    static <T> T withProfile(ResidencySettings settings, List<Plugin> builtIn, Function<Profile, T> use) {
        try {
            List<Plugin> plugins =
                    settings.plugins().isPresent() ? load(settings.plugins().get()) : List.of();
            T result = use.apply(new Profile(
                    Stream.concat(plugins.stream(), builtIn.stream()).toList(), settings.pluginWeights()));
            plugins.forEach(plugin -> LOG.info("the scheduler has the plugin {}", plugin.name()));
            return result;
        } catch (IOException | RuntimeException | LinkageError | ServiceConfigurationError e) {
            String problem = e instanceof IllegalArgumentException
                    ? e.getMessage()
                    : e + (e.getCause() == null ? "" : ": " + e.getCause());
            throw new SettingsException("--plugins, --plugin-weights: " + problem, e);
        }
    }

    /** The jars share one class loader, so that a plugin can bring its libraries. It lives as long as the server. */
    private static List<Plugin> load(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            throw new IllegalArgumentException(folder + " is not a folder");
        }
        List<URL> jars = new ArrayList<>();
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.sorted().toList()) {
                String name = String.valueOf(file.getFileName()).toLowerCase(Locale.ROOT);
                if (name.endsWith(".jar") && !name.startsWith(".")) {
                    checkJar(file);
                    jars.add(file.toUri().toURL());
                }
            }
        }
        ClassLoader loader = new URLClassLoader(jars.toArray(URL[]::new), Plugin.class.getClassLoader());
        List<Plugin> plugins = ServiceLoader.load(Plugin.class, loader).stream()
                .map(ServiceLoader.Provider::get)
                .toList();
        if (plugins.isEmpty()) {
            throw new IllegalArgumentException(
                    folder + " has no jar with the file META-INF/services/" + Plugin.class.getName());
        }
        return plugins;
    }

    /** A class loader would pass over a damaged one without a word. */
    private static void checkJar(Path file) {
        try {
            new ZipFile(file.toFile()).close();
        } catch (IOException e) {
            throw new IllegalArgumentException(file + " is not a readable jar: " + e.getMessage(), e);
        }
    }
}
