package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import java.util.AbstractQueue;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Any blocking queue, measured. The items stay as they are, so its order and its limits hold; arrivals are kept aside. */
final class MeteredQueue<E> extends AbstractQueue<E> implements BlockingQueue<E> {
    private final BlockingQueue<E> queue;
    private final QueueMeter meter;
    private final Scope scope;

    /** For each item, when it arrived: more than once if the same object is queued again. Guarded by its own lock. */
    private final IdentityHashMap<Object, Deque<Long>> arrivals = new IdentityHashMap<>();

    private interface Insertion<X extends Exception> {
        boolean run() throws X;
    }

    MeteredQueue(BlockingQueue<E> queue, QueueMeter meter, Scope scope) {
        this.queue = queue;
        this.meter = meter;
        this.scope = scope;
        queue.forEach(this::stamp);
        meter.watch(scope, queue::size, this::oldestArrival);
    }

    @Override
    public boolean offer(E item) {
        return insert(item, () -> queue.offer(item));
    }

    @Override
    public boolean offer(E item, long timeout, TimeUnit unit) throws InterruptedException {
        return insert(item, () -> queue.offer(item, timeout, unit));
    }

    @Override
    public void put(E item) throws InterruptedException {
        insert(item, () -> {
            queue.put(item);
            return true;
        });
    }

    @Override
    public @Nullable E poll() {
        return departed(queue.poll());
    }

    @Override
    public @Nullable E poll(long timeout, TimeUnit unit) throws InterruptedException {
        return departed(queue.poll(timeout, unit));
    }

    @Override
    public E take() throws InterruptedException {
        return requireNonNull(departed(queue.take()));
    }

    @Override
    public boolean remove(@Nullable Object item) {
        // The queue removes the first equal item, which need not be this object.
        for (E queued : queue) {
            if (queued.equals(item) && queue.remove(queued)) {
                departed(queued);
                return true;
            }
        }
        return false;
    }

    @Override
    public void clear() {
        // Polling would not do, since a queue of delayed items gives out only those that are due.
        removeIf(item -> true);
    }

    @Override
    public int drainTo(Collection<? super E> target) {
        return drainTo(target, Integer.MAX_VALUE);
    }

    @Override
    public int drainTo(Collection<? super E> target, int most) {
        if (requireNonNull(target) == this) {
            throw new IllegalArgumentException("a queue cannot be drained into itself");
        }
        List<E> drained = new ArrayList<>();
        queue.drainTo(drained, most);
        drained.forEach(this::departed);
        target.addAll(drained);
        return drained.size();
    }

    @Override
    public Iterator<E> iterator() {
        Iterator<E> items = queue.iterator();
        return new Iterator<>() {
            private @Nullable E last;

            @Override
            public boolean hasNext() {
                return items.hasNext();
            }

            @Override
            public E next() {
                E item = items.next();
                last = item;
                return item;
            }

            @Override
            public void remove() {
                items.remove();
                departed(last);
            }
        };
    }

    @Override
    public @Nullable E peek() {
        return queue.peek();
    }

    @Override
    public int size() {
        return queue.size();
    }

    @Override
    public int remainingCapacity() {
        return queue.remainingCapacity();
    }

    /** Records the arrival before inserting, because another thread may take the item before the insertion returns. */
    private <X extends Exception> boolean insert(E item, Insertion<X> insertion) throws X {
        meter.arrived(scope, queue.size());
        stamp(item);
        boolean inserted = false;
        try {
            inserted = insertion.run();
            return inserted;
        } finally {
            if (!inserted) {
                unstamp(item, Deque::pollLast);
            }
        }
    }

    private @Nullable E departed(@Nullable E item) {
        Long arrival = item == null ? null : unstamp(item, Deque::pollFirst);
        if (arrival != null) {
            meter.left(scope, meter.now() - arrival);
        }
        return item;
    }

    private void stamp(E item) {
        long now = meter.now();
        synchronized (arrivals) {
            arrivals.computeIfAbsent(item, unused -> new ArrayDeque<>(1)).addLast(now);
        }
    }

    private @Nullable Long unstamp(E item, Function<Deque<Long>, Long> which) {
        synchronized (arrivals) {
            Deque<Long> times = arrivals.get(item);
            if (times != null && times.size() == 1) {
                arrivals.remove(item);
            }
            return times == null ? null : which.apply(times);
        }
    }

    private OptionalLong oldestArrival() {
        synchronized (arrivals) {
            return QueueMeter.earliest(arrivals.values().stream().mapToLong(Deque::getFirst));
        }
    }
}
