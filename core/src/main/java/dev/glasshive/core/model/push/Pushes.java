package dev.glasshive.core.model.push;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Failures;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.config.ResidencySettings;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.NameRules;
import dev.glasshive.core.request.Refusal;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes pushes into the repository. A server that may not write has none of this. No public method blocks. */
public final class Pushes implements AutoCloseable {
    /** In the place of a version, this asks for the one after the highest. */
    public static final String NEXT = "next";

    private static final Logger LOG = LoggerFactory.getLogger(Pushes.class);
    private static final int MAX_AT_ONCE = 4;
    private static final int MAX_NAME_BYTES = 255;

    /** Its backlog is limited by the callers, which stop reading a body while its parts wait. */
    final ExecutorService threads = Threads.pool("push", MAX_AT_ONCE);

    final long maxBytes;
    private final Catalog catalog;
    private final VModelReferences references;
    private final Repository repository;
    private final Registrar registrar;
    private final TrialLoad trial;
    private final ModelDefaults defaults;

    @GuardedBy("this")
    private final List<VersionKey> underWay = new ArrayList<>();

    /**
     * What the head of a push says.
     *
     * @param file the name of the file that the body is; empty for a tar archive
     * @param hasToken whether the caller has shown the admin token
     */
    public record Request(String name, String version, Optional<String> file, boolean hasToken) {
        Request withVersion(long number) {
            return new Request(name, Long.toString(number), file, hasToken);
        }
    }

    /** {@code warning} says why a version that is stored is not served yet. */
    public record Receipt(
            String name,
            String version,
            String runtime,
            long bytes,
            @JsonInclude(JsonInclude.Include.NON_EMPTY) String warning) {}

    public Pushes(
            ResidencySettings settings,
            Catalog catalog,
            VModelReferences references,
            Repository repository,
            Registrar registrar,
            TrialLoad trial) {
        this.maxBytes = settings.maxPushBytes().orElseThrow();
        this.defaults = settings.modelDefaults();
        this.catalog = catalog;
        this.references = references;
        this.repository = repository;
        this.registrar = registrar;
        this.trial = trial;
        threads.execute(repository.source()::removeUnfinished);
    }

    /** Returns the request with its version spelt as a plain number, or throws the refusal that is plain without the body. */
    public synchronized Request check(Request given, long announcedBytes) {
        String name = NameRules.checkCallable(given.name, "model");
        checkFileName(name, "model's name");
        given.file.ifPresent(file -> checkFileName(file, "file's name"));
        Path folder = Path.of(name);
        if (RepositoryLayout.isSetAside(folder)
                || Repository.SERVER_SETTINGS.contains(name)
                || RepositoryLayout.isSettings(folder, other -> false)
                || !RepositoryLayout.stem(folder).equals(name)) {
            throw Refusal.invalid("in a repository the name " + Text.quote(name)
                    + " means something else than a model's folder; choose another");
        }
        checkSize(announcedBytes);
        if (repository.linkOf(name).isPresent()) {
            throw Refusal.conflict(
                    "model " + Text.quote(name) + " was registered by a call, and has the files of its path");
        }
        if (given.version.equals(NEXT)) {
            return given;
        }
        Request request = given.withVersion(Repository.parseVersion(given.version)
                .orElseThrow(() -> Refusal.invalid(
                        "the version must be a number or " + NEXT + ", not " + Text.quote(given.version))));
        if (underWay.contains(keyOf(request)) || catalog.lookUp(keyOf(request)).isPresent()) {
            throw exists(request);
        }
        return request;
    }

    /** As {@link #check}. The caller must finish or abort the upload. */
    public synchronized Upload begin(Request given, long announcedBytes) {
        Request request = check(given, announcedBytes);
        if (underWay.size() == MAX_AT_ONCE) {
            throw Refusal.rejected(MAX_AT_ONCE + " pushes are under way, which is the most; try again later");
        }
        underWay.add(keyOf(request));
        return new Upload(this, request);
    }

    @Override
    public void close() {
        threads.shutdown();
    }

    synchronized void ended(Request request) {
        underWay.remove(keyOf(request));
    }

    void checkSize(long bytes) {
        if (bytes > maxBytes) {
            throw tooLarge();
        }
    }

    Refusal tooLarge() {
        return Refusal.tooLarge("the push is larger than --max-push-size (" + Values.formatSize(maxBytes) + ")");
    }

    static Refusal unreadable(Exception failure) {
        return Refusal.rejected("the repository cannot be read: "
                + (failure instanceof IOException ? Failures.describe(failure) : failure.getMessage()));
    }

    static Refusal cannotStage(IOException failure) {
        return Refusal.rejected(
                "the push cannot be kept in the temporary folder (--tmp-dir): " + Failures.describe(failure));
    }

    /** This blocks. */
    CompletableFuture<Receipt> accept(Request request, StagedVersion staged, BooleanSupplier isAborted) {
        ModelSource source = read(request, staged);
        return trial.run(source)
                .thenComposeAsync(
                        runtime -> {
                            if (isAborted.getAsBoolean()) {
                                throw Refusal.callerLeft();
                            }
                            store(request, staged);
                            LOG.info("{} has been pushed", source.title());
                            return registrar
                                    .refreshEverywhere(request.name)
                                    .handle((done, failure) -> new Receipt(
                                            request.name,
                                            request.version,
                                            runtime,
                                            staged.bytes(),
                                            warningFor(request, failure)));
                        },
                        threads);
    }

    private ModelSource read(Request request, StagedVersion staged) {
        try {

            List<ModelSource> present = repository.read(repository.findListed(request.name));
            if (present.stream()
                    .anyMatch(version -> Repository.parseVersion(version.versionName())
                            .equals(Repository.parseVersion(request.version)))) {
                throw exists(request);
            }
            staged.shareWith(repository.source());
            ModelSource source = staged.read(defaults);
            if (!request.hasToken && (staged.hasCode() || source.isPython())) {
                throw Refusal.forbidden(
                        "Python files are code, so pushing them needs a server with --admin-token-file, even on loopback");
            }
            checkFitsBeside(present, staged, source);
            return source;
        } catch (IOException | SettingsException e) {
            throw unreadable(e);
        }
    }

    /** A scan would pass over the new version, or drop the present ones for it. */
    private void checkFitsBeside(List<ModelSource> present, StagedVersion staged, ModelSource source)
            throws IOException {
        String model = "model " + Text.quote(source.name());
        if (references.isTaken(source.name())) {
            throw Refusal.conflict("a vmodel has the name " + Text.quote(source.name()));
        }
        boolean isDeclared =
                repository.findListed(source.name()).entries().stream().anyMatch(RepositoryLayout::isDeclaration);
        if (!present.isEmpty() && isDeclared != staged.isDeclared()) {
            throw Refusal.conflict(
                    isDeclared
                            ? model + " is in MLServer's layout, so a new version needs a model-settings.json too"
                            : model + " is not in MLServer's layout, so push without the model-settings.json");
        }
        if (!isDeclared
                && source.problem() == null
                && present.stream()
                        .anyMatch(version -> version.problem() == null && version.isPython() != source.isPython())) {
            throw Refusal.conflict(
                    model + " cannot have both Python versions and others; push this one under another name,"
                            + " and switch with a vmodel");
        }
    }

    private void store(Request request, StagedVersion staged) {
        try {
            staged.addTo(repository.source());
        } catch (FileAlreadyExistsException e) {
            throw exists(request);
        } catch (IOException e) {
            throw Refusal.rejected("the version has loaded, but cannot be stored: " + Failures.describe(e));
        }
    }

    private String warningFor(Request request, @Nullable Throwable failure) {
        if (failure != null) {
            return Refusal.of(failure).getMessage();
        }
        return catalog.lookUp(keyOf(request)).isPresent() ? "" : "the model's settings do not choose this version";
    }

    /**
     * Asks the store what the model has now, and gives a push of the {@link #NEXT} version its number. That passes over
     * folders that are no version, such as a broken one. This blocks.
     */
    Request numbered(Request request) throws IOException {
        RepositorySource source = repository.source();
        Path home = source.root().resolve(request.name);
        source.refresh(request.name, false);
        if (source.isFile(home)) {
            throw Refusal.conflict("the repository has a file named " + Text.quote(request.name));
        }
        if (!request.version.equals(NEXT)) {
            return request;
        }
        Stream<String> folders =
                source.isFolder(home) ? source.list(home).stream().map(RepositoryLayout::fileName) : Stream.empty();
        Stream<String> versions =
                repository.read(repository.findListed(request.name)).stream().map(ModelSource::versionName);
        long number = Stream.concat(folders, versions)
                        .flatMapToLong(label -> Repository.parseVersion(label).stream())
                        .max()
                        .orElse(0)
                + 1;
        while (source.isListed(home.resolve(Long.toString(number))) || !claim(request, request.withVersion(number))) {
            number++;
        }
        return request.withVersion(number);
    }

    private synchronized boolean claim(Request unnumbered, Request request) {
        return !underWay.contains(keyOf(request)) && underWay.remove(keyOf(unnumbered)) && underWay.add(keyOf(request));
    }

    private static void checkFileName(String name, String role) {
        boolean isPlain = name.matches("(?s)[^./][^/]*")
                && Text.printable(name).equals(name)
                && name.getBytes(UTF_8).length <= MAX_NAME_BYTES;
        try {
            if (isPlain && Path.of(name).getNameCount() == 1) {
                return;
            }
        } catch (InvalidPathException e) {
            // The message below covers it.
        }
        throw Refusal.invalid(Text.quote(name) + " cannot be a " + role + ", which has at most " + MAX_NAME_BYTES
                + " bytes of printable characters, no slash, and no dot at its start");
    }

    private static VersionKey keyOf(Request request) {
        return new VersionKey(request.name, request.version);
    }

    private static Refusal exists(Request request) {
        return Refusal.conflict("model " + Text.quote(request.name) + " version " + request.version
                + " exists, or is being pushed. A version is never replaced, so choose another");
    }
}
