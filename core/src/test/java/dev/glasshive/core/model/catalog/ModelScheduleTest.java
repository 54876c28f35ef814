package dev.glasshive.core.model.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.RunFolder;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.model.lifecycle.VersionSnapshot;
import dev.glasshive.core.model.lifecycle.VersionSnapshot.Role;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.CallFixture;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** Drives one model through random schedules, and checks its invariants after every step. */
class ModelScheduleTest {
    private static final String MARK = "unloaded/m";
    private static final int VERSIONS = 4;

    @Property(tries = 300, seed = "1", shrinking = ShrinkingMode.OFF)
    void theInvariantsHoldAtEveryStep(@ForAll long seed) throws IOException {
        Path folder = Files.createTempDirectory("schedule");
        try {
            new Schedule(new Random(seed), folder).run();
        } finally {
            RunFolder.delete(folder);
        }
    }

    private static final class Schedule {
        private final Random random;
        private final Path folder;
        private final boolean inCluster;
        private final boolean textLabels;
        private final SimulatedNode node;
        private final List<CompletableFuture<?>> calls = new ArrayList<>();
        private final Map<CallFixture.Caller, Integer> requests = new HashMap<>();
        private final Set<ModelVersion> everSeen = new HashSet<>();
        private int writes;
        private int markCalls;

        Schedule(Random random, Path folder) throws IOException {
            this.random = random;
            this.folder = folder;
            inCluster = random.nextBoolean();
            textLabels = random.nextBoolean();
            node = new SimulatedNode(folder, inCluster);
            node.locator = this::locate;
            Files.writeString(folder.resolve("keeps-the-folder-mounted.onnx"), "0");
            writeVersion(2, true);
        }

        void run() throws IOException {
            for (int i = 0; i < 150; i++) {
                if (!node.steps.isEmpty() && random.nextInt(3) > 0) {
                    node.steps.remove(random.nextInt(node.steps.size())).run();
                } else {
                    act();
                }
                checkAlways();
            }
            node.settle();
            checkAtRest();

            RunFolder.delete(folder.resolve("m"));
            writeVersion(1, true);
            writeVersion(3, true);
            node.elsewhere.clear();
            node.locator = version -> Optional.empty();
            CompletableFuture<?> mended = node.registrar.load("m");
            markCalls++;
            node.settle();
            assertThat(mended).isCompleted();
            assertThat(node.catalog.entry("m").labels()).containsExactly(label(1), label(3));
            assertThat(node.catalog.find("m", "").status()).isEqualTo(ModelStatus.LOADED);
            checkAlways();
            checkAtRest();
        }

        private void act() throws IOException {
            int number = 1 + random.nextInt(VERSIONS);
            Optional<ModelVersion> version = node.catalog.lookUp(new VersionKey("m", label(number)));
            switch (random.nextInt(16)) {
                case 0, 1, 2 -> requests.put(node.infer("m", label(number)), number);
                case 3 -> version.ifPresent(known -> calls.add(known.load(random.nextBoolean())));
                case 4, 5 -> {
                    markCalls++;
                    calls.add(random.nextInt(3) > 0 ? node.registrar.load("m") : node.registrar.unload("m"));
                }
                case 6, 7 -> writeVersion(number, random.nextInt(5) > 0);
                case 8 -> RunFolder.delete(folder.resolve(random.nextInt(4) == 0 ? "m" : "m/" + label(number)));
                case 9, 10 -> calls.add(node.follow("m"));
                case 11 -> node.fixture.timers.advance(Duration.ofSeconds(random.nextBoolean() ? 3 : 301));
                case 12, 13 -> evictOrCrash();
                case 14 ->
                    version.map(known -> known.snapshot().loaded())
                            .ifPresent(loaded ->
                                    version.get().apply(new VersionEvent.Quarantined(loaded.stamp(), "it crashes")));
                default -> actOnOtherNode(number, version);
            }
        }

        private void evictOrCrash() {
            List<SimulatedNode.FileReplica> settled = node.replicas.stream()
                    .filter(replica -> replica.occupant != null)
                    .toList();
            if (!settled.isEmpty()) {
                SimulatedNode.FileReplica victim = settled.get(random.nextInt(settled.size()));
                if (random.nextBoolean()) {
                    victim.occupant.evict(Optional.empty(), "");
                } else {
                    victim.crash();
                }
            }
        }

        private void actOnOtherNode(int number, Optional<ModelVersion> version) {
            switch (inCluster ? random.nextInt(4) : -1) {
                case 0 -> node.store.writeFromOtherNode(MARK, random.nextBoolean() ? "{}" : null);
                case 1 -> calls.add(node.registrar.refresh("m"));
                case 2 -> {
                    node.elsewhere.put(
                            new VersionKey("m", label(number)),
                            random.nextBoolean() ? ModelStatus.LOADED : ModelStatus.COLD);
                    version.ifPresent(known -> known.apply(new VersionEvent.Recheck()));
                }
                case 3 ->
                    version.ifPresent(known -> known.apply(new VersionEvent.FailedElsewhere(
                            new ModelStatus(ModelState.LOAD_FAILED, "it failed there"))));
                default -> node.fixture.timers.advance(Duration.ofMillis(1));
            }
        }

        private Optional<Signature> locate(ModelVersion version) {
            int answer = random.nextInt(5);
            if (answer == 0) {
                throw new Refusal(Outcome.LOAD_FAILED, "it failed there");
            } else if (answer == 1) {
                node.elsewhere.put(version.key(), ModelStatus.LOADED);
                return Optional.of(new Signature(List.of(), List.of()));
            }
            return Optional.empty();
        }

        /** The file holds its version's number. Each write has another length, so that its stamp differs. */
        private void writeVersion(int number, boolean sound) throws IOException {
            Path version = Files.createDirectories(folder.resolve("m/" + label(number)));
            Files.writeString(version.resolve("model.onnx"), (sound ? number : "junk") + " ".repeat(++writes));
            if (textLabels) {
                Files.writeString(
                        version.resolve("model-settings.json"),
                        "{\"name\":\"m\",\"parameters\":{\"version\":\"" + label(number) + "\"}}");
            }
            String settings = !sound && random.nextBoolean() ? "typo: 1" : "pinned: " + (random.nextInt(3) == 0);
            Files.writeString((textLabels ? version : version.getParent()).resolve("model.yaml"), settings);
        }

        private String label(int number) {
            return textLabels ? "v1." + number : Integer.toString(number);
        }

        private void checkAlways() {
            requests.forEach((caller, number) -> {
                assertThat(caller.replies).hasSizeLessThan(2);
                assertThat(caller.replies)
                        .as("only the version that was asked for answers")
                        .allMatch(reply -> reply instanceof Outcome
                                ? reply != Outcome.RUNTIME_ERROR
                                : reply.equals((float) number));
            });
            if (inCluster) {
                assertThat(node.store.ownWrites)
                        .as("only calls change what is wanted")
                        .hasSizeLessThanOrEqualTo(markCalls);
            }
            ModelEntry entry = node.catalog.models.get("m");
            List<ModelVersion> published = entry == null ? List.of() : entry.versions();
            everSeen.addAll(published);
            for (ModelVersion version : everSeen) {
                assertThat(version.source().versionName())
                        .isEqualTo(version.key().version());
                if (!published.contains(version)) {
                    assertThat(version.snapshot().role()).isEqualTo(Role.CLOSED);
                    assertThat(version.snapshot().held()).isEmpty();
                }
            }
            if (entry != null) {
                checkModel(entry);
            }
        }

        private void checkModel(ModelEntry entry) {
            boolean marked = node.store.get(MARK).isPresent();
            assertThat(entry.snapshot().unloaded()).isEqualTo(marked);
            assertThat(entry.labels()).doesNotHaveDuplicates().isSorted();
            assertThat(entry.versions())
                    .filteredOn(version -> version.snapshot().role() == Role.DEFAULT)
                    .containsExactly(entry.defaultVersion());
            for (VersionSnapshot version : entry.snapshot().versions()) {
                ModelState state = version.status().state();
                assertThat(state == ModelState.UNLOADED).isEqualTo(marked);
                assertThat(state == ModelState.LOADED).isEqualTo(version.loaded() != null);
                assertThat(marked && version.held().isPresent()).isFalse();
            }
        }

        private void checkAtRest() {
            assertThat(calls).allMatch(CompletableFuture::isDone);
            assertThat(requests.keySet()).allMatch(caller -> caller.replies.size() == 1);
            assertThat(node.fixture.calls.outstanding()).isZero();
            List<VersionSnapshot> versions = node.catalog.entries().stream()
                    .flatMap(entry -> entry.snapshot().versions().stream())
                    .toList();
            assertThat(versions)
                    .allMatch(version -> version.isPublished() && !version.isUpdating())
                    .noneMatch(version -> version.status().state() == ModelState.LOADING);
            long loaded = versions.stream()
                    .filter(version -> version.loaded() != null)
                    .count();
            assertThat(node.replicas)
                    .as("no replica is leaked")
                    .hasSize((int) loaded)
                    .allMatch(replica -> replica.occupant != null);
            assertThat(node.fixture.metric("glasshive_models_loaded")).isEqualTo(loaded);
            node.catalog.forEach(version -> assertThat(
                            version.snapshot().isPinned() && version.status().state() == ModelState.COLD)
                    .as("a pinned version loads unasked")
                    .isFalse());
        }
    }
}
