package dev.glasshive.server.batching;

import dev.glasshive.server.workers.ModelCopy;

/** A queue's standing with one worker that holds its model. */
final class Seat {
    final BatchQueue queue;
    final ModelCopy copy;
    final FairShare<Seat> lane;
    final FairShare.Account<Seat> account = new FairShare.Account<>(this);

    Seat(BatchQueue queue, ModelCopy copy) {
        this.queue = queue;
        this.copy = copy;
        this.lane = queue.dispatcher.laneOf(copy.worker());
    }
}
