package dev.glasshive.core.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.io.SerializedString;
import dev.glasshive.common.Json;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.TritonSetup;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What a request to one loaded model must conform to. Thread-safe. */
public final class Contract {
    /** Up to this many inputs, comparing their names is quicker than an index. */
    private static final int MAX_SCANNED_INPUTS = 16;

    private final Signature signature;
    private final Map<String, List<String>> labels;
    private final boolean batched;
    private final int rowLimit;
    private final InputRules rules;
    private final String contentType;

    /** The class labels of each output that has any, encoded once because every reply repeats them. */
    private final Map<String, SerializedString> classLabels;

    private volatile @Nullable SignatureIndex index;

    public Contract(
            Signature signature, Map<String, List<String>> labels, boolean batched, int rowLimit, InputRules rules) {
        this(signature, labels, batched, rowLimit, rules, "");
    }

    public Contract(
            Signature signature,
            Map<String, List<String>> labels,
            boolean batched,
            int rowLimit,
            InputRules rules,
            String contentType) {
        this.signature = signature;
        this.labels = labels;
        this.batched = batched;
        this.rowLimit = rowLimit;
        this.rules = rules;
        this.contentType = contentType;
        this.classLabels = signature.outputs().stream()
                .filter(output -> !signature.open() && !output.classLabels().isEmpty())
                .collect(Collectors.toUnmodifiableMap(
                        TensorSpec::name,
                        output -> new SerializedString(classLabelsOf(output)),
                        (first, again) -> first));
    }

    public static Contract of(Signature signature, Map<String, List<String>> labels, ModelSettings settings) {
        Optional<TritonSetup> triton = settings.imported().triton();
        int rowLimit = triton.map(setup -> setup.config().getMaxBatchSize()).orElse(0);
        if (signature.open()) {
            return new Contract(
                    signature,
                    labels,
                    true,
                    rowLimit,
                    settings.imported().runsMlServerClass() ? InputRules.KEEP_JSON_FORM : InputRules.CONVERT,
                    settings.imported().contentType());
        }
        boolean open = triton.map(TritonSetup::leavesBatchAxisOpen).orElse(true);
        return new Contract(
                signature,
                labels,
                rowLimit > 0 || (open && signature.hasFreeFirstAxes()),
                rowLimit,
                rulesOf(signature, settings));
    }

    public Signature signature() {
        return signature;
    }

    /** The lines of the model's label files, by output. */
    public Map<String, List<String>> labels() {
        return labels;
    }

    /** Whether the first axis of each tensor counts rows. */
    public boolean batched() {
        return batched;
    }

    /** The {@code max_batch_size} of the model's {@code config.pbtxt}, or 0 for none. */
    public int rowLimit() {
        return rowLimit;
    }

    public InputRules rules() {
        return rules;
    }

    /** For an open signature, the content type of a request that gives none. Otherwise, or without one, it is empty. */
    public String contentType() {
        return contentType;
    }

    /** Returns the class labels as a JSON array in a string, since a parameter cannot be a list. */
    public static String classLabelsOf(TensorSpec spec) {
        return new String(Json.bytes(Json.array(spec.classLabels())), UTF_8);
    }

    /** Returns null if the output has no class labels, or has been classified and so holds them in its values. */
    public @Nullable SerializedString classLabelsOf(Tensor output) {
        SerializedString found = classLabels.get(output.name());
        return found != null
                        && output.type()
                                == requireNonNull(signature.output(output.name()))
                                        .type()
                ? found
                : null;
    }

    /** Returns the position of the input with exactly this name, or a negative number. */
    int positionOf(String input) {
        List<TensorSpec> specs = signature.inputs();
        if (specs.size() > MAX_SCANNED_INPUTS) {
            return index().input(input);
        }
        for (int i = 0; i < specs.size(); i++) {
            if (specs.get(i).name().equals(input)) {
                return i;
            }
        }
        return SignatureIndex.ABSENT;
    }

    SignatureIndex index() {
        SignatureIndex known = index;
        if (known == null) {
            known = SignatureIndex.of(signature);
            index = known;
        }
        return known;
    }

    /** A content type is kept only where it has an effect, so that other contracts equal those of earlier releases. */
    private static InputRules rulesOf(Signature signature, ModelSettings settings) {
        if (settings.strictInputs()) {
            return InputRules.STRICT;
        }
        if (!settings.imported().contentType().equals(ContentTypes.DATA_FRAME)) {
            return InputRules.CONVERT;
        }
        int sole = InputConversion.soleRequiredInput(signature);
        return sole >= 0 && ColumnMatching.isMatrix(signature.inputs().get(sole))
                ? InputRules.CONVERT_DATA_FRAMES
                : InputRules.CONVERT;
    }
}
