package dev.glasshive.core.model.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.scheduler.FairTurns;
import dev.glasshive.testing.Await;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class FileInspectorTest {
    private final ManualTimers timers = new ManualTimers();
    private final FileInspector inspector = new FileInspector(timers);
    private final CompletableFuture<String> fileSystem = new CompletableFuture<>();
    private final AtomicInteger reads = new AtomicInteger();

    @AfterEach
    void close() {
        fileSystem.complete("late");
        inspector.close();
    }

    @Test
    void hungInspectionsHoldUpNoOther() {
        hang("a");
        hang("b");
        CompletableFuture<String> sound = inspector.inspect(Path.of("c"), () -> "read");

        timers.advance(FileInspector.SLOW);

        assertThat(sound.join()).isEqualTo("read");
    }

    @Test
    void aHungInspectionFailsAndIsNotRepeatedUntilItsThreadIsBack() {
        CompletableFuture<String> hung = hang("a");

        timers.advance(FileInspector.TIMEOUT);

        assertThatThrownBy(hung::join).hasMessageContaining("could not be read within 5 minutes");
        assertThat(inspector.inspect(Path.of("a"), () -> "read")).isCompletedExceptionally();
        fileSystem.complete("late");
        Await.value(
                () -> inspector
                        .inspect(Path.of("a"), () -> "read")
                        .exceptionally(failure -> "refused")
                        .join(),
                "read");
        assertThat(timers.pendingAlarms()).isZero();
    }

    private CompletableFuture<String> hang(String file) {
        int before = reads.get();
        CompletableFuture<String> result = inspector.inspect(Path.of(file), () -> {
            reads.incrementAndGet();
            return fileSystem.join();
        });
        Await.value(reads::get, before + 1);
        return result;
    }

    @Test
    void anInspectionDoesNotWaitBehindThoseOfAnotherFlow() {
        CompletableFuture<Boolean> first = new CompletableFuture<>();
        CompletableFuture<Boolean> second = new CompletableFuture<>();
        FairTurns.Flow storm = new FairTurns.Flow("a", 4);
        AtomicInteger done = new AtomicInteger();
        try (FileInspector own = new FileInspector(new ManualTimers())) {
            own.inspect(Path.of("first"), storm, first::join);
            own.inspect(Path.of("second"), storm, second::join);
            IntStream.range(0, 100).forEach(i -> own.inspect(Path.of("m" + i), storm, done::incrementAndGet));
            CompletableFuture<Integer> doneBefore =
                    own.inspect(Path.of("other"), new FairTurns.Flow("b", 4), done::get);

            first.complete(true);

            assertThat(doneBefore.join()).isLessThanOrEqualTo(1);
            second.complete(true);
        }
    }
}
