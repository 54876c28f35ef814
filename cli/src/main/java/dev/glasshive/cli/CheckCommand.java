package dev.glasshive.cli;

import static java.util.Objects.requireNonNull;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Json;
import dev.glasshive.common.RunFolder;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.repository.format.ModelFileType;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.server.RepositoryCheck;
import dev.glasshive.server.RepositoryCheck.Finding;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code glasshive check}. */
@Command(
        name = "check",
        description =
                "Loads each model as serve would, and says what is served, ignored or unsupported. Exits with 1 if a model is unsupported, or there is none.",
        footer = SettingFlags.FOOTER,
        sortOptions = false,
        abbreviateSynopsis = true,
        modelTransformer = SettingFlags.class)
final class CheckCommand implements Callable<Integer> {
    @Spec
    private @Nullable CommandSpec command;

    @Parameters(paramLabel = "DIR", description = RepositoryChoice.HELP + " It may be Triton's or MLServer's.")
    private String repository = ".";

    @Option(names = "--json", description = "Prints one JSON object; progress goes to standard error.")
    private boolean json;

    private enum Verdict {
        SERVED,
        SERVED_WITH_IGNORED_SETTINGS,
        UNSUPPORTED;

        static Verdict of(Finding finding) {
            if (finding.problem().isPresent()) {
                return UNSUPPORTED;
            }
            return finding.ignored().isEmpty() ? SERVED : SERVED_WITH_IGNORED_SETTINGS;
        }

        String words() {
            return Text.lowerCase(this).replace('_', ' ');
        }
    }

    @Override
    public Integer call() throws ModelException, IOException {
        // The log is silenced, since the report says all that it would.
        ((LoggerContext) LoggerFactory.getILoggerFactory())
                .getLogger("dev.glasshive")
                .setLevel(Level.OFF);
        List<String> notices = new ArrayList<>();
        List<Finding> findings = new ArrayList<>();
        Map<String, String> flags = SettingFlags.given(requireNonNull(command));
        try (RepositorySource files = RepositoryChoice.open(repository, flags, System.getenv(), notices::add)) {
            // A server would go on with what the bucket had earlier, but that is not what is to be checked.
            if (!files.fault().isEmpty()) {
                files.refresh();
            }
            ServerSettings given = SettingSources.resolve(files, flags, System.getenv(), notices::add);
            TempFolderChoice.apply(given, files, flags, System.getenv(), notices::add);
            try (SystemTimers timers = new SystemTimers();
                    RunFolder state = new RunFolder();
                    RepositoryCheck check = new RepositoryCheck(
                            given.forCheck(state.path().resolve("state")), files, Serving.runtimes(given), timers)) {
                findings.addAll(examine(check));
                notices.addAll(check.notices());
            }
        }
        if (findings.isEmpty()) {
            notices.add(repository + " holds no model: it has no " + ModelFileType.LAYOUTS);
        }
        if (json) {
            System.out.println(Json.text(out -> write(out, findings, notices)));
        } else {
            notices.forEach(notice -> System.out.println("note: " + Text.printable(notice)));
            System.out.println(Stream.of(Verdict.values())
                    .map(verdict -> findings.stream()
                                    .filter(finding -> Verdict.of(finding) == verdict)
                                    .count() + " " + verdict.words())
                    .collect(Collectors.joining(", ")));
        }
        return findings.isEmpty()
                        || findings.stream()
                                .anyMatch(finding -> finding.problem().isPresent())
                ? CommandLine.ExitCode.SOFTWARE
                : CommandLine.ExitCode.OK;
    }

    private List<Finding> examine(RepositoryCheck check) {
        List<Finding> findings = new ArrayList<>();
        List<String> models = check.models();
        List<Finding> unlisted = check.unlisted();
        int count = models.size() + unlisted.size();
        for (int i = 0; i < count; i++) {
            for (Finding finding :
                    i < models.size() ? check.examine(models.get(i)) : List.of(unlisted.get(i - models.size()))) {
                findings.add(finding);
                print("[" + (i + 1) + "/" + count + "] ", finding);
            }
        }
        return findings;
    }

    private void print(String progress, Finding finding) {
        (json ? System.err : System.out)
                .println(progress + Text.printable(finding.model() + " version " + finding.version()) + ": "
                        + Verdict.of(finding).words());
        if (!json) {
            Stream.of(
                            finding.runtime().map(name -> "runtime: " + name).stream()
                                    .toList(),
                            finding.problem().stream().toList(),
                            finding.ignored(),
                            finding.warnings())
                    .flatMap(List::stream)
                    .forEach(line -> System.out.println("    " + Text.printable(line)));
        }
    }

    private static void write(JsonGenerator json, List<Finding> findings, List<String> notices) throws IOException {
        json.writeArrayFieldStart("models");
        for (Finding finding : findings) {
            json.writeStartObject();
            json.writeStringField("name", finding.model());
            json.writeStringField("version", finding.version());
            json.writeStringField("status", Text.lowerCase(Verdict.of(finding)));
            json.writeStringField("runtime", finding.runtime().orElse(null));
            json.writeStringField("problem", finding.problem().orElse(null));
            Json.field(json, "ignored", Json.array(finding.ignored()));
            Json.field(json, "warnings", Json.array(finding.warnings()));
            json.writeEndObject();
        }
        json.writeEndArray();
        Json.field(json, "notices", Json.array(notices));
    }
}
