package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.builtin.BuiltInPlugins;
import dev.glasshive.scheduler.plugin.Plugin;
import dev.glasshive.scheduler.plugin.ScorePlugin;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The plugins of one scheduler, in the order in which they run: the user's, and then those that are built in. */
public final class Profile {
    /** The built-in plugin that chooses what to evict. */
    public static final String PREEMPTION = BuiltInPlugins.LRU_PREEMPTION;

    private static final Pattern NAME = Pattern.compile("[a-z][a-z0-9_]{0,63}");

    final List<Plugin> added;
    final List<Plugin> plugins;

    private final IdentityHashMap<Plugin, String> names = new IdentityHashMap<>();
    private final Map<String, Integer> weights;

    /** One plugin at one extension point. */
    record Member<P>(P plugin, String name, int weight) {}

    /**
     * A score plugin has the weight 1 unless it is given another.
     *
     * @throws IllegalArgumentException with a message for the operator, if a plugin or a weight is invalid
     */
    public Profile(List<Plugin> added, Map<String, Integer> weights) {
        this.added = List.copyOf(added);
        this.weights = Map.copyOf(weights);
        this.plugins =
                Stream.concat(added.stream(), BuiltInPlugins.create().stream()).toList();
        plugins.forEach(this::register);
        List<String> scorers =
                members(ScorePlugin.class).stream().map(Member::name).toList();
        for (String name : weights.keySet()) {
            if (!scorers.contains(name)) {
                throw new IllegalArgumentException(
                        "'" + name + "' has a weight, but is no score plugin; those are " + String.join(", ", scorers));
            }
        }
    }

    <P extends Plugin> List<Member<P>> members(Class<P> type) {
        return plugins.stream()
                .filter(type::isInstance)
                .map(plugin -> {
                    String name = requireNonNull(names.get(plugin));
                    return new Member<>(type.cast(plugin), name, weights.getOrDefault(name, 1));
                })
                .toList();
    }

    private void register(Plugin plugin) {
        String name = String.valueOf(plugin.name());
        String subject = "the plugin " + plugin.getClass().getName();
        if (!NAME.matcher(name).matches()) {
            throw new IllegalArgumentException(
                    subject + " needs a name of lower-case letters, digits and _, not '" + name + "'");
        }
        if (names.containsValue(name) || name.equals(Attempt.LOAD)) {
            throw new IllegalArgumentException("two plugins are named '" + name + "'");
        }
        if (Stream.of(ExtensionPoint.values()).noneMatch(point -> point.type.isInstance(plugin))) {
            throw new IllegalArgumentException(subject + " implements no extension point");
        }
        names.put(plugin, name);
    }
}
