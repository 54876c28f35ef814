package dev.glasshive.cli;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Light traffic to the demo's own server. A few models get most of it, as in a real installation. */
final class DemoTraffic {
    private static final int BURST = 6;
    private static final int MOST_UNDER_WAY = 64;
    private static final long TICK_MILLIS = 10;
    private static final int TICKS_IN_A_SECOND = 100;
    private static final int TICKS_IN_A_FIFTH = TICKS_IN_A_SECOND / 5;
    private static final int WARM_UP_SECONDS = 2;

    private final HttpClient client;
    private final Semaphore permits = new Semaphore(MOST_UNDER_WAY);
    private final Random random = new Random();
    private final String url;
    private final Optional<String> authorization;
    private final DemoRepository repository;
    private long sent;

    DemoTraffic(HttpClient client, String url, Optional<String> authorization, DemoRepository repository) {
        this.authorization = authorization;
        this.client = client;
        this.url = url;
        this.repository = repository;
    }

    void sendUntil(CountDownLatch stop) throws InterruptedException {
        List<DemoRepository.Model> copies = repository.copies();
        long tick = 0;
        do {
            // Traffic starts with one request at a time, since a model that is called before the JVMs are warm keeps a
            // poor p99.
            long second = tick / TICKS_IN_A_SECOND;
            if (second >= WARM_UP_SECONDS) {
                sendMany(second, (int) (tick % TICKS_IN_A_SECOND));
            } else if (permits.availablePermits() == MOST_UNDER_WAY) {
                send(copies.get(random.nextInt(Math.min(DemoRepository.TRAINED.size(), copies.size()))));
            }
            tick++;
        } while (!stop.await(TICK_MILLIS, TimeUnit.MILLISECONDS));
    }

    private void sendMany(long second, int tick) {
        DemoRepository.Model model =
                repository.copies().get(popular(repository.copies().size()));
        // Now and then a burst is sent, so that queues and batches have something to show.
        Collections.nCopies(tick == TICKS_IN_A_SECOND / 2 ? BURST : 1, model).forEach(this::send);
        if (tick % TICKS_IN_A_FIFTH == 0) {
            repository.regularCallers(second, tick / TICKS_IN_A_FIFTH).forEach(this::send);
        }
    }

    private int popular(int among) {
        return (int) Math.pow(among + 1.0, random.nextDouble()) - 1;
    }

    /** Nobody reads the result: the server counts failures, and the demo has nothing to add. */
    private void send(DemoRepository.Model model) {
        if (permits.tryAcquire()) {
            String body = "{\"id\":\"demo-" + ++sent + "\","
                    + model.requests()
                            .get(random.nextInt(model.requests().size()))
                            .substring(1);
            HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + model.path()))
                    .POST(HttpRequest.BodyPublishers.ofString(body));
            authorization.ifPresent(value -> request.header("Authorization", value));
            client.sendAsync(request.build(), HttpResponse.BodyHandlers.discarding())
                    .whenComplete((reply, failure) -> permits.release());
        }
    }
}
