package dev.glasshive.core.execution.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.config.ModelSettings.Batching;
import dev.glasshive.core.execution.ManualReplica;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.execution.crash.WorkerLoss.Involvement;
import dev.glasshive.core.execution.dispatch.Dispatcher;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.CallFixture;
import dev.glasshive.core.request.CallFixture.Caller;
import dev.glasshive.core.request.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Drives real calls, queues and a dispatcher through random schedules of everything that can happen to a request. */
class QueueScheduleTest {
    @Property(seed = "1", tries = 150)
    void everyCallEndsExactlyOnceAndEverySlotComesBack(@ForAll Random random) {
        Schedule schedule = new Schedule(random);
        for (int step = 0; step < 400; step++) {
            schedule.step();
        }
        schedule.finish();

        schedule.expected.forEach((caller, value) -> assertThat(caller.replies)
                .singleElement()
                .isIn(
                        value,
                        Outcome.REJECTED,
                        Outcome.CANCELLED,
                        Outcome.DEADLINE,
                        Outcome.WORKER_LOST,
                        Schedule.FAILURE));
        assertThat(schedule.fixture.calls.outstanding()).isZero();
        assertThat(schedule.fixture.calls.budget().used()).isZero();
        for (QueuedModel model : schedule.models) {
            assertThat(model.queues).allMatch(queue -> queue.depth() == 0 && !queue.isInUse());
            model.queue.retire();
            assertThat(model.replicas).allMatch(replica -> replica.releases == 1);
        }
        schedule.assertAllSlotsAreFree();
    }

    private static final class Schedule {
        /** Not RUNTIME_ERROR, which would hide a failed assertion that a run has turned into an internal error. */
        static final Outcome FAILURE = Outcome.INVALID;

        static final int WORKERS = 2;

        final CallFixture fixture = new CallFixture();
        final Map<Caller, Object> expected = new LinkedHashMap<>();
        final List<QueuedModel> models = new ArrayList<>();
        final Random random;
        final int slots;
        final Dispatcher dispatcher;

        Schedule(Random random) {
            this.random = random;
            slots = 1 + random.nextInt(2);
            dispatcher = new Dispatcher(WORKERS, slots, 2 * random.nextInt(2), fixture.timers);
            for (Batching batching : Batching.values()) {
                Duration delay = Duration.ofMillis(5L * random.nextInt(2));
                models.add(new QueuedModel(
                        fixture,
                        dispatcher,
                        batching.name(),
                        random.nextInt(WORKERS),
                        QueuedModel.settings(batching, delay, 8)));
            }
        }

        void step() {
            QueuedModel model = pick(models);
            int dice = random.nextInt(100);
            if (dice < 45 || expected.isEmpty()) {
                float x = random.nextInt(50);
                float bias = random.nextInt(20) == 0 ? 1 : 0;
                expected.put(model.send(x, bias), 2 * x + bias);
            } else if (dice < 80) {
                endARun();
            } else if (dice < 85) {
                List<Caller> open = expected.keySet().stream()
                        .filter(caller -> !caller.call.hasEnded())
                        .toList();
                if (!open.isEmpty()) {
                    pick(open).call.fail(Refusal.callerLeft());
                }
            } else if (dice < 93) {
                fixture.timers.advance(Duration.ofMillis(pick(List.of(1, 5, 100, 25_000))));
            } else if (dice < 95) {
                fixture.timers.advanceWithoutAlarms(Duration.ofSeconds(25));
            } else if (dice < 97) {
                model.lose(new WorkerLoss("died", pick(List.of(Involvement.values())), random.nextBoolean(), dice));
            } else if (dice < 98) {
                model.reload();
            } else {
                model.replica.refusesRuns = !model.replica.refusesRuns && random.nextBoolean();
            }
        }

        /** Ends every run and every delay, but lets no deadline pass: that would also end a call that is stuck. */
        void finish() {
            fixture.timers.advance(Duration.ofMillis(5));
            dispatcher.flush();
            while (!runs().isEmpty()) {
                runs().get(0).succeed();
            }
        }

        void assertAllSlotsAreFree() {
            fixture.timers.advance(Duration.ofMinutes(1));
            assertThat(fixture.timers.pendingAlarms()).isZero();
            for (int worker = 0; worker < WORKERS; worker++) {
                QueuedModel probe = new QueuedModel(
                        fixture, dispatcher, "probe", worker, QueuedModel.settings(Batching.OFF, Duration.ZERO, 8));
                for (int i = 0; i <= slots; i++) {
                    probe.send(i, 0);
                }
                assertThat(probe.replica.runs).hasSize(slots);
            }
        }

        private void endARun() {
            if (runs().isEmpty()) {
                return;
            }
            ManualReplica.HeldRun run = pick(runs());
            switch (random.nextInt(12)) {
                case 0 -> run.end().returned();
                case 1 -> run.end().failed(run.stopped ? Outcome.CANCELLED : FAILURE, "it failed");
                default -> run.succeed();
            }
        }

        private List<ManualReplica.HeldRun> runs() {
            return models.stream()
                    .flatMap(model -> model.replicas.stream())
                    .flatMap(replica -> replica.runs.stream())
                    .toList();
        }

        private <T> T pick(List<T> choices) {
            return choices.get(random.nextInt(choices.size()));
        }
    }
}
