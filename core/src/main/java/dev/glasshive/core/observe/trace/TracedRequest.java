package dev.glasshive.core.observe.trace;

import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.Timeline;
import java.util.ArrayList;
import java.util.List;

/**
 * What the spans of a request or a step need. It keeps no tensor alive while it waits for the exporter.
 *
 * @param title empty unless it is a step
 */
record TracedRequest(
        String title,
        CompletedRequest.Target target,
        Outcome outcome,
        String error,
        Timeline timeline,
        List<TracedRequest> steps) {
    static TracedRequest of(String title, CompletedRequest request) {
        List<TracedRequest> steps = new ArrayList<>(0);
        request.forEachStep((name, step) -> steps.add(of(name, step)));
        return new TracedRequest(
                title, request.target(), request.outcome(), request.error(), request.timeline(), steps);
    }
}
