package dev.glasshive.scheduler.plugin;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;

/** A plugin's answer, with the reason that an operator is shown. */
public final class Status {
    private static final Status SUCCESS = new Status(Code.SUCCESS, "", Optional.empty());

    private final Code code;
    private final String reason;
    private final Optional<Duration> retryAfter;

    /** One for each way of making a status. Its lower-case name is the {@code status} label. */
    public enum Code {
        SUCCESS,
        WAIT,
        UNSCHEDULABLE,
        UNRESOLVABLE,
        ERROR
    }

    private Status(Code code, String reason, Optional<Duration> retryAfter) {
        this.code = code;
        this.reason = requireNonNull(reason);
        this.retryAfter = retryAfter;
    }

    /** The plugin has no objection, or has done its part. */
    public static Status success() {
        return SUCCESS;
    }

    /** Not now. The demand waits for an event, such as a freed replica or the plugin's {@code retry}. */
    public static Status waiting(String reason) {
        return new Status(Code.WAIT, reason, Optional.empty());
    }

    /** As {@link #waiting(String)}, where the passing of this much time is an event too. */
    public static Status waiting(String reason, Duration retryAfter) {
        return new Status(Code.WAIT, reason, Optional.of(retryAfter));
    }

    /** Not now, but evicting could help. */
    public static Status unschedulable(String reason) {
        return new Status(Code.UNSCHEDULABLE, reason, Optional.empty());
    }

    /** Neither waiting nor evicting would help. */
    public static Status unresolvable(String reason) {
        return new Status(Code.UNRESOLVABLE, reason, Optional.empty());
    }

    /** The plugin failed. The demand is attempted again after a pause, up to a limit. */
    public static Status error(String reason) {
        return new Status(Code.ERROR, reason, Optional.empty());
    }

    public Code code() {
        return code;
    }

    public boolean isSuccess() {
        return code == Code.SUCCESS;
    }

    /** Empty for a success. */
    public String reason() {
        return reason;
    }

    /** What {@link #waiting(String, Duration)} was given. */
    public Optional<Duration> retryAfter() {
        return retryAfter;
    }

    @Override
    public String toString() {
        return isSuccess() ? code.name() : code + ": " + reason;
    }
}
