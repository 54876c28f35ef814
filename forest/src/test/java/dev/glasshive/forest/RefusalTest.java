package dev.glasshive.forest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.ModelException;
import dev.glasshive.testing.Forests;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class RefusalTest {
    private static final String UBJSON_START = "{i\7learner";

    @TempDir
    Path folder;

    static Stream<Arguments> otherFiles() {
        return Stream.of(
                Arguments.of("", "empty"),
                Arguments.of("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
                Arguments.of("\200\4\225", "pickle"),
                Arguments.of("\37\213\10", "compressed"),
                Arguments.of("\377\376{\0", "UTF-16"),
                Arguments.of("binf\0\0\0?", "old binary"),
                Arguments.of("\0".repeat(136) + "reg:linear\6" + "\0".repeat(7) + "gbtree", "old binary"),
                Arguments.of("booster[0]:\n0:[f0<1] yes=1", "dump_model"),
                Arguments.of("[\n  { \"nodeid\": 0,", "dump_model"),
                Arguments.of("{\"name\": \"tree\", \"version\": \"v4\"", "dump_model"),
                Arguments.of("{\"Config\":{", "snapshot"),
                Arguments.of("{\"version\": \"1.0\"}", "neither an XGBoost nor a LightGBM model"),
                Arguments.of("{\"learner\":" + "[".repeat(100_000), "nesting depth"),
                Arguments.of(UBJSON_START + "[".repeat(100_000), "nested more than 32"),
                Arguments.of(UBJSON_START + "[$d#l\73\232\312\0", "claims 1000000000 values"),
                Arguments.of(UBJSON_START + "Sl\177\377\377\377", "claims 2147483647 values"));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("otherFiles")
    void anotherKindOfFileIsNamed(String content, String message) {
        assertRefused(content.getBytes(ISO_8859_1), message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        XGBOOST_CLASSIFIER  | "gbtree"                | "gblinear"                 | booster 'gblinear' is not supported
        XGBOOST_CLASSIFIER  | binary:logistic         | reg:expectileerror         | objective 'reg:expectileerror' is not
        XGBOOST_CLASSIFIER  | "version":.3            | "version":[4               | XGBoost 4.4
        XGBOOST_CLASSIFIER  | "id":0                  | "scale":2                  | 'scale' in 'trees' is unknown
        XGBOOST_CLASSIFIER  | "tree_info"             | "bias":1,$0                | 'bias' in 'model' is unknown
        XGBOOST_CLASSIFIER  | "id":0                  | "id":0,"id":0              | 'id' in 'trees' is there twice
        XGBOOST_CLASSIFIER  | "objective"             | "learner_train_param":1,$0 | save_config
        XGBOOST_CLASSIFIER  | "num_nodes":"\\d+       | "num_nodes":"1000000000    | the tree claims 1000000000
        XGBOOST_CLASSIFIER  | "num_trees":"4          | "num_trees":"1000000000    | claims 1000000000 trees
        XGBOOST_CLASSIFIER  | "num_class":"0          | "num_class":"1000000000    | 1000000000 outputs
        XGBOOST_CLASSIFIER  | ("left_children":.1),3  | $1,0                       | tree 0 has a cycle
        XGBOOST_CLASSIFIER  | ("left_children":.1),3  | $1,99                      | refers to node 99
        XGBOOST_CLASSIFIER  | ("split_indices":.)\\d  | $1 4                       | uses feature 4
        XGBOOST_CLASSIFIER  | ("split_type":.)0       | $1 2                       | unknown type 2
        XGBOOST_CLASSIFIER  | ("base_score":")[^"]*   | $1[0.1,0.2]                | 'base_score'
        XGBOOST_CATEGORIES  | ("offsets":.0),4        | $1,400                     | 'offsets'
        LIGHTGBM_BINARY     | objective=binary        | objective=novel            | objective 'novel' is not supported
        LIGHTGBM_BINARY     | sigmoid:1               | tanh:1                     | unknown option 'tanh:1'
        LIGHTGBM_BINARY     | version=v4              | version=v5                 | is 'v5'
        LIGHTGBM_BINARY     | shrinkage=              | leaf_scale=                | 'leaf_scale' at line
        LIGHTGBM_BINARY     | num_leaves=\\d+         | num_leaves=1000000000      | claims 1000000000 leaves
        LIGHTGBM_BINARY     | max_feature_idx=3       | max_feature_idx=999999999  | claims 1000000000 features
        LIGHTGBM_BINARY     | left_child=\\S+         | left_child=0               | tree 0 has a cycle
        LIGHTGBM_BINARY     | left_child=\\S+         | left_child=5               | has the child 5
        LIGHTGBM_BINARY     | threshold=\\S+          | threshold=0,5              | '0,5', which is not a number
        LIGHTGBM_BINARY     | (?s)Tree=3.*(end of t)  | $1                         | it has 3 trees
        LIGHTGBM_CATEGORIES | cat_boundaries=.*       | cat_boundaries=0           | splits on set 0
        """)
    void whatIsUnsupportedOrDamagedIsNamed(Forests sample, String pattern, String replacement, String message) {
        assertRefused(
                new String(sample.bytes(), UTF_8)
                        .replaceFirst(pattern, replacement)
                        .getBytes(UTF_8),
                message);
    }

    @ParameterizedTest
    @EnumSource(names = {"XGBOOST_CATEGORIES", "XGBOOST_REGRESSOR", "LIGHTGBM_LINEAR"})
    void aFileThatIsCutShortSaysSo(Forests sample) {
        byte[] whole = sample.bytes();
        for (int length = 20; length < whole.length - 1; length += 13) {
            // LightGBM's command ends a file there.
            if (!new String(whole, 0, length, UTF_8).strip().endsWith("end of parameters")) {
                assertRefused(Arrays.copyOf(whole, length), "cut short");
            }
        }
    }

    @Test
    void aFileCannotFillTheHeapWithEmptyObjects() {
        assertRefused((UBJSON_START + "[" + "{}".repeat(ForestBuilder.MAX_VALUES / 2)).getBytes(UTF_8), "raise -Xmx");
    }

    private void assertRefused(byte[] content, String message) {
        assertThatThrownBy(() -> new Loader(folder).load(content).close(), "a file of %d bytes", content.length)
                .isInstanceOf(ModelException.class)
                .hasMessageContaining(message);
    }
}
