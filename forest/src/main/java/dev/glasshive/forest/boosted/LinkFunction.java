package dev.glasshive.forest.boosted;

/** An objective's function from the sums of the trees to the scores. Links that do the same must be equal. */
public interface LinkFunction {
    /** Changes one row's values in place. */
    void apply(double[] row);
}
