package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Status;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Why one plugin did not let a demand through.
 *
 * @param host the host's id; empty if the reason concerns no single host
 */
public record Reason(String plugin, String host, Status status) {
    /** Joins the first four distinct reasons. A reason that several hosts share appears once. */
    public static String summarise(List<Reason> reasons) {
        return reasons.stream()
                .map(reason -> reason.status.reason() + " (" + reason.plugin + ")")
                .distinct()
                .limit(4)
                .collect(Collectors.joining("; "));
    }
}
