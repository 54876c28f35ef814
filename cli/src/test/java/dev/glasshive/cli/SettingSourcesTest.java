package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.core.config.ClusterSettings;
import dev.glasshive.core.config.ConnectionSettings;
import dev.glasshive.core.config.FrameworkSettings;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.config.ResidencySettings;
import dev.glasshive.core.config.RunSettings;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.config.StateSettings;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.core.repository.source.FolderSource;
import dev.glasshive.worker.host.RunMemory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingSourcesTest {
    @TempDir
    Path repository;

    private final List<String> notices = new ArrayList<>();

    private Machine machine = new Machine(8, 32L << 30, false);

    @ParameterizedTest
    @CsvSource({"2, 2", "1.5, 2", "500m, 1", "2500m, 3"})
    void aPodsCpuRequestDecidesItsSlotsAndProcessesOnALargeNode(String request, int cores) {
        machine = new Machine(64, 4L << 30, true);

        ServerSettings settings = resolve(
                Map.of("--python", "python"), Map.of("KUBERNETES_SERVICE_HOST", "x", "GLASSHIVE_CPUS", request));

        assertThat(List.of(
                        settings.threads(),
                        settings.runs().cpus(),
                        settings.workers().pythonWorkers()))
                .containsOnly(cores);
        assertThat(notices).isEmpty();
    }

    @Test
    void aPodOnALargeNodeIsToldOfCpusAndSettingsThatPassItsLimitAreReported() {
        machine = new Machine(64, 1L << 30, true);

        resolve(Map.of("--memory", "900m"), Map.of("KUBERNETES_SERVICE_HOST", "x"));

        assertThat(String.join("\n", notices)).contains("64 cores", "set --cpus", "the limit is 1024m");
    }

    @Test
    void hasTheDocumentedDefaults() {
        ServerSettings settings = resolve(Map.of(), Map.of("GLASSHIVE_HOST", "", "HOME", "/home/me"));

        assertThat(settings.state().folder().toString())
                .matches("/home/me/.local/state/glasshive/junit\\w+-\\p{XDigit}{16}");
        assertThat(settings)
                .isEqualTo(new ServerSettings(
                        repository,
                        "127.0.0.1",
                        8080,
                        8081,
                        8082,
                        new WorkerSettings(1, Duration.ofSeconds(5), List.of(), List.of(), Optional.empty()),
                        8,
                        new RunSettings(8, 16, Optional.of(new RunMemory(16L << 30, 256L << 20))),
                        64 << 20,
                        256 << 20,
                        Duration.ofSeconds(60),
                        new ConnectionSettings(
                                10_000,
                                32 << 10,
                                Duration.ofSeconds(620),
                                Duration.ofSeconds(60),
                                Duration.ofSeconds(60),
                                Optional.empty(),
                                false),
                        new MetricsSettings(
                                List.of("model", "version", "vmodel"),
                                20_000,
                                List.of(),
                                List.of(),
                                Duration.ofSeconds(30),
                                Duration.ofMinutes(6),
                                Optional.empty(),
                                Optional.empty(),
                                Duration.ZERO),
                        new ResidencySettings(16L << 30, Duration.ofSeconds(2), Optional.empty(), Map.of()),
                        new StateSettings(settings.state().folder(), false, 256 << 20),
                        new FrameworkSettings(Duration.ofSeconds(15), Quotas.NONE),
                        AccessSettings.DEFAULTS,
                        Optional.empty()));
        assertThat(notices).isEmpty();
    }

    @Test
    void aFlagBeatsAVariableWhichBeatsTheFile() throws IOException {
        Files.writeString(repository.resolve("glasshive.yaml"), "http-port: 1\ngrpc_port: 1\nops-port: 1\n");

        ServerSettings settings =
                resolve(Map.of("--http-port", "3"), Map.of("GLASSHIVE_HTTP_PORT", "2", "GLASSHIVE_GRPC_PORT", "2"));

        assertThat(List.of(settings.httpPort(), settings.grpcPort(), settings.opsPort()))
                .containsExactly(3, 2, 1);
    }

    @Test
    void mlServersFileCountsLeastAndWhatItHasInVainIsReported() throws IOException {
        Files.writeString(
                repository.resolve("settings.json"),
                "\uFEFF{\"http_port\": 1, \"grpc_port\": 1, \"parallel_workers\": 0.0, \"kafka_enabled\": true,\r\n"
                        + "\"grpc_max_message_length\": 2147483647, \"metrics_endpoint\": null}\r\n");
        Files.writeString(repository.resolve("glasshive.yaml"), "grpc-port:\u00A02\nmemory\u00A0: 2\u00A0GB");

        ServerSettings settings = resolve(Map.of(), Map.of());

        assertThat(List.of(
                        settings.httpPort(),
                        settings.grpcPort(),
                        settings.workers().count()))
                .containsExactly(1, 2, 0);
        assertThat(settings.residency().memory()).isEqualTo(2L << 30);
        assertThat(settings.maxRequestSize()).isEqualTo(1 << 30);
        assertThat(String.join("\n", notices))
                .contains("'kafka_enabled' is ignored", "lowered to 1g", "'metrics_endpoint' is ignored");
    }

    @Test
    void aClustersSettingsAreCheckedAndReportedWithoutEtcd() {
        assertThat(resolve(Map.of("--node-id", "a"), Map.of()).cluster()).isEmpty();
        assertThat(notices).contains("--node-id has no effect without --etcd");

        ClusterSettings cluster = resolve(
                        Map.of("--etcd", "http://one, http://[::1]:2380/", "--etcd-prefix", "/x"),
                        Map.of("GLASSHIVE_CLUSTER_SECRET_FILE", "s"))
                .cluster()
                .orElseThrow();
        assertThat(cluster.etcd().endpoints() + cluster.etcd().prefix())
                .isEqualTo("[http://one:2379, http://[::1]:2380]/x/");
        assertThatThrownBy(() -> resolve(Map.of("--etcd", "http://me:pa55@one"), Map.of()))
                .hasMessageContaining("--etcd: expected URLs")
                .hasMessageNotContaining("pa55");
        assertThatThrownBy(() -> resolve(Map.of("--etcd", "http://one", "--etcd-ca", "ca"), Map.of()))
                .hasMessageContaining("https://");
    }

    @Test
    void aListInTheFileMayBeWrittenEitherWay() throws IOException {
        Files.writeString(
                repository.resolve("glasshive.yaml"),
                "metrics-labels: [model, type]\nmetrics-per-model: queue_delay_seconds, age_at_eviction_seconds");

        MetricsSettings metrics = resolve(Map.of(), Map.of()).metrics();

        assertThat(metrics.labels()).containsExactly("model", "type");
        assertThat(metrics.perModel()).hasSize(2);
    }

    @Test
    void theFileGivesWeightsAsASectionAndFoldersFromItsOwn() throws IOException {
        Files.writeString(
                repository.resolve("glasshive.yaml"),
                "plugins: _plugins\nplugin-weights:\n  least_loaded: 3\n  mine: 0\nmemory: 1g\npoll-interval: 0");

        assertThat(resolve(Map.of(), Map.of()).residency())
                .isEqualTo(new ResidencySettings(
                        1 << 30,
                        Duration.ZERO,
                        Optional.of(repository.resolve("_plugins")),
                        Map.of("least_loaded", 3, "mine", 0)));
    }

    @Test
    void theStateMayNotLieInTheRepository() {
        assertThatThrownBy(() -> resolve(Map.of("--state", repository + "/a/b"), Map.of()))
                .hasMessageContaining("lies in the repository");
    }

    @Test
    void whatKubernetesInjectsIsIgnoredWithANotice() {
        Map<String, String> injected = Map.of(
                "GLASSHIVE_PORT", "tcp://10.0.0.1:8080",
                "GLASSHIVE_HTTP_PORT", "tcp://10.0.0.2:80",
                "GLASSHIVE_SERVICE_HOST", "10.0.0.1",
                "GLASSHIVE_SERVICE_PORT", "8080",
                "GLASSHIVE_SERVICE_PORT_HTTP_API", "8080",
                "GLASSHIVE_PORT_8080_TCP", "tcp://10.0.0.1:8080",
                "GLASSHIVE_PORT_8080_TCP_PORT", "8080",
                "GLASSHIVE_PORT_8080_TCP_PROTO", "tcp",
                "GLASSHIVE_PORT_8080_TCP_ADDR", "10.0.0.1");

        assertThat(resolve(Map.of(), injected).httpPort()).isEqualTo(8080);
        assertThat(notices)
                .singleElement()
                .asString()
                .contains(injected.keySet())
                .contains("Kubernetes");
    }

    @ParameterizedTest
    @CsvSource({
        "GLASSHIVE_PORT, 9000, unknown variable GLASSHIVE_PORT",
        "GLASSHIVE_TIMEOUT, 30, GLASSHIVE_TIMEOUT: expected a duration with its unit",
        "--http-port, 70000, --http-port: expected a whole number from 0 to 65535",
        "--metrics-scrape-interval, 1us, at least 10ms",
        "--workers, -1, --workers: expected a whole number from 0",
        "--worker-grace, 10ms, --worker-grace: expected a duration of at least 1s",
        "--worker-java-opts, Xmx1g, --worker-java-opts: expected options",
        "--max-request-size, 2g, to 1g",
        "--metrics-labels, 'model,none', '--metrics-labels: expected none, or some of model'",
        "--metrics-per-model, requests_total, queue_delay_seconds",
        "--metrics-otlp-endpoint, collector:4318, expected a URL"
    })
    void aBadSettingIsNamed(String name, String value, String message) {
        assertThatThrownBy(() -> resolve(Map.of(name, value), Map.of(name, value)))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining(message);
    }

    @Test
    void theRepositoryMustBeAFolder() {
        assertThatThrownBy(() -> SettingSources.resolve(
                        new FolderSource(repository.resolve("absent")), Map.of(), Map.of(), notices::add))
                .hasMessageContaining("absent does not exist");
    }

    private ServerSettings resolve(Map<String, String> flags, Map<String, String> environment) {
        return SettingSources.resolve(new FolderSource(repository), flags, environment, machine, notices::add);
    }

    @Test
    void theCoresAreSharedAmongTheWorkersAndWorkerSettingsWithoutWorkersAreReported() {
        assertThat(resolve(Map.of("--workers", "3"), Map.of()).threads()).isEqualTo(2);
        assertThat(resolve(Map.of("--workers", "64"), Map.of()).threads()).isOne();
        resolve(Map.of("--workers", "0", "--worker-java-opts", "-Xmx1g"), Map.of());
        assertThat(notices).containsExactly("--worker-java-opts has no effect with --workers 0");
    }
}
