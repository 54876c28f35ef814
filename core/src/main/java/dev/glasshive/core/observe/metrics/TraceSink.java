package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.observe.history.CompletedRequest;
import org.jspecify.annotations.Nullable;

/** Takes the requests that are to be traced. Both methods run where a request ends, so they must be quick. */
public interface TraceSink {
    /**
     * Decides whether to trace the request, and notes that in its ids. A step that is slow or has failed decides for its
     * whole request.
     */
    void consider(@Nullable Attribution target, CompletedRequest request, RequestIds ids);

    /** Takes a caller's request that is {@linkplain RequestIds#isTraced traced}. */
    void add(CompletedRequest request, RequestIds ids);
}
