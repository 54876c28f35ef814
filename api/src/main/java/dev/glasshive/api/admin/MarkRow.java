package dev.glasshive.api.admin;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.history.Mark;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A mark of a chart, as the trend and a model's report show it. */
record MarkRow(
        String time,
        @Nullable String until,
        String kind,
        @Nullable String model,
        String text) {
    /** Adds the incidents to the other marks. Of too many, the ongoing and the most harmful are kept. */
    static List<MarkRow> of(List<Mark> marks, List<Incident> worstFirst) {
        Stream<Mark> incidents = worstFirst.stream().limit(Mark.MAX_SHOWN).map(Incident::toMark);
        return Mark.newest(Stream.concat(marks.stream(), incidents)).stream()
                .map(mark -> new MarkRow(
                        mark.time().toString(),
                        mark.until() == null ? null : mark.until().toString(),
                        Text.lowerCase(mark.kind()),
                        mark.model(),
                        mark.text()))
                .toList();
    }
}
