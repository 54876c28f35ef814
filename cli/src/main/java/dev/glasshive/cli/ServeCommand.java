package dev.glasshive.cli;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Signals;
import dev.glasshive.core.repository.format.ModelFileType;
import dev.glasshive.inference.ModelException;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code glasshive serve}. */
@Command(
        name = "serve",
        description = "Serves a model repository until SIGTERM or Ctrl-C.",
        footer = SettingFlags.FOOTER,
        sortOptions = false,
        abbreviateSynopsis = true,
        modelTransformer = SettingFlags.class)
final class ServeCommand implements Callable<Integer> {
    @Spec
    private @Nullable CommandSpec command;

    @Parameters(paramLabel = "DIR", description = RepositoryChoice.HELP + " It holds " + ModelFileType.LAYOUTS + ".")
    private String repository = ".";

    @Override
    public Integer call() throws ModelException, InterruptedException {
        CountDownLatch stop = Signals.stopRequested();
        try (Serving serving = Serving.start(repository, requireNonNull(command), System.getenv())) {
            serving.announce();
            stop.await();
            serving.drain();
        }
        return CommandLine.ExitCode.OK;
    }
}
