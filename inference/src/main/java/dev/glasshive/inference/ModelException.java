package dev.glasshive.inference;

/** A model could not be loaded or run. The message gives the cause in words fit for the caller. */
public final class ModelException extends Exception {
    private static final long serialVersionUID = 1;

    private final boolean invalidRequest;

    public ModelException(String message) {
        this(message, false);
    }

    public ModelException(String message, Throwable cause) {
        super(message, cause);
        this.invalidRequest = false;
    }

    private ModelException(String message, boolean invalidRequest) {
        super(message);
        this.invalidRequest = invalidRequest;
    }

    /** A run failed through the fault of its request, such as a missing column. The caller gets a 400. */
    public static ModelException invalidRequest(String message) {
        return new ModelException(message, true);
    }

    public boolean isInvalidRequest() {
        return invalidRequest;
    }
}
