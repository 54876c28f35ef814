package dev.glasshive.cli;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code glasshive completion}. */
@Command(
        name = "completion",
        description = "Prints a script for bash and zsh. Use it with: eval \"$(glasshive completion)\"")
final class CompletionCommand implements Runnable {
    @Spec
    private @Nullable CommandSpec command;

    @Override
    public void run() {
        CommandSpec root = requireNonNull(command).root();
        System.out.print(AutoComplete.bash(root.name(), root.commandLine()));
    }
}
