package dev.glasshive.core.tenant;

import dev.glasshive.common.Text;
import dev.glasshive.core.tenant.event.EventType;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.Map;

/** The frameworks' metric families. Frameworks compete for the series budget as models do. */
public final class FrameworkMetrics {
    private final EntityKind kind;
    private final Gauge subscribed;
    private final Gauge backlog;
    private final EnumCounter<CallType> calls;
    private final EnumCounter<EventType> events;

    public FrameworkMetrics(Registry registry) {
        kind = registry.kind("framework", "framework_id");
        calls = kind.enumCounter("glasshive_framework_calls_total", "Calls that were accepted.", "type", CallType.class)
                .ranking(EnumSet.allOf(CallType.class));
        events = kind.enumCounter("glasshive_framework_events_total", "Events that were sent.", "type", EventType.class)
                .ranking(EnumSet.complementOf(EnumSet.of(EventType.HEARTBEAT)));
        subscribed = kind.gauge("glasshive_framework_subscribed", "1 while the framework has a stream.");
        backlog = kind.gauge("glasshive_framework_event_backlog", "Events that wait to be sent.");
    }

    Meters open(Framework framework) {
        Scope scope = kind.open(framework.name(), framework.id());
        subscribed.watch(scope, () -> framework.isSubscribed() ? 1 : 0);
        backlog.watch(scope, () -> (double) framework.backlog());
        return new Meters(scope);
    }

    /** One framework's counters. They are exact even if the scrape has no series for this framework. */
    public final class Meters {
        private final Scope scope;

        private Meters(Scope scope) {
            this.scope = scope;
        }

        public Map<String, Long> calls() {
            return read(calls, CallType.values());
        }

        public Map<String, Long> events() {
            return read(events, EventType.values());
        }

        void called(CallType type) {
            calls.increment(scope, type);
        }

        void sent(EventType type) {
            events.increment(scope, type);
        }

        void close() {
            scope.close();
        }

        private <E extends Enum<E>> Map<String, Long> read(EnumCounter<E> counter, E[] types) {
            Map<String, Long> counts = new LinkedHashMap<>();
            for (E type : types) {
                counts.put(Text.lowerCase(type), counter.value(scope, type));
            }
            return counts;
        }
    }
}
