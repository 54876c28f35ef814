package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.Secrets;
import dev.glasshive.core.config.Tls;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClusterAccessIT {
    @TempDir
    Path folder;

    @Test
    void keysAndRatesAreCheckedOnlyOnTheNodeThatReceivesARequest() throws IOException {
        Path callers = Files.writeString(
                folder.resolve("callers.yaml"), "ann: {key_sha256: " + Secrets.hash("k") + ", models: m2}");
        try (Mesh mesh = new Mesh(folder, 2)) {
            Files.writeString(mesh.repository.resolve("m2/model.yaml"), "memory: 1m\nmax_rate: 0.001");
            mesh.flags.addAll(List.of("--callers", callers));
            mesh.startLevel("a", "b");

            // Only one node holds the model, so the other forwards its request.
            assertThat(Stream.of("a", "b", "a", "b"))
                    .map(node -> mesh.node(node)
                            .rest()
                            .post("/v2/models/m2/infer", Mesh.row(3), "Authorization", "Bearer k")
                            .status())
                    .containsExactly(200, 200, 429, 429);
            assertThat(mesh.holders("m2")).hasSize(1);
            assertThat(mesh.sum("glasshive_caller_requests_total", "caller", "ann"))
                    .isEqualTo(4);
            JsonNode report = mesh.node("a").ops().get("/api/v1/models/m2").json();
            assertThat(report.at("/recent/failed_requests").findValuesAsText("caller_name"))
                    .containsExactly("ann", "ann");
            assertThat(report.at("/causes/0/evidence").asText()).contains("2 of 4 requests", "max_rate");
        }
    }

    @Test
    void theCertificatesOfEtcdAndOfTheLinkFollowTheirFiles() throws Exception {
        Path ca = folder.resolve("ca");
        Path cert = folder.resolve("cert");
        Path key = folder.resolve("key");
        issue("first");
        EtcdServer etcd = new EtcdServer(
                folder, "https", "--cert-file", cert, "--key-file", key, "--trusted-ca-file", ca, "--client-cert-auth");
        try (Mesh mesh = new Mesh(folder, 2, etcd)) {
            mesh.flags.addAll(List.of("--etcd-ca", ca, "--etcd-cert", cert, "--etcd-key", key));
            mesh.flags.addAll(List.of("--cluster-tls-cert", cert, "--cluster-tls-key", key));
            mesh.start("a");

            etcd.close();
            issue("second");
            etcd.start();

            Rest ops = mesh.node("a").ops();
            Await.value(
                    () -> ops.send("PUT", "/api/v1/vmodels/v", "{\"target\":\"m2\"}")
                                    .status()
                            / 100,
                    2);
            String address = Await.until(
                    () -> ops.get("/api/v1/nodes").json().at("/nodes/0/address").asText(), text -> !text.isEmpty());
            mesh.node("a").program().awaitOutput("read again: " + cert);
            SSLContext trusting = SSLContext.getInstance("TLS");
            trusting.init(null, Tls.trust(ca, "").getTrustManagers(), null);
            int port = Integer.parseInt(address.substring(address.lastIndexOf(':') + 1));
            try (SSLSocket link = (SSLSocket) trusting.getSocketFactory().createSocket("127.0.0.1", port)) {
                assertThat(link.getSession().getPeerPrincipal().getName()).isEqualTo("CN=second");
            }
        }
    }

    /** Replaces the authority as well as the certificate. */
    private void issue(String name) throws Exception {
        X509Bundle authority = new CertificateBuilder()
                .subject("CN=authority " + name)
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
        X509Bundle issued = new CertificateBuilder()
                .subject("CN=" + name)
                .addSanIpAddress("127.0.0.1")
                .buildIssuedBy(authority);
        Files.writeString(folder.resolve("ca"), authority.getCertificatePEM());
        Files.writeString(folder.resolve("cert"), issued.getCertificatePEM());
        Files.writeString(folder.resolve("key"), issued.getPrivateKeyPEM());
    }
}
