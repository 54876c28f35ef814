package dev.glasshive.cli.bench;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.request.Elements;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The models to call, how often each, and with what. */
final class RequestMix {
    /** The number of distinct bodies, since a server may merge or cache equal requests differently. */
    private static final int BODIES = 32;

    private static final long BODY_BYTES = 64 << 20;

    private final List<String> models = new ArrayList<>();
    private final List<List<Target.Body>> bodies = new ArrayList<>();
    private final double[] cumulative;

    /** If no model is named, those without usable metadata are left out, and reported to {@code progress}. */
    RequestMix(List<String> named, Plan plan, Target target, Consumer<String> progress, CountDownLatch stop)
            throws IOException {
        List<String> wanted = (named.isEmpty() ? target.readyModels() : named)
                .stream().distinct().toList();
        Map<List<Target.Input>, List<Target.Body>> byInputs = new HashMap<>();
        long lastProgressNanos = System.nanoTime();
        for (int i = 0; i < wanted.size() && stop.getCount() > 0; i++) {
            try {
                List<Target.Input> inputs = target.inputsOf(wanted.get(i));
                if (!byInputs.containsKey(inputs)) {
                    byInputs.put(inputs, bodiesFor(inputs, plan, target));
                }
                bodies.add(requireNonNull(byInputs.get(inputs)));
                models.add(wanted.get(i));
            } catch (IOException e) {
                if (!named.isEmpty()) {
                    throw e;
                }
                progress.accept(Text.printable("leaving out " + Text.quote(wanted.get(i)) + ": " + e.getMessage()));
            }
            if (System.nanoTime() - lastProgressNanos > TimeUnit.SECONDS.toNanos(1)) {
                lastProgressNanos = System.nanoTime();
                progress.accept(
                        "reading metadata: " + Units.count(i + 1) + " of " + Units.count(wanted.size(), "model"));
            }
        }
        if (models.isEmpty()) {
            throw new IOException("the server has no model that can be called");
        }
        for (String input : plan.shapes().keySet()) {
            if (byInputs.keySet().stream()
                    .flatMap(List::stream)
                    .noneMatch(known -> known.name().equals(input))) {
                throw new SettingsException("--shape: no model has the input " + Text.quote(input));
            }
        }
        cumulative = IntStream.rangeClosed(1, models.size())
                .mapToDouble(rank -> Math.pow(rank, -plan.zipf()))
                .toArray();
        Arrays.parallelPrefix(cumulative, Double::sum);
    }

    int modelCount() {
        return models.size();
    }

    CompletableFuture<Target.Result> sendOne(Target.Lane lane, Random random) {
        int found = Arrays.binarySearch(cumulative, random.nextDouble() * cumulative[cumulative.length - 1]);
        int index = found >= 0 ? found : -found - 1;
        List<Target.Body> choice = bodies.get(index);
        return lane.send(models.get(index), choice.get(random.nextInt(choice.size())));
    }

    private static List<Target.Body> bodiesFor(List<Target.Input> inputs, Plan plan, Target target) throws IOException {
        Random random = new Random(1);
        List<Target.Body> made = new ArrayList<>();
        for (long bytes = 0; made.size() < BODIES && bytes < BODY_BYTES; ) {
            List<Tensor> tensors = new ArrayList<>();
            for (Target.Input input : inputs) {
                tensors.add(SyntheticInputs.make(input, plan, random));
            }
            bytes += Elements.totalBytes(tensors);
            made.add(target.encode(tensors));
        }
        return made;
    }
}
