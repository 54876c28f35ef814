package dev.glasshive.onnx;

import ai.onnxruntime.OrtException;
import dev.glasshive.inference.ModelException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Says what the operator can do about a failure, where a model needs something that the machine lacks. */
final class RuntimeFailures {
    private static final Pattern UNKNOWN_OPERATOR =
            Pattern.compile("is not a registered function/op|No Op registered for");
    private static final Pattern MISSING_LOCALE = Pattern.compile("locale with name: ?([\\w.@-]+)");

    private static final Pattern NO_MEMORY = Pattern.compile("bad_alloc|Failed to allocate memory");

    private RuntimeFailures() {}

    /** A failed allocation gets an {@link OutOfMemoryError} as its cause, by which the host knows it. */
    static ModelException failure(OrtException cause) {
        String message = explain(cause);
        return new ModelException(message, NO_MEMORY.matcher(message).find() ? new OutOfMemoryError(message) : cause);
    }

    private static String explain(OrtException failure) {
        String message = NativeBinding.describe(failure);
        Matcher locale = MISSING_LOCALE.matcher(message);
        if (locale.find()) {
            String name = locale.group(1);
            return "the model's text operators need the locale " + name + ", which this machine lacks. Install it and"
                    + " restart the server: on Debian or Ubuntu with `apt-get install locales && localedef -i "
                    + name.replaceFirst("[.@].*", "") + " -f UTF-8 " + name
                    + "`, on RHEL or Fedora with `dnf install glibc-langpack-" + name.replaceFirst("_.*", "") + "`";
        }
        return UNKNOWN_OPERATOR.matcher(message).find()
                ? message + "; if that is a custom operator, list its library in --custom-ops"
                : message;
    }
}
