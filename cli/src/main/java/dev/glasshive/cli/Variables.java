package dev.glasshive.cli;

import dev.glasshive.common.SettingsException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Picks the settings out of the archive. */
final class Variables {
    /** Matches the variables that Kubernetes sets for each Service, such as one named glasshive or glasshive-http. */
    private static final Pattern SERVICE_LINK =
            Pattern.compile(".*_(SERVICE_HOST|SERVICE_PORT(_\\w+)?|PORT_\\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)");

    private static final Pattern SERVICE_ADDRESS = Pattern.compile("(tcp|udp|sctp)://.*");

    private Variables() {}

    /** Returns our variables. {@code warnings} gets a warning for those that look like settings and are ignored. */
    static Map<String, String> own(Map<String, String> environment, Consumer<String> warnings) {
        List<String> known = Setting.all().stream().map(Setting::variable).toList();
        Map<String, String> own = new HashMap<>();
        List<String> injected = new ArrayList<>();
        new TreeMap<>(environment).forEach((name, value) -> {
            // Templates leave a variable empty to mean that it is not set.
            if (!name.startsWith(Setting.VARIABLE_PREFIX) || value.isBlank()) {
                return;
            }
            if (isInjected(name, value)) {
                injected.add(name);
            } else if (known.contains(name)) {
                own.put(name, value);
            } else {
                throw new SettingsException(
                        "unknown variable " + name + "; the variables are " + String.join(", ", known));
            }
        });
        ignore(injected, "Kubernetes sets these for a Service, and they are not settings", warnings);
        ignore(ofMlServer(environment), "of MLServer's settings, only the files are read", warnings);
        return own;
    }

    private static List<String> ofMlServer(Map<String, String> environment) {
        return environment.entrySet().stream()
                .filter(each -> each.getKey().startsWith("MLSERVER_") && !isInjected(each.getKey(), each.getValue()))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    private static boolean isInjected(String name, String value) {
        return SERVICE_LINK.matcher(name).matches()
                || (name.endsWith("_PORT") && SERVICE_ADDRESS.matcher(value).matches());
    }

    private static void ignore(List<String> names, String why, Consumer<String> warnings) {
        if (!names.isEmpty()) {
            warnings.accept("ignoring " + String.join(", ", names) + ": " + why);
        }
    }
}
