package dev.glasshive.core.execution.crash;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Secrets;
import dev.glasshive.core.request.RequestForm;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** The hashes of the inputs that have crashed a worker with one model file. Thread-safe. */
public final class BlamedPayloads {
    public static final int TO_QUARANTINE = 3;
    public static final Duration WINDOW = Duration.ofMinutes(5);

    /** Beyond this many hashes, the oldest is forgotten. */
    private static final int MAX_HASHES = 256;

    // These are lists because nearly all stay empty, and an empty set takes three times the memory.
    @GuardedBy("this")
    private final List<String> hashes = new ArrayList<>();

    @GuardedBy("this")
    private final List<Long> recent = new ArrayList<>();

    @GuardedBy("this")
    private final List<String> killedOnce = new ArrayList<>();

    /** Whether any input is blamed. Until one is, requests are not hashed. */
    private volatile boolean any;

    public boolean contains(InferenceRequest request, RequestForm form) {
        if (!any) {
            return false;
        }
        String hash = hashOf(request, form);
        synchronized (this) {
            return hashes.contains(hash);
        }
    }

    /** Blames an input. Returns true if that makes {@link #TO_QUARANTINE} within the window, which then starts anew. */
    public boolean add(InferenceRequest request, RequestForm form, long now) {
        String hash = hashOf(request, form);
        synchronized (this) {
            if (!learn(hash)) {
                return false;
            }
            recent.removeIf(then -> now - then > WINDOW.toNanos());
            recent.add(now);
            boolean enough = recent.size() >= TO_QUARANTINE;
            if (enough) {
                recent.clear();
            }
            return enough;
        }
    }

    /**
     * Refuses the input with this hash from now on, as when another node has blamed it. Returns false if it is known.
     */
    public synchronized boolean learn(String hash) {
        any = true;
        return remember(hash, hashes);
    }

    /**
     * Records an input that only kills, and no crash, speak against. Returns true the first time, when it should not be
     * blamed, because a person may have killed the workers.
     */
    public boolean recordFirstKill(InferenceRequest request, RequestForm form) {
        String hash = hashOf(request, form);
        synchronized (this) {
            return remember(hash, killedOnce);
        }
    }

    /** Returns whether the hash is new. */
    private static boolean remember(String hash, List<String> known) {
        if (known.contains(hash)) {
            return false;
        }
        if (known.size() == MAX_HASHES) {
            known.remove(0);
        }
        return known.add(hash);
    }

    /** The form of a fixed signature adds nothing, so those hashes equal the ones that nodes of earlier releases send. */
    public static String hashOf(InferenceRequest request, RequestForm form) {
        MessageDigest digest = Secrets.sha256();
        digest.update(form.digest().getBytes(UTF_8));
        for (Tensor input : request.inputs()) {
            digest.update((input + " " + input.byteSize()).getBytes(UTF_8));
            digest.update(input.data());
        }
        return HexFormat.of().formatHex(digest.digest());
    }
}
