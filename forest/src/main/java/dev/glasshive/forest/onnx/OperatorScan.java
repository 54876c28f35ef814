package dev.glasshive.forest.onnx;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;

/** Looks at a file's operators and seeks past everything else, so that a neural network's weights are never read. */
final class OperatorScan {
    private static final Set<String> TREES_AND_LINEAR = Set.of(
            "TreeEnsembleRegressor", "TreeEnsembleClassifier", "TreeEnsemble", "LinearRegressor", "LinearClassifier");

    /** The fields that lead from the model to a name: its graph, a node of that, and the node's operator. */
    private static final int[] PATH = {7, 1, 4};

    private static final int LONGEST_NAME = 32;

    private OperatorScan() {}

    static boolean findsTreesOrLinear(Path file) throws IOException {
        try (InputStream stream = Files.newInputStream(file)) {
            return search(CodedInputStream.newInstance(stream), 0);
        }
    }

    private static boolean search(CodedInputStream in, int depth) throws IOException {
        int wanted = PATH[depth] << 3 | WireFormat.WIRETYPE_LENGTH_DELIMITED;
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag != wanted) {
                in.skipField(tag);
                continue;
            }
            int length = in.readRawVarint32();
            if (depth < PATH.length - 1) {
                int outer = in.pushLimit(length);
                if (search(in, depth + 1)) {
                    return true;
                }
                in.popLimit(outer);
            } else if (length > LONGEST_NAME) {
                in.skipRawBytes(length);
            } else if (TREES_AND_LINEAR.contains(new String(in.readRawBytes(length), StandardCharsets.UTF_8))) {
                return true;
            }
        }
        return false;
    }
}
