package dev.glasshive.core.observe.incident;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.diagnosis.Subject;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.UnknownNames;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Makes an incident of each name that callers keep asking for in vain. It is used by one thread. */
final class UnknownNameIncidents {
    /** No chance is involved here, so fewer requests suffice than for other incidents. */
    private static final int MIN_REQUESTS = 10;

    private static final int SILENT_SECONDS = 30;
    private static final int MAX_INCIDENTS = 10;

    private final UnknownNames names;
    private final DiagnosisService diagnoses;
    private final Map<String, UnknownNames.Entry> open = new LinkedHashMap<>();

    /** The entries as they were when their incidents ended, so that no request counts in two incidents. */
    private final Map<String, UnknownNames.Entry> counted = new HashMap<>();

    UnknownNameIncidents(UnknownNames names, DiagnosisService diagnoses) {
        this.names = names;
        this.diagnoses = diagnoses;
    }

    /** Adds the incidents that go on, and those that have ended since the last call, to the lists. */
    void update(int now, List<Incident> ongoing, List<Incident> ended) {
        Map<String, UnknownNames.Entry> all = new LinkedHashMap<>();
        names.since(Integer.MIN_VALUE).forEach(entry -> all.put(keyOf(entry), entry));
        counted.entrySet()
                .removeIf(old -> !all.containsKey(old.getKey())
                        || all.get(old.getKey()).firstSecond() != old.getValue().firstSecond());
        all.forEach((key, entry) -> {
            UnknownNames.Entry old = counted.get(key);
            UnknownNames.Entry known = open.get(key);
            long requests = entry.requests() - (old == null ? 0 : old.requests());
            if (known != null
                    || (requests >= MIN_REQUESTS
                            && open.size() < MAX_INCIDENTS
                            && now - entry.lastSecond() < SILENT_SECONDS)) {
                int since =
                        known != null ? known.firstSecond() : old == null ? entry.firstSecond() : entry.lastSecond();
                open.put(
                        key,
                        new UnknownNames.Entry(
                                entry.name(), entry.version(), requests, since, entry.lastSecond(), entry.caller()));
            }
        });
        open.entrySet().removeIf(each -> {
            UnknownNames.Entry entry = each.getValue();
            if (now - entry.lastSecond() < SILENT_SECONDS) {
                ongoing.add(toIncident(entry));
                return false;
            }
            ended.add(toIncident(entry).endedAt(diagnoses.timeOf(entry.lastSecond() + 1)));
            Optional.ofNullable(all.get(each.getKey())).ifPresent(whole -> counted.put(each.getKey(), whole));
            return true;
        });
    }

    private Incident toIncident(UnknownNames.Entry entry) {
        Optional<Subject> model = diagnoses
                .lookUp(HistoryKey.ofModel(entry.name()))
                .filter(found -> !entry.version().isEmpty());
        String asked = (entry.version().isEmpty() ? "" : "version " + Text.quote(entry.version()) + " of ")
                + Text.quote(entry.name());
        Cause cause = new Cause(
                Cause.Kind.UNKNOWN_MODEL,
                1,
                "Callers ask for " + asked + ", which does not exist.",
                Units.count(entry.requests(), "request") + " found no such "
                        + (model.isPresent() ? "version." : "model.")
                        + (entry.caller().isEmpty()
                                ? ""
                                : " The last came from the caller " + Text.quote(entry.caller()) + ".")
                        + model.map(found -> " The model has "
                                        + Text.quoteAll(found.versions().stream()
                                                .map(version -> version.source().versionName())
                                                .toList())
                                        + ".")
                                .orElse(""),
                "Correct the name in the caller, or add the model. --access-log shows who asks.",
                List.of(),
                Text.emptyToNull(entry.version()));
        return new Incident(
                keyOf(entry),
                entry.name(),
                cause,
                diagnoses.timeOf(entry.firstSecond()),
                null,
                entry.requests(),
                List.of(),
                0);
    }

    private static String keyOf(UnknownNames.Entry entry) {
        return "unknown:" + entry.name() + "/" + entry.version();
    }
}
