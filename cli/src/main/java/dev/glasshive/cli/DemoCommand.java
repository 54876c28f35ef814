package dev.glasshive.cli;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Signals;
import dev.glasshive.common.Threads;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.net.http.HttpClient;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code glasshive demo}. */
@Command(
        name = "demo",
        description = "Serves the bundled models and sends them traffic, until SIGTERM or Ctrl-C.",
        sortOptions = false,
        abbreviateSynopsis = true,
        modelTransformer = SettingFlags.class)
final class DemoCommand implements Callable<Integer> {
    private static final int MAX_MODELS = 10_000;

    @Spec
    private @Nullable CommandSpec command;

    @Option(
            names = "--models",
            paramLabel = "N",
            description = "How many; past 3 they are copies, and from 100 on, three are in trouble. Default: 3")
    private int models = DemoRepository.TRAINED.size();

    @CommandLine.Mixin
    private CallerKey key = new CallerKey();

    @Override
    public Integer call() throws IOException, ModelException, InterruptedException {
        if (models < 1 || models > MAX_MODELS) {
            throw new SettingsException(
                    "--models: expected a whole number from 1 to " + MAX_MODELS + ", found " + models);
        }
        Optional<String> authorization = key.authorization();
        TempFolderChoice.apply(SettingFlags.given(requireNonNull(command)), System.getenv());
        CountDownLatch stop = Signals.stopRequested();
        try (DemoRepository repository = DemoRepository.create(models);
                Serving serving = Serving.start(
                        repository.folder().toString(), requireNonNull(command), environment(repository))) {
            if (serving.restUrl().startsWith("https")) {
                throw new SettingsException(
                        "the demo sends its own requests without TLS; --tls-cert is for `glasshive serve`");
            }
            if (serving.settings().access().callersFile().isPresent() && authorization.isEmpty()) {
                throw new SettingsException(
                        "with --callers, the demo needs --key-file: the key of a caller, for its own requests");
            }
            HttpClient client = HttpClient.newBuilder()
                    .version(HttpClient.Version.HTTP_1_1)
                    .proxy(HttpClient.Builder.NO_PROXY)
                    .executor(Threads.pool("demo", 1))
                    .build();
            new DemoFramework(client, serving.opsUrl(), serving.adminToken()).register(repository.teams());
            serving.announce();
            DemoRepository.Model first = repository.copies().get(0);
            System.out.print(String.join(
                    "\n",
                    "",
                    "The demo is sending its own requests. Send one too:",
                    "  curl " + serving.restUrl() + first.path()
                            + (authorization.isPresent() ? " -H 'Authorization: Bearer KEY'" : "") + " -d '"
                            + first.requests().get(0) + "'",
                    models < DemoRepository.LEAST_FOR_TROUBLE
                            ? "See where a model's time goes (with --models 5000, some are in trouble):"
                            : "One model is slow, one fails and one thrashes. Give it 20 seconds, and find them on the page, or with:",
                    "  glasshive top --url " + serving.opsUrl() + "    # also --by errors, --by cold",
                    "  glasshive explain " + first.name() + " --url " + serving.opsUrl(),
                    "Ctrl-C stops it.\n"));
            new DemoTraffic(client, serving.restUrl(), authorization, repository).sendUntil(stop);
            serving.drain();
        }
        return CommandLine.ExitCode.OK;
    }

    /** Unless {@code --state} is given, the state goes in the demo's temporary folder. */
    private static Map<String, String> environment(DemoRepository repository) {
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.put("XDG_STATE_HOME", repository.root().toAbsolutePath().toString());
        return environment;
    }
}
