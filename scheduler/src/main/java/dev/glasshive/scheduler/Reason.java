package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Status;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Why one plugin did not let a demand through.
 *
 * @param host empty if it is not about one
 */
public record Reason(String plugin, String host, Status status) {
    /** The first few, each said once however many hosts it holds for. */
    public static String summarise(List<Reason> reasons) {
        return reasons.stream()
                .map(reason -> reason.status.reason() + " (" + reason.plugin + ")")
                .distinct()
                .limit(4)
                .collect(Collectors.joining("; "));
    }
}
