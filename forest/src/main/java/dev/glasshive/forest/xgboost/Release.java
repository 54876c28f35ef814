package dev.glasshive.forest.xgboost;

import dev.glasshive.forest.document.Fields;
import dev.glasshive.inference.ModelException;

/** The release of XGBoost that saved a file. Where releases answer differently, the file's own is followed. */
record Release(int major, int minor, int patch) {
    static Release of(Fields document) throws ModelException {
        int[] version = document.ints("version");
        if (version.length != 3) {
            throw document.problem("version", "does not have three numbers");
        }
        if (version[0] < 1 || version[0] > 3) {
            throw new ModelException("it is from XGBoost " + version[0] + "." + version[1]
                    + ", and only 1.0 to 3.x are supported; save it with one of those, or export it to ONNX");
        }
        return new Release(version[0], version[1], version[2]);
    }

    boolean sortsQuantiles() {
        return isAtLeast(3, 4, 0);
    }

    boolean savesCategories() {
        return isAtLeast(3, 1, 0);
    }

    /** Earlier releases count a name's characters where they should count its bytes, and so cut the names wrongly. */
    boolean savesCategoriesBeyondAscii() {
        return isAtLeast(3, 4, 0);
    }

    /** Whether a classifier can give several labels for a row. */
    boolean hasMultilabel() {
        return isAtLeast(1, 6, 0);
    }

    boolean limitsBaseProbability() {
        return isAtLeast(3, 2, 0);
    }

    /** Whether the base score of binary:logitraw is a probability. Later it is a margin. */
    boolean hasLogitrawBaseProbability() {
        return !isAtLeast(1, 3, 1);
    }

    private boolean isAtLeast(int otherMajor, int otherMinor, int otherPatch) {
        return major != otherMajor
                ? major > otherMajor
                : minor != otherMinor ? minor > otherMinor : patch >= otherPatch;
    }
}
