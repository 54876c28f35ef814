package dev.glasshive.worker.link;

import com.google.protobuf.MessageLite;
import dev.glasshive.common.FileStamp;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.rpc.Message;
import dev.glasshive.worker.host.ModelFacts;
import dev.glasshive.worker.link.wire.Headers;
import dev.glasshive.worker.link.wire.Headers.LoadReply;
import dev.glasshive.worker.link.wire.Headers.TensorHead;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** Converts tensors and signatures to and from the messages between processes. */
public final class Wire {
    /** A type's index is its number on the wire, also between nodes of different releases. New types go at the end. */
    private static final List<DataType> TYPES = List.of(
            DataType.BOOL,
            DataType.UINT8,
            DataType.UINT16,
            DataType.UINT32,
            DataType.UINT64,
            DataType.INT8,
            DataType.INT16,
            DataType.INT32,
            DataType.INT64,
            DataType.FP16,
            DataType.BF16,
            DataType.FP32,
            DataType.FP64,
            DataType.BYTES);

    private Wire() {}

    /** Builds a message from a header and views of the tensors' data. */
    public static Message message(MessageLite header, List<Tensor> tensors) {
        List<ByteBuffer> parts = new ArrayList<>(1 + tensors.size());
        parts.add(ByteBuffer.wrap(header.toByteArray()));
        tensors.forEach(tensor -> parts.add(tensor.data()));
        return new Message(parts);
    }

    public static TensorHead headOf(Tensor tensor) {
        TensorHead.Builder head = TensorHead.newBuilder().setName(tensor.name()).setType(numberOf(tensor.type()));
        for (int axis = 0; axis < tensor.rank(); axis++) {
            head.addShape(tensor.dimension(axis));
        }
        return head.setParameters(WireParameters.write(tensor.parameters())).build();
    }

    /** Returns tensors that are views of the message's parts. */
    public static List<Tensor> tensors(List<TensorHead> heads, Message message) {
        List<Tensor> tensors = new ArrayList<>(heads.size());
        for (TensorHead head : heads) {

            tensors.add(new Tensor(
                            head.getName(),
                            typeOf(head),
                            shapeOf(head),
                            message.parts().get(1 + tensors.size()))
                    .withParameters(WireParameters.read(head.getParameters())));
        }
        return tensors;
    }

    public static int numberOf(DataType type) {
        return TYPES.indexOf(type);
    }

    public static boolean isKnownType(int number) {
        return number >= 0 && number < TYPES.size();
    }

    public static DataType typeOf(TensorHead head) {
        return TYPES.get(head.getType());
    }

    public static long[] shapeOf(TensorHead head) {
        long[] shape = new long[head.getShapeCount()];
        Arrays.setAll(shape, head::getShape);
        return shape;
    }

    public static LoadReply.Builder replyOf(ModelFacts facts) {
        LoadReply.Builder reply = LoadReply.newBuilder()
                .setStamp(facts.stamp().facts())
                .setBytes(facts.bytes())
                .putAllUnserved(facts.signature().unserved())
                .setOpen(facts.signature().open());
        facts.signature().inputs().forEach(spec -> reply.addInputs(write(spec)));
        facts.signature().outputs().forEach(spec -> reply.addOutputs(write(spec)));
        facts.signature().columns().forEach(column -> reply.addColumns(write(column)));
        facts.labels()
                .forEach((output, labels) -> reply.putLabels(
                        output, Headers.Labels.newBuilder().addAllLabel(labels).build()));
        facts.mergeHazard().ifPresent(reply::setMergeHazard);
        return reply;
    }

    public static ModelFacts factsOf(LoadReply reply) {
        return new ModelFacts(
                new Signature(
                        reply.getInputsList().stream().map(Wire::read).toList(),
                        reply.getOutputsList().stream().map(Wire::read).toList(),
                        reply.getColumnsList().stream().map(Wire::read).toList(),
                        reply.getOpen(),
                        reply.getUnservedMap()),
                reply.getLabelsMap().entrySet().stream()
                        .collect(Collectors.toUnmodifiableMap(
                                Map.Entry::getKey,
                                labels -> List.copyOf(labels.getValue().getLabelList()))),
                reply.hasMergeHazard() ? Optional.of(reply.getMergeHazard()) : Optional.empty(),
                new FileStamp(reply.getStamp()),
                reply.getBytes());
    }

    public static Headers.Spec write(TensorSpec spec) {
        Headers.Spec.Builder wire = Headers.Spec.newBuilder()
                .setName(spec.name())
                .setType(numberOf(spec.type()))
                .setAnyRank(spec.shape() == null)
                .addAllShape(Objects.requireNonNullElse(spec.shape(), List.of()))
                .setIsOptional(spec.optional());
        for (Object label : spec.classLabels()) {
            if (label instanceof Long number) {
                wire.addNumberLabels(number);
            } else {
                wire.addTextLabels(label.toString());
            }
        }
        return wire.build();
    }

    public static TensorSpec read(Headers.Spec wire) {
        return new TensorSpec(
                wire.getName(),
                TYPES.get(wire.getType()),
                wire.getAnyRank() ? null : wire.getShapeList(),
                wire.getIsOptional(),
                wire.getTextLabelsCount() > 0 ? wire.getTextLabelsList() : wire.getNumberLabelsList());
    }

    public static Headers.Column write(Column column) {
        Headers.Column.Builder wire = Headers.Column.newBuilder()
                .setName(column.name())
                .setWhyCategoriesUnknown(column.whyCategoriesUnknown());
        for (Object category : column.categories()) {
            Headers.Column.Category.Builder value = Headers.Column.Category.newBuilder();
            if (category instanceof Long integer) {
                value.setInteger(integer);
            } else if (category instanceof Double real) {
                value.setReal(real);
            } else if (category instanceof Boolean flag) {
                value.setFlag(flag);
            } else {
                value.setText(category.toString());
            }
            wire.addCategories(value);
        }
        return wire.build();
    }

    public static Column read(Headers.Column wire) {
        return new Column(
                wire.getName(),
                wire.getCategoriesList().stream().map(Wire::valueOf).toList(),
                wire.getWhyCategoriesUnknown());
    }

    private static Object valueOf(Headers.Column.Category category) {
        return switch (category.getValueCase()) {
            case INTEGER -> category.getInteger();
            case REAL -> category.getReal();
            case FLAG -> category.getFlag();
            case TEXT, VALUE_NOT_SET -> category.getText();
        };
    }
}
