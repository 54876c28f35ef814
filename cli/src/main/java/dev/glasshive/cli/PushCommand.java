package dev.glasshive.cli;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.glasshive.common.Failures;
import dev.glasshive.common.RunFolder;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.model.push.Pushes;
import dev.glasshive.core.repository.format.RepositoryLayout;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code glasshive push}. */
@Command(
        name = "push",
        description =
                "Adds a version of a model to the repository of a server that runs with --writable, if it loads there.")
final class PushCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "NAME", description = "The model, which may be new.")
    private String name = "";

    @Parameters(
            index = "1..*",
            arity = "1..*",
            paramLabel = "FILE",
            description = "The version's files, a folder that holds them, or one tar archive.")
    private List<Path> paths = new ArrayList<>();

    @Option(names = "--version", paramLabel = "V", description = "A number. Default: the one after the highest")
    private String version = Pushes.NEXT;

    /** The option above keeps the standard ones from being inherited. */
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help message and exit.")
    @SuppressWarnings("UnusedVariable")
    private boolean wantsHelp;

    @CommandLine.Mixin
    private OpsClient client = new OpsClient();

    @Override
    public Integer call() throws IOException, InterruptedException {
        String route = "/api/v1/models/" + Urls.segment(name) + "/versions/" + Urls.segment(version);
        Map<String, Path> files = findFiles();
        long bytes = files.values().stream()
                .mapToLong(file -> file.toFile().length())
                .sum();
        // This client reads no reply until it has sent everything, so it first asks whether the push would be refused.
        client.send(
                "PUT",
                route + Urls.query(Map.of("check", Long.toString(bytes))),
                new ObjectMapper().createObjectNode());
        if (files.size() == 1) {
            Path only = files.values().iterator().next();
            String fileName = String.valueOf(only.getFileName());
            boolean isArchive = fileName.matches("(?is).*\\.(tar|tar\\.(gz|bz2|xz)|tgz)");
            return show(client.upload(route + (isArchive ? "" : Urls.query(Map.of("file", fileName))), only));
        }
        TempFolderChoice.apply(Map.of(), System.getenv());
        try (RunFolder folder = new RunFolder()) {
            return show(client.upload(route, pack(files, folder.path().resolve("push.tar"))));
        }
    }

    private int show(JsonNode reply) {
        return client.show(
                reply,
                receipt -> "Pushed model " + Text.quote(receipt.path("name").asText()) + " version "
                        + Text.printable(receipt.path("version").asText() + ": "
                                + Units.bytes(receipt.path("bytes").asDouble())
                                + ", loaded by " + receipt.path("runtime").asText() + "."
                                + (receipt.has("warning")
                                        ? " It is stored, but not served yet: "
                                                + receipt.path("warning").asText()
                                        : ""))
                        + "\n");
    }

    /** A single folder stands for its content. Beside others, it keeps its name. */
    private Map<String, Path> findFiles() throws IOException {
        Map<String, Path> byName = new TreeMap<>();
        for (Path given : paths) {
            if (!Files.exists(given)) {
                throw new SettingsException(given + " does not exist");
            }
            Path path = given.toAbsolutePath().normalize();
            Path base = paths.size() == 1 && Files.isDirectory(path) ? path : requireNonNull(path.getParent());
            try (Stream<Path> walk = Files.walk(path, FileVisitOption.FOLLOW_LINKS)) {
                for (Path file : walk.filter(Files::isRegularFile).toList()) {
                    String entry = base.relativize(file).toString();
                    if (!RepositoryLayout.isClutter(entry) && byName.put(entry, file) != null) {
                        throw new SettingsException("two of the files have the name " + Text.quote(entry));
                    }
                }
            } catch (UncheckedIOException e) {
                throw new IOException(Failures.describe(e), e);
            }
        }
        if (byName.isEmpty()) {
            throw new SettingsException("there is no file to push; names that start with a dot are left out");
        }
        return byName;
    }

    private static Path pack(Map<String, Path> files, Path archive) throws IOException {
        try (TarArchiveOutputStream tar =
                new TarArchiveOutputStream(new BufferedOutputStream(Files.newOutputStream(archive)), "UTF-8")) {
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
            for (Map.Entry<String, Path> file : files.entrySet()) {
                TarArchiveEntry entry = new TarArchiveEntry(file.getKey());
                entry.setSize(Files.size(file.getValue()));
                tar.putArchiveEntry(entry);
                Files.copy(file.getValue(), tar);
                tar.closeArchiveEntry();
            }
        }
        return archive;
    }
}
