package dev.glasshive.core.repository;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.glasshive.core.repository.format.UnservedFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.LoggerFactory;

/** The model files that a scan finds and does not serve. A file is written {@code PATH} or {@code PATH=CONTENT}. */
class UnservedFilesTest {
    private static final Map<String, String> CONTENTS = Map.of(
            "forest", "tree\nversion=v4",
            "dump", "[\n  { \"nodeid\": 0,",
            "binary", "binf",
            "pickle", "\u0080\u0004",
            "net", "{\"parameters\": {\"uri\": \"net.onnx\"}}",
            "shared", "{\"parameters\": {\"uri\": \"../net.onnx\"}}",
            "outside", "{\"parameters\": {\"uri\": \"../files/a.bst\"}}",
            "class", "{\"implementation\": \"models.Mine\", \"parameters\": {\"uri\": \"../files/a.pt\"}}",
            "sklearn", "{\"implementation\": \"mlserver_sklearn.SKLearnModel\"}");

    @TempDir
    Path root;

    private Repository repository;

    @BeforeEach
    void open() {
        repository = new Repository(root);
    }

    /** The first file is the one that is reported. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            m.pickle                                               | m 1 | NAME.pkl
            m.v2.joblib.gz other.onnx                              | m.v2 1 | --python
            m.PT                                                   | m 1 | torch.onnx.export
            m.h5                                                   | m 1 | tf2onnx
            m.cbm                                                  | m 1 | CatBoost
            m.pmml                                                 | m 1 | no runtime
            m.model=forest                                         | m 1 | NAME.EXT
            m.model=binary                                         | m 1 | old binary
            m.json=dump                                            | m 1 | dump_model
            m.bin=pickle                                           | m 1 | pickle
            m/best.pkl m/requirements.txt                          | m 1 | --python
            m/model.tar.gz                                         | m 1 | unpack
            m/v2/model.joblib m/1/model.onnx                       | m 2 | versions that need no Python
            m/model/MLmodel m/model/model.pkl                      | m 1 | NAME/VERSION/MLmodel
            m/artifacts/model/MLmodel m/artifacts/model/model.pkl  | m 1 | NAME/VERSION/MLmodel
            m/src/model.py m/src/model.json=forest                 | m 1 | --python
            m/1/saved_model.pb                                     | m 1 | tf2onnx
            m/booster.json=forest                                  | m 1 | NAME/model.EXT
            m/other.onnx m/model.onnx                              | m 1 | NAME/model.EXT
            m/latest/model.ubj m/1/model.ubj                       | m 1 | NAME/VERSION/model.EXT
            m/2/model.pt m/1/model.onnx m/config.pbtxt             | m 2 | torch.onnx.export
            t/b/model.pkl t/a/net.onnx t/a/model-settings.json=net | t 1 | each model needs one
            t/b/model.bst t/a/net.onnx t/a/model-settings.json=net | t 1 | each model needs one
            """)
    void aModelFileThatIsNotServedIsReportedWithTheRemedy(String files, String model, String remedy)
            throws IOException {
        scan(files);

        assertThat(repository.unserved()).singleElement().satisfies(file -> {
            assertThat(file.model() + " " + file.version()).isEqualTo(model);
            assertThat(file.problem())
                    .startsWith(files.replaceFirst("[ =].*", "") + " is not served: ")
                    .contains(remedy);
        });
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            m.onnx m.pkl weights.bin tokenizer.model README.txt LICENSE data.csv.gz model.py _old/n.pkl
            m.pkl m/1/model.onnx
            m.onnx m/model.pkl
            m/model.json=forest m/model.ubj m/model.pkl m/scaler.joblib
            m/1/model.onnx m/1/model.pt m/booster.json=forest m/training/best.ckpt
            m/model.onnx m/MLmodel
            m/MLmodel m/model.pkl m/model.xgb=forest m/metadata/MLmodel m/artifacts/model.onnx
            m/1/MLmodel m/1/data/model.pth m/2/model.py m/2/parts/a.onnx
            m/model-settings.json=class m/a.onnx m/parts/model.pt files/a.pt
            m/1/model.onnx m/1/model.pt m/2/model.onnx m/config.pbtxt
            m/1/model.onnx/model.onnx m/config.pbtxt
            m/net.onnx m/old.onnx m/model.joblib m/model-settings.json=net
            t/net.onnx t/a/model-settings.json=shared t/b/model-settings.json=shared
            net.onnx model.joblib model-settings.json=net
            m/model.joblib m/model-settings.json=sklearn
            m/1/model.pt
            m/model.py m/model.json=forest m/scaler.pkl m/features.py m/net.onnx
            files/a.bst m/model-settings.json=outside
            """)
    void aFileOfAListedModelIsNot(String files) throws IOException {
        scan(files);
        assertThat(repository.unserved()).isEmpty();
    }

    @Test
    void norIsOneThatACallHasRegistered() throws IOException {
        repository.link("x", "store/a");
        scan("store/a/model.onnx store/b/model.onnx");

        assertThat(repository.unserved())
                .map(UnservedFile::problem)
                .singleElement()
                .asString()
                .startsWith("store/b");
    }

    @Test
    void theLogNamesAHundredFilesOnce() throws IOException {
        Logger logger = (Logger) LoggerFactory.getLogger(Repository.class);
        ListAppender<ILoggingEvent> log = new ListAppender<>();
        log.start();
        logger.addAppender(log);
        try {
            for (int i = 0; i < 120; i++) {
                Files.createFile(root.resolve(i + ".pt"));
            }
            scan("m/model.pt");
            scan("n/model.pt");
        } finally {
            logger.detachAppender(log);
        }

        assertThat(log.list).hasSize(101).last().asString().contains("glasshive check lists them");
        assertThat(repository.unserved()).hasSize(122);
    }

    private void scan(String files) throws IOException {
        for (String file : files.split(" ")) {
            String[] parts = file.split("=");
            Files.createDirectories(root.resolve(parts[0]).getParent());
            Files.writeString(root.resolve(parts[0]), parts.length == 1 ? "" : CONTENTS.get(parts[1]), ISO_8859_1);
        }
        repository.scan(name -> false, name -> List.of()).forEach(repository::read);
    }
}
