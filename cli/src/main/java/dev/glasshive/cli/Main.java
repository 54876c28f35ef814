package dev.glasshive.cli;

import dev.glasshive.inference.ModelException;
import dev.glasshive.server.service.InferenceService;
import dev.glasshive.server.settings.SettingsException;
import dev.glasshive.server.support.Text;
import java.io.IOException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;

/** The entry point. A mistake of the user's is one line on standard error and exit status 2. */
@Command(
        name = "glasshive",
        description = "Serves ONNX models over REST and gRPC, and measures every queue.",
        subcommands = {
            ServeCommand.class,
            CheckCommand.class,
            DemoCommand.class,
            TopCommand.class,
            ExplainCommand.class,
            StatusCommand.class,
            EventsCommand.class,
            VModelCommand.class,
            BenchCommand.class,
            ExportCommand.class,
            CompletionCommand.class,
            CommandLine.HelpCommand.class
        },
        mixinStandardHelpOptions = true,
        scope = CommandLine.ScopeType.INHERIT,
        versionProvider = Main.Version.class)
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        CommandLine command = new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((failure, given) -> refuse(failure))
                .setExecutionExceptionHandler((failure, subcommand, given) -> report(failure));
        if (arguments.length == 0) {
            command.usage(System.err);
        }
        int status = arguments.length == 0 ? CommandLine.ExitCode.USAGE : command.execute(arguments);
        System.out.flush();
        // ONNX Runtime's shutdown hook would free its environment under a run that every caller has given up on.
        Runtime.getRuntime().halt(status);
    }

    private static int refuse(ParameterException failure) {
        String command = failure.getCommandLine().getCommandSpec().qualifiedName();
        return exit(CommandLine.ExitCode.USAGE, failure.getMessage() + "; see `" + command + " --help`");
    }

    private static int report(Exception failure) throws Exception {
        if (failure instanceof SettingsException) {
            return exit(CommandLine.ExitCode.USAGE, String.valueOf(failure.getMessage()));
        }
        if (failure instanceof ModelException || failure instanceof IOException) {
            return exit(CommandLine.ExitCode.SOFTWARE, String.valueOf(failure.getMessage()));
        }
        throw failure;
    }

    private static int exit(int status, String message) {
        System.err.println("glasshive: " + Text.printable(message));
        return status;
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"glasshive " + InferenceService.serverVersion()};
        }
    }
}
