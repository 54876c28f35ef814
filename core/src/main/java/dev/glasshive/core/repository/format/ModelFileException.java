package dev.glasshive.core.repository.format;

/** A file that a model's settings name is missing, or may not be used. The settings themselves may be right. */
final class ModelFileException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    ModelFileException(String message) {
        super(message);
    }

    ModelFileException(String message, Throwable cause) {
        super(message, cause);
    }
}
