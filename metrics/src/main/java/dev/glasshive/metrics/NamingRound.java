package dev.glasshive.metrics;

import dev.glasshive.metrics.LabelSet.State;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** One round of deciding who is named, among all kinds that share a budget. It runs under the budget's lock. */
final class NamingRound {
    /** A scraper that is one interval late has still seen a promoted series at 0. */
    private static final int ANNOUNCED_INTERVALS = 2;

    /** Who goes before whom, whatever their scores. */
    private enum Tier {
        NAMED_PIN,
        PIN,
        /** Incumbents that have been used, and challengers whose traffic is beyond doubt. */
        CONTENDER,
        /** Used, but too little to displace anyone who was. */
        HOPEFUL,
        NEVER_USED
    }

    private record Candidate(Ledger ledger, LabelSet set, Tier tier, double score) {
        int samples() {
            return ledger.schema.samplesOf(set.key);
        }
    }

    private final Budget budget;
    private final long now;
    private final long intervalNanos;
    private final List<Candidate> candidates = new ArrayList<>();

    private NamingRound(Budget budget, long now, long intervalNanos) {
        this.budget = budget;
        this.now = now;
        this.intervalNanos = intervalNanos;
    }

    static void make(Budget budget, long now, long sinceLastNanos, long intervalNanos) {
        NamingRound decision = new NamingRound(budget, now, intervalNanos);
        for (Ledger ledger : budget.ledgers) {
            decision.rank(
                    ledger,
                    new LabelSetRanking(
                            ledger.schema.rankingSignals(), (double) sinceLastNanos / (double) intervalNanos));
        }
        List<Candidate> chosen = decision.chooseAndDemote();
        // Before their time is up, so that they go on from their values and do not fall to 0.
        chosen.stream()
                .filter(each -> each.set().state == State.LINGERING)
                .forEach(each -> each.ledger().startCounting(each.set()));
        for (Ledger ledger : budget.ledgers) {
            ledger.forEach(set -> ledger.endLingeringIfDue(set, now));
        }
        decision.promote(chosen);
    }

    private void rank(Ledger ledger, LabelSetRanking ranking) {
        List<Runnable> scorings = new ArrayList<>();
        double[] recorded = ledger.layout.newRow();
        for (LabelSet set : ledger) {
            boolean passedOver = set.state == State.FOLDED && set.pins == 0 && set.isUntouched();
            if (passedOver || set.members == 0 || !ledger.schema.canName(set.key)) {
                continue;
            }
            Arrays.fill(recorded, 0);
            set.mergeInto(recorded, 0, recorded.length);
            if (set.state == State.ANNOUNCED && now - set.sinceNanos >= ANNOUNCED_INTERVALS * intervalNanos) {
                ledger.startCounting(set);
            }
            if (set.state == State.COUNTING) {
                set.noteActivity(recorded, ledger.layout, now);
            }
            boolean used = ledger.layout.hasCounts(recorded);
            double[] amounts = ranking.weigh(set, recorded);
            scorings.add(() -> candidates.add(score(ledger, set, used, ranking, amounts)));
        }
        scorings.forEach(Runnable::run);
    }

    private static Candidate score(
            Ledger ledger, LabelSet set, boolean used, LabelSetRanking ranking, double[] amounts) {
        boolean named = set.state.isNamed();
        if (set.pins > 0) {
            return new Candidate(ledger, set, named ? Tier.NAMED_PIN : Tier.PIN, 0);
        }
        if (!used) {
            return new Candidate(ledger, set, Tier.NEVER_USED, named ? 1 : 0);
        }
        double score = named ? ranking.defence(amounts) : ranking.claim(amounts);
        return named || score > 0
                ? new Candidate(ledger, set, Tier.CONTENDER, score)
                : new Candidate(ledger, set, Tier.HOPEFUL, ranking.likely(amounts));
    }

    /** The best candidates that fit, in order. */
    private List<Candidate> chooseAndDemote() {
        candidates.sort((a, b) -> a.tier() == b.tier()
                ? Double.compare(b.score(), a.score())
                : a.tier().compareTo(b.tier()));
        List<Candidate> chosen = new ArrayList<>();
        long free = budget.room().incumbents();
        for (Candidate candidate : candidates) {
            if (candidate.samples() <= free) {
                free -= candidate.samples();
                chosen.add(candidate);
            } else if (candidate.set().state.isNamed()) {
                candidate.ledger().demote(candidate.set(), now);
            }
        }
        return chosen;
    }

    private void promote(List<Candidate> chosen) {
        BudgetAllocation room = budget.room();
        // Some of the reserve stays for whoever turns hot next, or a wave of promotions would block them for a linger.
        long ceiling = room.labelSets() - (room.labelSets() - Math.max(room.incumbents(), budget.shownSamples)) / 4;
        boolean first = true;
        for (Candidate candidate : chosen) {
            if (candidate.set().state != State.FOLDED) {
                continue;
            }
            long limit = switch (candidate.tier()) {
                case NAMED_PIN, PIN -> room.labelSets();
                case CONTENDER -> first ? room.labelSets() : ceiling;
                case HOPEFUL, NEVER_USED -> room.incumbents();
            };
            if (budget.shownSamples + candidate.samples() <= limit) {
                candidate.ledger().announce(candidate.set(), now);
                first = false;
            }
        }
    }
}
