package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Tensors;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manifests, as a real kube-apiserver takes them. No pod is run. */
class ManifestsIT {
    private static final String TOKEN = "for-this-test";

    @TempDir
    Path folder;

    private int port;

    @Test
    void anApiServerTakesThemUnderTheStrictestPodSecurityAndTheirVariablesAreSettings() throws Exception {
        assertThat(Program.outputOf("kubectl", "kustomize", "../deploy"))
                .contains("kind: ServiceMonitor", "kind: HorizontalPodAutoscaler");
        // An API server knows no ServiceMonitor until the Prometheus operator is installed.
        Path core = Files.createTempDirectory(Path.of("target"), "manifests");
        Files.writeString(
                core.resolve("kustomization.yaml"),
                "resources: [../../../deploy/base]\ncomponents: [../../../deploy/autoscaling]");

        try (EtcdServer etcd = new EtcdServer(folder, "http");
                Program server = apiServer(etcd)) {
            server.awaitOutput("Serving securely");
            Await.value(this::isReady, true);
            kubectl("create", "namespace", "models");
            kubectl("label", "namespace", "models", "pod-security.kubernetes.io/warn=restricted");
            JsonNode taken = Rest.parse(kubectl(
                    "apply",
                    "--kustomize",
                    core,
                    "--namespace",
                    "models",
                    "--dry-run=server",
                    "--validate=strict",
                    "--warnings-as-errors",
                    "--output",
                    "json"));

            assertThat(taken.path("items")
                            .valueStream()
                            .map(item -> item.path("kind").asText()))
                    .containsExactlyInAnyOrder(
                            "ConfigMap", "Service", "Deployment", "PodDisruptionBudget", "HorizontalPodAutoscaler");
            Map<String, String> variables = new HashMap<>();
            taken.findValue("data")
                    .properties()
                    .forEach(variable -> variables.put(
                            variable.getKey(),
                            variable.getValue()
                                    .asText()
                                    .replace(
                                            "/secrets/admin-token",
                                            folder.resolve("token").toString())));
            // The kubelet would fill in a number of cores for a resource, and the pod's address otherwise.
            taken.findValue("env")
                    .forEach(variable -> variables.put(
                            variable.path("name").asText(),
                            variable.path("valueFrom").has("resourceFieldRef") ? "2" : "10.0.0.1"));
            Files.writeString(folder.resolve("token"), TOKEN);
            Models.times(1).write(folder.resolve("models/m.onnx"));
            try (Program check = Glasshive.run(variables, "check", folder.resolve("models"), "--workers", 0)) {
                assertThat(check.awaitExit()).as(check::output).isZero();
            }
        }
    }

    /** KServe itself is not run: its container's arguments are, with what it would fill in. */
    @Test
    void theServingRuntimesContainerServesOneModelThroughALinkIntoAnotherProcess() throws IOException {
        Path kustomization = Files.createDirectory(folder.resolve("runtime"));
        Files.copy(Path.of("../deploy/kserve/serving-runtime.yaml"), kustomization.resolve("runtime.yaml"));
        Files.writeString(kustomization.resolve("kustomization.yaml"), "resources: [runtime.yaml]");
        String manifest = Program.outputOf("kubectl", "kustomize", kustomization);
        Models.rows()
                .externalWeights(Tensors.floats("w", Tensors.shape(1), 2), "w.bin")
                .node("Mul", "x w", "y")
                .write(folder.resolve("car/model.onnx"));
        Path link = Files.createSymbolicLink(
                folder.resolve("models"),
                Path.of("/proc/" + ProcessHandle.current().pid() + "/root" + folder.resolve("car")));
        Object[] arguments = manifest.substring(manifest.indexOf("- args:"))
                .lines()
                .skip(1)
                .map(String::strip)
                .takeWhile(line -> line.startsWith("- "))
                .map(line -> line.substring(2)
                        .replace("{{.Name}}", "iris")
                        .replace("0.0.0.0", "127.0.0.1")
                        .replace("=/tmp", "=" + folder)
                        .replace("/mnt/models", link.toString()))
                .toArray();

        try (Glasshive server = Glasshive.start(Map.of(), arguments)) {
            Await.value(() -> server.rest().get("/v2/health/ready").status(), 200);
            assertThat(server.rest()
                            .post("/v1/models/iris:predict", "{\"instances\": [[21]]}")
                            .text())
                    .isEqualTo("{\"predictions\":[[42.0]]}");
        }
    }

    private Program apiServer(EtcdServer etcd) throws Exception {
        port = EtcdServer.freePort();
        X509Bundle accounts = new CertificateBuilder()
                .subject("CN=accounts")
                .setIsCertificateAuthority(true)
                .rsa2048()
                .buildSelfSigned();
        Path key = Files.writeString(folder.resolve("key"), accounts.getPrivateKeyPEM());
        Path tokens = Files.writeString(folder.resolve("tokens"), TOKEN + ",admin,1,system:masters\n");
        return new Program(
                Map.of(),
                "kube-apiserver",
                "--etcd-servers",
                etcd.url,
                "--cert-dir",
                folder,
                "--bind-address",
                "127.0.0.1",
                "--advertise-address",
                "127.0.0.1",
                "--secure-port",
                port,
                "--endpoint-reconciler-type=none",
                "--service-account-key-file",
                key,
                "--service-account-signing-key-file",
                key,
                "--service-account-issuer",
                "https://localhost",
                "--token-auth-file",
                tokens,
                "--service-cluster-ip-range",
                "10.0.0.0/24");
    }

    private boolean isReady() throws IOException {
        try (Program probe = new Program(Map.of(), command("get", "--raw", "/readyz"))) {
            return probe.awaitExit() == 0;
        }
    }

    private String kubectl(Object... arguments) throws IOException {
        return Program.outputOf(command(arguments));
    }

    /** It reads no configuration of the user's, so it can reach no other server. */
    private Object[] command(Object... arguments) {
        return Stream.concat(
                        Stream.of(
                                "kubectl",
                                "--kubeconfig",
                                "/dev/null",
                                "--cache-dir",
                                folder.resolve("cache"),
                                "--server",
                                "https://127.0.0.1:" + port,
                                "--certificate-authority",
                                folder.resolve("apiserver.crt"),
                                "--token",
                                TOKEN),
                        Stream.of(arguments))
                .toArray();
    }
}
