package dev.glasshive.core.model.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.RunFolder;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.CallFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RegistrarTest {
    @TempDir
    Path folder;

    private SimulatedNode node;

    @BeforeEach
    void start() throws IOException {
        node = new SimulatedNode(folder, true);
        write("m/1", "1");
        write("other", "9");
        node.registrar.load("m");
        node.settle();
    }

    @Test
    void anUnloadThroughAnotherNodeHoldsForAVersionThatIsStillLoading() throws IOException {
        write("m/2", "2");
        CompletableFuture<?> update = node.follow("m");
        node.runUntil(() -> node.replicas.size() == 2);

        node.store.writeFromOtherNode("unloaded/m", "{}");
        node.store.catchUp();
        node.settle();

        assertThat(update).isCompleted();
        assertThat(node.catalog.entry("m").labels()).containsExactly("1", "2");
        assertThat(answer("m")).isEqualTo(Outcome.REJECTED);
        assertThat(node.replicas).isEmpty();
    }

    @Test
    void anUnloadOutlastsTheLossOfOneNodesFiles() throws IOException {
        node.registrar.unload("m");
        RunFolder.delete(folder.resolve("m"));
        node.follow("m");
        node.settle();
        assertThat(answer("m")).isEqualTo(Outcome.NOT_FOUND);

        write("m/1", "1");
        node.follow("m");
        node.settle();

        assertThat(answer("m")).isEqualTo(Outcome.REJECTED);
        assertThat(node.store.ownWrites).containsExactly("unloaded/m");
    }

    @Test
    void anotherNodesLoadCallDoesNotUndoALaterUnload() {
        node.registrar.refresh("m");
        node.store.writeFromOtherNode("unloaded/m", "{}");
        node.settle();

        assertThat(answer("m")).isEqualTo(Outcome.REJECTED);
    }

    @Test
    void aLoadCallClearsAMarkThatThisNodeHasNotSeenYet() {
        node.store.writeFromOtherNode("unloaded/m", "{}");
        node.registrar.load("m");
        node.settle();

        assertThat(answer("m")).isEqualTo(1f);
    }

    @Test
    void anotherNodesRegistrationIsReadOutsideTheLockAndStillCountsForTheNextChange() {
        node.store.writeFromOtherNode("model/team", "{\"path\":\"other\"}");
        node.steps.clear();
        CompletableFuture<?> unload = node.registrar.unload("team");

        node.steps.remove(0).run();
        assertThat(node.store.get("model/team")).isPresent();
        assertThat(node.catalog.has("team")).isFalse();
        node.settle();

        assertThat(unload).isCompleted();
        assertThat(answer("team")).isEqualTo(Outcome.REJECTED);
    }

    @Test
    void aModelThatAnotherNodeRegistersStaysColdIfThisNodeLacksItsFiles() {
        node.store.writeFromOtherNode("model/team", "{\"path\":\"absent\"}");
        node.settle();

        assertThat(node.catalog.find("team", "").status()).isEqualTo(ModelStatus.COLD);
    }

    @Test
    void anUnforeseenFaultFailsTheLoadAndLeavesNothingLoading() throws IOException {
        node.follow("other");
        node.settle();
        node.faulty = true;

        assertThat(answer("other")).isEqualTo(Outcome.LOAD_FAILED);
        assertThat(node.catalog.find("other", "").status().state()).isEqualTo(ModelState.LOAD_FAILED);
        assertThat(node.replicas).hasSize(1);
    }

    @Test
    void theThreadThatEndsALoadDoesNotDecodeTheRequestsThatWaited() throws IOException {
        node.follow("other");
        node.settle();
        List<CallFixture.Caller> callers =
                Stream.generate(() -> node.infer("other", "")).limit(3).toList();
        ModelVersion version = node.catalog.find("other", "");

        node.runUntil(() -> version.queue().isPresent());
        assertThat(version.queue().orElseThrow().isInUse()).isFalse();
        assertThat(node.replicas.get(1).occupant)
                .as("it cannot be evicted before they are in")
                .isNull();
        node.settle();

        assertThat(callers).allSatisfy(caller -> assertThat(caller.replies).containsExactly(9f));
    }

    private Object answer(String model) {
        CallFixture.Caller caller = node.infer(model, "");
        node.settle();
        return caller.replies.get(0);
    }

    private void write(String path, String number) throws IOException {
        Files.writeString(Files.createDirectories(folder.resolve(path)).resolve("model.onnx"), number);
    }
}
