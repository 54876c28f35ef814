package dev.glasshive.api.admin;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.ALWAYS;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Findings;
import dev.glasshive.core.observe.diagnosis.Incident;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The incidents of a window, the ongoing and most harmful first, and the names that callers asked for in vain. */
record IncidentReport(String since, List<Row> incidents, List<UnknownModel> unknownModels) {
    record Row(
            @JsonInclude(ALWAYS) @Nullable String model,
            @JsonInclude(ALWAYS) @Nullable String version,
            Cause.Kind cause,
            String summary,
            String since,
            @JsonInclude(ALWAYS) @Nullable String until,
            boolean ongoing,
            long affectedRequests,
            List<String> victims,
            int victimCount,
            String evidence,
            String advice) {}

    record UnknownModel(
            String name, @JsonInclude(ALWAYS) @Nullable String version, long requests) {}

    static IncidentReport of(Findings findings, Duration window) {
        return new IncidentReport(
                Values.formatDuration(window),
                rows(findings.incidents()),
                findings.unknownNames().stream()
                        .map(unknown -> new UnknownModel(
                                unknown.name(), Text.emptyToNull(unknown.version()), unknown.requests()))
                        .toList());
    }

    static List<Row> rows(List<Incident> incidents) {
        return incidents.stream()
                .map(incident -> new Row(
                        incident.model(),
                        incident.cause().version(),
                        incident.cause().kind(),
                        incident.cause().summary(),
                        format(incident.since()),
                        incident.until() == null ? null : format(incident.until()),
                        incident.isOngoing(),
                        incident.affectedRequests(),
                        incident.victims(),
                        incident.victimCount(),
                        incident.cause().evidence(),
                        incident.cause().advice()))
                .toList();
    }

    private static String format(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
