package dev.glasshive.cluster.reporting;

import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.IncidentRecord;
import dev.glasshive.cluster.wire.MarkRecord;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Findings;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.history.Mark;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Converts a node's incidents and marks to and from the messages between nodes. An incident whose cause came with a later release
 * is skipped.
 *
 * @param now the current time on this node
 */
record FindingsCodec(Instant now) {
    void encode(Findings findings, Answer.Builder answer) {
        findings.incidents().forEach(incident -> answer.addIncidents(encode(incident)));
        findings.unknownNames()
                .forEach(unknown -> answer.addUnknownNamesBuilder()
                        .setName(unknown.name())
                        .setVersion(unknown.version())
                        .setRequests(unknown.requests()));
    }

    Findings decode(Answer answer) {
        return new Findings(
                answer.getIncidentsList().stream()
                        .flatMap(message -> decode(message).stream())
                        .toList(),
                answer.getUnknownNamesList().stream()
                        .map(unknown -> new Findings.UnknownName(
                                unknown.getName(), unknown.getVersion(), unknown.getRequests()))
                        .toList());
    }

    MarkRecord encode(Mark mark) {
        MarkRecord.Builder message = MarkRecord.newBuilder()
                .setAgeMillis(ageOf(mark.time()))
                .setKind(mark.kind().name())
                .setText(mark.text());
        Optional.ofNullable(mark.model()).ifPresent(message::setModel);
        return message.build();
    }

    List<Mark> decodeMarks(Answer answer) {
        return answer.getMarksList().stream()
                .flatMap(message -> Envelope.byName(Mark.Kind.class, message.getKind()).stream()
                        .map(kind -> new Mark(
                                now.minusMillis(message.getAgeMillis()),
                                null,
                                kind,
                                message.hasModel() ? message.getModel() : null,
                                message.getText())))
                .toList();
    }

    private IncidentRecord encode(Incident incident) {
        Cause cause = incident.cause();
        IncidentRecord.Builder message = IncidentRecord.newBuilder()
                .setKey(incident.key())
                .setCause(cause.kind().name())
                .setSummary(cause.summary())
                .setEvidence(cause.evidence())
                .setAdvice(cause.advice())
                .addAllModels(cause.models())
                .setStartAgeMillis(ageOf(incident.since()))
                .setAffectedRequests(incident.affectedRequests())
                .addAllVictims(incident.victims())
                .setVictimCount(incident.victimCount());
        Optional.ofNullable(incident.model()).ifPresent(message::setModel);
        Optional.ofNullable(cause.version()).ifPresent(message::setVersion);
        Optional.ofNullable(incident.until()).map(this::ageOf).ifPresent(message::setEndAgeMillis);
        return message.build();
    }

    private Optional<Incident> decode(IncidentRecord message) {
        return Envelope.byName(Cause.Kind.class, message.getCause())
                .map(kind -> new Incident(
                        message.getKey(),
                        message.hasModel() ? message.getModel() : null,
                        new Cause(
                                kind,
                                1,
                                message.getSummary(),
                                message.getEvidence(),
                                message.getAdvice(),
                                message.getModelsList(),
                                message.hasVersion() ? message.getVersion() : null),
                        now.minusMillis(message.getStartAgeMillis()),
                        message.hasEndAgeMillis() ? now.minusMillis(message.getEndAgeMillis()) : null,
                        message.getAffectedRequests(),
                        message.getVictimsList(),
                        message.getVictimCount()));
    }

    private long ageOf(Instant time) {
        return Duration.between(time, now).toMillis();
    }
}
