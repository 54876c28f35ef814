package dev.glasshive.cli;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Values;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code glasshive export}. */
@Command(name = "export", description = "Prints a Grafana dashboard, or Prometheus alerting rules.")
final class ExportCommand implements Callable<Integer> {
    @Parameters(paramLabel = "dashboard|alerts", description = "What to print.")
    private String what = "";

    @Override
    public Integer call() throws IOException {
        switch (what) {
            case "dashboard" -> System.out.print(Dashboard.json());
            case "alerts" -> {
                try (InputStream rules = requireNonNull(ExportCommand.class.getResourceAsStream("alerts.yaml"))) {
                    rules.transferTo(System.out);
                }
            }
            default -> throw Values.expected("dashboard or alerts", what);
        }
        return CommandLine.ExitCode.OK;
    }
}
