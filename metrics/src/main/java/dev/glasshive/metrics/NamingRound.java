package dev.glasshive.metrics;

import dev.glasshive.metrics.LabelSet.State;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * One round of deciding which label sets are named, among all kinds that share a budget. It runs under the budget's
 * lock.
 */
final class NamingRound {
    /** A promoted series shows 0 for this many intervals, so that even a scraper that is one late sees the 0. */
    private static final int ANNOUNCED_INTERVALS = 2;

    /** A label set in an earlier tier is named before one in a later tier, whatever their scores. */
    private enum Tier {
        ALWAYS_NAMED,
        ALWAYS_NAMED_WAITING,
        /** Sets that are past one of their kind's {@link Thresholds}, as far as half of the room holds them. */
        PAST_THRESHOLD,
        /** Named sets that have been used, and unnamed ones whose traffic is more than noise. */
        CONTENDER,
        /** Unnamed sets that have been used, but too little to displace a contender. */
        BARELY_USED,
        NEVER_USED
    }

    private record Candidate(Ledger ledger, LabelSet set, Tier tier, double score) {
        Candidate pastThresholdBy(double excess) {
            return new Candidate(ledger, set, Tier.PAST_THRESHOLD, excess);
        }

        int samples() {
            return ledger.schema.samplesOf(set.key);
        }
    }

    /** The candidate at this index, as it would be if it were named first. */
    private record Claim(int index, Candidate first) {}

    private final Budget budget;
    private final long now;
    private final long intervalNanos;
    private final List<Candidate> candidates = new ArrayList<>();
    private final List<Claim> claims = new ArrayList<>();

    private NamingRound(Budget budget, long now, long intervalNanos) {
        this.budget = budget;
        this.now = now;
        this.intervalNanos = intervalNanos;
    }

    static void make(Budget budget, long now, long sinceLastNanos, long intervalNanos) {
        NamingRound round = new NamingRound(budget, now, intervalNanos);
        for (Ledger ledger : budget.ledgers) {
            round.rank(
                    ledger,
                    sinceLastNanos,
                    new LabelSetRanking(
                            ledger.schema.rankingSignals(), (double) sinceLastNanos / (double) intervalNanos));
        }
        round.grantClaims();
        List<Candidate> chosen = round.chooseAndDemote();
        // Chosen sets resume before lingering ends, so that their series continue and do not fall to 0.
        chosen.stream()
                .filter(each -> each.set().state == State.LINGERING)
                .forEach(each -> each.ledger().startCounting(each.set()));
        for (Ledger ledger : budget.ledgers) {
            ledger.forEach(set -> ledger.endLingeringIfDue(set, now));
        }
        round.promote(chosen);
    }

    private void rank(Ledger ledger, long sinceLastNanos, LabelSetRanking ranking) {
        List<Runnable> scorings = new ArrayList<>();
        double[] recorded = ledger.layout.newRow();
        for (LabelSet set : ledger) {
            boolean skipped = set.state == State.FOLDED
                    && set.alwaysNamedMembers == 0
                    && set.levelRounds == 0
                    && set.isUntouched();
            if (skipped || set.members == 0 || !ledger.schema.canName(set.key)) {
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
            double excess = ledger.schema.thresholds.excess(set, recorded, sinceLastNanos);
            scorings.add(() -> {
                Candidate candidate = score(ledger, set, used, ranking, amounts);
                if (excess > 0 && set.alwaysNamedMembers == 0) {
                    claims.add(new Claim(candidates.size(), candidate.pastThresholdBy(excess)));
                }
                candidates.add(candidate);
            });
        }
        scorings.forEach(Runnable::run);
    }

    /**
     * The sets that take the fewest samples go first, so that the most are named. Then come those that have a name, so
     * that widespread trouble does not pass the names around. A set whose claim is not granted competes by its score.
     */
    private void grantClaims() {
        claims.sort(Comparator.comparing(
                Claim::first,
                Comparator.comparingInt(Candidate::samples)
                        .thenComparing(each -> !each.set().state.isNamed())
                        .thenComparingDouble(each -> -each.score())));
        long free = (budget.allocation().incumbents() - budget.alwaysNamedSamples) / 2;
        for (int i = 0; i < claims.size() && free > 0; i++) {
            Claim claim = claims.get(i);
            candidates.set(claim.index(), claim.first());
            free -= claim.first().samples();
        }
    }

    private static Candidate score(
            Ledger ledger, LabelSet set, boolean used, LabelSetRanking ranking, double[] amounts) {
        boolean named = set.state.isNamed();
        if (set.alwaysNamedMembers > 0) {
            return new Candidate(ledger, set, named ? Tier.ALWAYS_NAMED : Tier.ALWAYS_NAMED_WAITING, 0);
        }
        if (!used) {
            return new Candidate(ledger, set, Tier.NEVER_USED, named ? 1 : 0);
        }
        double score = named ? ranking.incumbentScore(amounts) : ranking.challengerScore(amounts);
        return named || score > 0
                ? new Candidate(ledger, set, Tier.CONTENDER, score)
                : new Candidate(ledger, set, Tier.BARELY_USED, ranking.likely(amounts));
    }

    /** Returns the best candidates that fit, in order, and demotes the named ones that do not. */
    private List<Candidate> chooseAndDemote() {
        candidates.sort((a, b) -> a.tier() == b.tier()
                ? Double.compare(b.score(), a.score())
                : a.tier().compareTo(b.tier()));
        List<Candidate> chosen = new ArrayList<>();
        long free = budget.allocation().incumbents();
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
        BudgetAllocation allocation = budget.allocation();
        // A quarter of the free reserve is kept for the next set that turns hot, which would otherwise wait for the
        // linger time after a wave of promotions.
        long ceiling = allocation.labelSets()
                - (allocation.labelSets() - Math.max(allocation.incumbents(), budget.shownSamples)) / 4;
        boolean first = true;
        for (Candidate candidate : chosen) {
            if (candidate.set().state != State.FOLDED) {
                continue;
            }
            long limit = switch (candidate.tier()) {
                case ALWAYS_NAMED, ALWAYS_NAMED_WAITING, PAST_THRESHOLD -> allocation.labelSets();
                case CONTENDER -> first ? allocation.labelSets() : ceiling;
                case BARELY_USED, NEVER_USED -> allocation.incumbents();
            };
            if (budget.shownSamples + candidate.samples() <= limit) {
                candidate.ledger().announce(candidate.set(), now);
                first = false;
            }
        }
    }
}
