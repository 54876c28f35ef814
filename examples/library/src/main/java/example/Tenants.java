package example;

import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Registry;

/** Counts for a thousand tenants, and shows that a snapshot keeps to its budget and loses no call. */
public final class Tenants {
    private Tenants() {}

    public static void main(String[] arguments) {
        try (Registry registry = Registry.builder().budget(100).build()) {
            EntityKind tenants = registry.kind("tenant");
            Counter calls = tenants.counter("app_calls_total", "Calls by a tenant.");
            for (int i = 0; i < 1000; i++) {
                calls.increment(tenants.open("tenant-" + i));
            }
            var series = registry.snapshot().stream()
                    .filter(family -> family.name().equals("app_calls_total"))
                    .flatMap(family -> family.series().stream())
                    .toList();
            long total = (long) series.stream().mapToDouble(one -> one.value()).sum();
            System.out.println(total + " calls in " + series.size() + " series");
        }
    }
}
