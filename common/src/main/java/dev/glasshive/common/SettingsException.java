package dev.glasshive.common;

/** A setting cannot be used. The message is one line that names it, and is all that the user needs to see. */
public final class SettingsException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public SettingsException(String message) {
        super(message);
    }

    public SettingsException(String message, Throwable cause) {
        super(message, cause);
    }
}
