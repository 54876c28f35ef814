package dev.glasshive.forest.onnx;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.util.List;

/** The versions of the two operator sets that a model imports, with 0 for one that it does not. */
record Opsets(int standard, int ml) {
    static final String ML_DOMAIN = "ai.onnx.ml";

    private static final int LAST_STANDARD = 26;
    private static final int LAST_ML = 5;

    static Opsets read(List<ProtoMessage> imports) throws IOException, ModelException {
        long standard = 0;
        long ml = 0;
        for (ProtoMessage entry : imports) {
            String domain = entry.one(1).text();
            long version = entry.number(2, 0);
            // skl2onnx lists the standard set twice, with one version.
            if (domain.isEmpty() && fits(version, standard, LAST_STANDARD)) {
                standard = version;
            } else if (domain.equals(ML_DOMAIN) && fits(version, ml, LAST_ML)) {
                ml = version;
            } else {
                throw new ModelException("it imports version " + version + " of the operator set " + Quote.of(domain)
                        + ", which is not supported");
            }
        }
        return new Opsets((int) standard, (int) ml);
    }

    private static boolean fits(long version, long earlier, int last) {
        return version >= 1 && version <= last && (earlier == 0 || earlier == version);
    }
}
