package dev.glasshive.api.admin;

import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.request.Refusal;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A report's query parameters. An invalid value throws a {@link Refusal} that names its parameter. */
record QueryParameters(Map<String, String> given) {
    private static final Duration DEFAULT_WINDOW = Duration.ofMinutes(5);

    QueryParameters(HttpExchange exchange, String... known) {
        this(exchange.query(List.of(known)));
    }

    Duration since() {
        return since(DEFAULT_WINDOW);
    }

    Duration since(Duration usual) {
        return get("since", text -> {
                    Duration window = Values.duration(text, HistoryBudget.LONGEST_WINDOW);
                    if (window.toSeconds() < 1) {
                        throw Values.expected("a duration from 1s to 7d", text);
                    }
                    return window;
                })
                .orElse(usual);
    }

    <E extends Enum<E>> Optional<E> choice(String name, E[] constants) {
        return get(
                name,
                text -> Stream.of(constants)
                        .filter(constant -> Text.lowerCase(constant).equals(text))
                        .findFirst()
                        .orElseThrow(() -> Values.expected(
                                "one of "
                                        + Stream.of(constants)
                                                .map(Text::lowerCase)
                                                .collect(Collectors.joining(", ")),
                                text)));
    }

    <T> Optional<T> get(String name, Function<String, T> reader) {
        try {
            return Optional.ofNullable(given.get(name)).map(reader);
        } catch (SettingsException e) {
            throw Refusal.invalid(name + ": " + e.getMessage());
        }
    }
}
