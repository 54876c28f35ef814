package dev.glasshive.cli.outside;

import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClusterParametersIT {
    private static final String MODEL = """
            from mlserver import MLModel
            from mlserver.types import InferenceResponse, ResponseOutput

            class Echo(MLModel):
                async def predict(self, payload):
                    x = payload.inputs[0]
                    own = {"input": x.parameters.k, "output": payload.outputs[0].parameters.k}
                    y = ResponseOutput(name="y", datatype="INT64", shape=x.shape, data=x.data, parameters=own)
                    seen = {"seen_id": payload.id, "extra": payload.parameters.extra}
                    return InferenceResponse(model_name=self.name, outputs=[y], parameters=seen)
            """;

    @Test
    void parametersAndTheIdPassBetweenNodes(@TempDir Path folder) throws IOException {
        String body = json("{'id':'r1','parameters':{'extra':{'a':[1,0.5,null,'é']}},"
                + "'inputs':[{'name':'x','datatype':'INT64','shape':[-1],'data':[4,5],'parameters':{'k':[true]}}],"
                + "'outputs':[{'name':'y','parameters':{'k':2.5}}]}");
        try (Mesh mesh = new Mesh(folder, 0)) {
            Path model = Files.createDirectories(mesh.repository.resolve("echo"));
            Files.writeString(model.resolve("models.py"), MODEL);
            Files.writeString(
                    model.resolve("model-settings.json"), json("{'name':'echo','implementation':'models.Echo'}"));
            mesh.flags.addAll(List.of("--python", "python", "--python-workers", 1));
            mesh.startLevel("a", "b");

            for (String node : List.of("a", "b")) {
                Rest.Reply reply = mesh.node(node).rest().infer("echo", body);
                JsonNode answer = reply.json();

                assertThat(reply.data()).isEqualTo("[4,5]");
                assertThat(answer.path("parameters"))
                        .isEqualTo(Rest.parse(json("{'seen_id':'r1','extra':{'a':[1,0.5,null,'é']}}")));
                assertThat(answer.at("/outputs/0/parameters"))
                        .isEqualTo(Rest.parse(json("{'input':[true],'output':2.5}")));
            }
            // Only one node holds the model, so the other has forwarded its request.
            assertThat(mesh.holders("echo")).hasSize(1);
        }
    }
}
