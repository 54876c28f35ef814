package dev.glasshive.cli.outside;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.testing.LibraryAnswers;
import dev.glasshive.testing.LibraryAnswers.Exchange;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Random models from the real XGBoost and LightGBM, served as they were saved, against the libraries' own answers. */
class TrainingLibrariesIT {
    private static final String HEADER_LENGTH = "Inference-Header-Content-Length";

    @ParameterizedTest
    @CsvSource({
        "python, xgboost, 300",
        "python, lightgbm, 300",
        "python-xgboost2, xgboost, 100",
        "python-xgboost1, xgboost, 100",
        "python-xgboost1, lightgbm, 100"
    })
    void labelsAreEqualAndScoresWithinRounding(String python, String library, int count, @TempDir Path folder)
            throws IOException {
        try (Program training = new Program(
                Map.of("OMP_NUM_THREADS", "1"),
                python,
                "../testing/src/main/python/forests.py",
                folder,
                library,
                count)) {
            assertThat(training.awaitExit()).as(training::output).isZero();
        }
        List<Path> files;
        try (Stream<Path> all = Files.list(folder)) {
            files = all.filter(file -> file.toString().endsWith(".answers")).toList();
        }
        assertThat(files).hasSize(count);

        List<String> wrong = new ArrayList<>();
        DoubleSummaryStatistics differences = new DoubleSummaryStatistics();
        try (Glasshive server = Glasshive.start(Map.of(), "serve", folder)) {
            for (Path file : files) {
                String model = file.getFileName().toString().replace(".answers", "");
                LibraryAnswers answers = LibraryAnswers.parse(Files.readAllBytes(file));
                answers.refused()
                        .map(frame -> send(server.rest(), model, frame))
                        .ifPresent(reply -> {
                            assertThat(reply.status()).as(model).isEqualTo(400);
                            assertThat(reply.text()).contains("does not tell the categories of the column 'city'");
                        });
                for (Exchange expected : Stream.concat(Stream.of(answers.matrix()), answers.frame().stream())
                        .toList()) {
                    Rest.Reply reply = send(server.rest(), model, expected);
                    double difference = reply.status() == 200 ? expected.differenceFrom(outputsOf(reply)) : Double.NaN;
                    differences.accept(difference);
                    if (!(difference <= expected.tolerance())) {
                        wrong.add(model + ", " + answers.recipe() + ", " + expected.inputs() + ": "
                                + (reply.status() == 200 ? difference : reply.text()));
                    }
                }
            }
        }
        assertThat(wrong).isEmpty();
        System.out.printf(
                "%s under %s: %d requests, largest difference %.2g%n",
                library, python, differences.getCount(), differences.getMax());
    }

    /** In binary, which keeps every bit of NaN, infinities and thresholds. */
    private static Rest.Reply send(Rest rest, String model, Exchange exchange) {
        ObjectNode request = JsonNodeFactory.instance.objectNode();
        for (Tensor tensor : exchange.inputs()) {
            ObjectNode input = request.withArrayProperty("inputs").addObject();
            input.put("name", tensor.name()).put("datatype", tensor.type().name());
            Arrays.stream(tensor.shape()).forEach(input.putArray("shape")::add);
            input.putObject("parameters").put("binary_data_size", tensor.byteSize());
        }
        for (String name : exchange.outputNames()) {
            ObjectNode output = request.withArrayProperty("outputs").addObject();
            output.put("name", name).putObject("parameters").put("binary_data", true);
        }
        byte[] header = request.toString().getBytes(UTF_8);
        ByteBuffer body = ByteBuffer.allocate(header.length
                + exchange.inputs().stream().mapToInt(Tensor::byteSize).sum());
        body.put(header);
        exchange.inputs().forEach(tensor -> body.put(tensor.data()));
        return rest.post("/v2/models/" + model + "/infer", body.array(), HEADER_LENGTH, String.valueOf(header.length));
    }

    private static List<Tensor> outputsOf(Rest.Reply reply) {
        int at = Integer.parseInt(reply.header(HEADER_LENGTH));
        List<Tensor> outputs = new ArrayList<>();
        for (JsonNode output :
                Rest.parse(new String(reply.body(), 0, at, UTF_8)).path("outputs")) {
            int size = output.at("/parameters/binary_data_size").asInt();
            outputs.add(new Tensor(
                    output.path("name").asText(),
                    DataType.valueOf(output.path("datatype").asText()),
                    output.path("shape")
                            .valueStream()
                            .mapToLong(JsonNode::asLong)
                            .toArray(),
                    ByteBuffer.wrap(reply.body(), at, size)));
            at += size;
        }
        return outputs;
    }
}
