package dev.glasshive.cli;

import dev.glasshive.api.service.InferenceService;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;

/** The entry point. A user's mistake gives one line on standard error and exit status 2. */
@Command(
        name = "glasshive",
        description = "Serves XGBoost, LightGBM, ONNX and Python models over REST and gRPC, and measures every queue.",
        mixinStandardHelpOptions = true,
        scope = CommandLine.ScopeType.INHERIT,
        versionProvider = Main.Version.class)
public final class Main {
    private static final List<Class<?>> COMMANDS = List.of(
            ServeCommand.class,
            CheckCommand.class,
            DemoCommand.class,
            IncidentsCommand.class,
            TopCommand.class,
            ExplainCommand.class,
            StatusCommand.class,
            EventsCommand.class,
            ListCommand.class,
            PushCommand.class,
            VModelCommand.class,
            RolloutCommand.class,
            BenchCommand.class,
            ExportCommand.class,
            PrepareCommand.class,
            CompletionCommand.class,
            CommandLine.HelpCommand.class);

    private Main() {}

    public static void main(String[] arguments) {
        CommandLine command = commandsFor(arguments)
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

    /**
     * Builds only the command that is asked for, since building the others would delay a start by a fifth of a second.
     */
    private static CommandLine commandsFor(String[] arguments) {
        List<Class<?>> named = COMMANDS.stream()
                .filter(command -> command != CompletionCommand.class && command != CommandLine.HelpCommand.class)
                .filter(command -> arguments.length > 0
                        && command.getAnnotation(Command.class).name().equals(arguments[0]))
                .toList();
        CommandLine root = new CommandLine(new Main());
        (named.isEmpty() ? COMMANDS : named).forEach(command -> root.addSubcommand(new CommandLine(command)));
        return root;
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
