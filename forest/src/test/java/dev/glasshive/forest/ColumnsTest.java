package dev.glasshive.forest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.inference.Column;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.testing.Forests;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ColumnsTest {
    private Loader loader;

    @BeforeEach
    void start(@TempDir Path folder) {
        loader = new Loader(folder);
    }

    @ParameterizedTest
    @CsvSource({
        "XGBOOST_CATEGORIES, monthly spend",
        "LIGHTGBM_CATEGORIES, monthly_spend",
        "LIGHTGBM_LINEAR, monthly_spend"
    })
    void haveTheNamesAndCategoriesOfTheDataFrame(Forests sample, String spend) throws ModelException {
        List<Long> plans = LongStream.range(0, 40).mapToObj(i -> 5 + 10 * i).toList();

        assertThat(columns(sample.bytes()))
                .containsExactly(
                        new Column("age", List.of()),
                        new Column(spend, List.of()),
                        new Column("city", List.of("Oslo", "Lima", "Pune", "Köln", "Cairo")),
                        new Column("plan", plans));
        assertThat(loader.warnings).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"XGBOOST_CLASSIFIER", "LIGHTGBM_BINARY"})
    void areAbsentForAModelOfAnArray(Forests sample) throws ModelException {
        assertThat(columns(sample.bytes())).isEmpty();
    }

    @Test
    void haveUnknownCategoriesWhereXgboostHasCutTheNamesWrongly() throws ModelException {
        assertThat(sizes(Forests.XGBOOST_3_2_CATEGORIES.bytes())).isEqualTo("0 0 ? 40");
        assertThat(loader.warnings).singleElement().asString().contains("'city'", "ASCII", "3.4");
    }

    /** The third row is an old model that was saved again, and the fourth one that was trained on codes. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        2,1,4 | "float","int","c","c"   | 0 0 ? ?
        3,0,5 | "q","q","q","c"         | 0 0 0 ?
        3,4,2 | "float","float","c","c" | 0 0 ? ?
        3,1,0 | "q","q","c","c"         | 0 0 0 0
        2,1,4 | "float","int","i","int" | 0 0 0 0
        """)
    void haveUnknownCategoriesWhereXgboostMayHaveLostThem(String version, String types, String sizes)
            throws ModelException {
        String file = new String(Forests.XGBOOST_CLASSIFIER.bytes(), UTF_8)
                .replace("\"feature_names\":[]", "\"feature_names\":[\"a\",\"b\",\"c\",\"d\"]")
                .replace("\"feature_types\":[]", "\"feature_types\":[" + types + "]")
                .replaceFirst("\"version\":\\[.*?]", "\"version\":[" + version + "]");

        assertThat(sizes(file.getBytes(UTF_8))).isEqualTo(sizes);
        assertThat(loader.warnings).hasSize(sizes.contains("?") ? 1 : 0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        [0:1] -1:0:1 -1:2:0   | 1,2 | [[7,8],[7,8,9]] | 0 2 3
        none none [0.5:1]     | 1   | [[7]]           | 0 1 0
        -1:0:1 [0:1] [0:9]    | 0   | [[7,8],[7,8]]   | 2 2 0
        [0:1] -1:0:1 [0:1]    | 1   | [[7,8],[7,8]]   | ? ? ?
        -1:0:50 -1:0:1 [0:1]  | 0,1 | [[7,8]]         | 0 2 0
        -1:0:1 -1:0:1 [0:1]   | 0,1 | [[7,8]]         | ? ? 0
        -1:0:50 [0:1] [0:1]   | 0   | [[7,8]]         | ? ? ?
        -1:0:50 [0:1] [0:1]   | 0   | null            | 0 0 0
        """)
    void getLightgbmsCategoriesOnlyIfTheyFitInOneWay(String infos, String declared, String lists, String sizes)
            throws ModelException {
        String file = """
            tree
            max_feature_idx=2
            feature_names=a b c
            feature_infos=%s
            end of trees
            parameters:
            [categorical_feature: %s]
            end of parameters
            pandas_categorical:%s
            """.formatted(infos, declared, lists);

        assertThat(sizes(file.getBytes(UTF_8))).isEqualTo(sizes);
        assertThat(loader.warnings).hasSize(sizes.contains("?") ? 1 : 0);
    }

    @Test
    void areSharedByModelsThatHaveTheSame() throws ModelException {
        byte[] file = Forests.XGBOOST_CATEGORIES.bytes();
        try (LoadedModel first = loader.load(file);
                LoadedModel second = loader.load(file)) {
            assertThat(second.signature()).isSameAs(first.signature());
        }
    }

    /** The number of each column's categories, or ? if they are unknown. */
    private String sizes(byte[] file) throws ModelException {
        return columns(file).stream()
                .map(column -> column.hasUnknownCategories()
                        ? "?"
                        : String.valueOf(column.categories().size()))
                .collect(Collectors.joining(" "));
    }

    private List<Column> columns(byte[] file) throws ModelException {
        try (LoadedModel model = loader.load(file)) {
            return model.signature().columns();
        }
    }
}
