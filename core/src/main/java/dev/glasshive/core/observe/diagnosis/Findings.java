package dev.glasshive.core.observe.diagnosis;

import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The incidents of a window, worst first, and the names that callers asked for in vain, the most requested first. */
public record Findings(List<Incident> incidents, List<UnknownName> unknownNames) {
    private static final int MAX_NAMES = 64;

    /**
     * The requests for a model or a version that does not exist.
     *
     * @param version empty unless the requests named one
     */
    public record UnknownName(String name, String version, long requests) {}

    /** Adds the findings of the other nodes. */
    public Findings plus(Collection<Findings> peers) {
        List<Findings> all = Stream.concat(Stream.of(this), peers.stream()).toList();
        Map<List<String>, UnknownName> names = new LinkedHashMap<>();
        all.forEach(node -> node.unknownNames.forEach(unknown -> names.merge(
                List.of(unknown.name, unknown.version),
                unknown,
                (one, other) -> new UnknownName(one.name, one.version, one.requests + other.requests))));
        return new Findings(
                Incident.merge(all.stream().map(Findings::incidents).toList()),
                names.values().stream()
                        .sorted(Comparator.comparingLong(UnknownName::requests).reversed())
                        .limit(MAX_NAMES)
                        .toList());
    }

    public List<Incident> ongoing() {
        return incidents.stream().filter(Incident::isOngoing).toList();
    }
}
