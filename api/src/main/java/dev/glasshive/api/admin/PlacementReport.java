package dev.glasshive.api.admin;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.glasshive.common.Text;
import dev.glasshive.scheduler.Ticket;
import java.util.List;

/** A replica that waits for a place or was last refused one, with every scheduler plugin's objection to it. */
record PlacementReport(String need, long bytes, String queue, List<Objection> reasons) {
    record Objection(
            String plugin,
            @JsonInclude(JsonInclude.Include.NON_EMPTY) String host,
            String status,
            String reason) {}

    static PlacementReport of(Ticket ticket) {
        return new PlacementReport(
                Text.lowerCase(ticket.need()),
                ticket.bytes(),
                ticket.part().map(Text::lowerCase).orElse(ticket.isRefused() ? "refused" : "binding"),
                ticket.reasons().stream()
                        .map(reason -> new Objection(
                                reason.plugin(),
                                reason.host(),
                                Text.lowerCase(reason.status().code()),
                                reason.status().reason()))
                        .toList());
    }
}
