package dev.glasshive.cluster.protocol;

import dev.glasshive.cluster.wire.Description;
import dev.glasshive.common.Secrets;
import dev.glasshive.core.request.Contract;
import dev.glasshive.core.request.InputRules;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.link.Wire;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The contract of a loaded version, together with its form on the wire.
 *
 * @param digest equal on all nodes whose replicas have the same contract
 * @param columnsDigest the same for its columns and their categories alone; 0 if it has none
 */
public record ContractDescriptor(Contract contract, Description description, long digest, long columnsDigest) {
    public static ContractDescriptor of(Contract contract) {
        Description.Builder description = Description.newBuilder()
                .setBatched(contract.batched())
                .setRowLimit(contract.rowLimit())
                .setOpen(contract.signature().open())
                .putAllUnserved(new TreeMap<>(contract.signature().unserved()))
                .setContentType(contract.contentType())
                .setJsonForm(contract.rules() == InputRules.KEEP_JSON_FORM)
                .setStrictInputs(contract.rules() == InputRules.STRICT)
                .setDataFrames(contract.rules() == InputRules.CONVERT_DATA_FRAMES);
        contract.signature().columns().forEach(column -> description.addColumns(Wire.write(column)));
        contract.signature().inputs().forEach(spec -> description.addInputs(Wire.write(spec)));
        for (TensorSpec output : contract.signature().outputs()) {
            description
                    .addOutputs(Wire.write(output))
                    .addLabelsBuilder()
                    .addAllLabel(contract.labels().getOrDefault(output.name(), List.of()));
        }
        return of(contract, description.build());
    }

    public static ContractDescriptor of(Description description) {
        description.getInputsList().forEach(spec -> Envelope.checkType(spec.getType()));
        description.getOutputsList().forEach(spec -> Envelope.checkType(spec.getType()));
        Map<String, List<String>> labels = new HashMap<>();
        for (int i = 0; i < description.getLabelsCount(); i++) {
            if (description.getLabels(i).getLabelCount() > 0) {
                labels.put(
                        description.getOutputs(i).getName(),
                        description.getLabels(i).getLabelList());
            }
        }
        Signature signature = new Signature(
                description.getInputsList().stream().map(Wire::read).toList(),
                description.getOutputsList().stream().map(Wire::read).toList(),
                description.getColumnsList().stream().map(Wire::read).toList(),
                description.getOpen(),
                description.getUnservedMap());
        return of(
                new Contract(
                        signature,
                        Map.copyOf(labels),
                        description.getBatched(),
                        description.getRowLimit(),
                        rulesOf(description),
                        description.getContentType()),
                description);
    }

    private static InputRules rulesOf(Description description) {
        if (description.getStrictInputs()) {
            return InputRules.STRICT;
        }
        if (description.getJsonForm()) {
            return InputRules.KEEP_JSON_FORM;
        }
        return description.getDataFrames() ? InputRules.CONVERT_DATA_FRAMES : InputRules.CONVERT;
    }

    private static ContractDescriptor of(Contract contract, Description description) {
        long columnsDigest = description.getColumnsCount() == 0
                ? 0
                : digestOf(Description.newBuilder()
                        .addAllColumns(description.getColumnsList())
                        .build());
        return new ContractDescriptor(contract, description, digestOf(description), columnsDigest);
    }

    private static long digestOf(Description description) {
        return ByteBuffer.wrap(Secrets.sha256().digest(description.toByteArray()))
                .getLong();
    }
}
