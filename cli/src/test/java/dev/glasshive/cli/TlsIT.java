package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.ServerLiveRequest;
import dev.glasshive.core.config.Tls;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import io.grpc.TlsChannelCredentials;
import io.grpc.netty.NettyChannelBuilder;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TlsIT {
    @TempDir
    Path repository;

    @TempDir
    Path files;

    private X509Bundle authority;

    @BeforeEach
    void writeFiles() throws Exception {
        Models.times(2).write(repository.resolve("m.onnx"));
        authority = new CertificateBuilder()
                .subject("CN=authority")
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
        Files.writeString(files.resolve("ca"), authority.getCertificatePEM());
        Files.writeString(files.resolve("token"), "t0ken\n");
    }

    @Test
    void allThreePortsAdmitOnlyClientsWithACertificate() throws Exception {
        issue("server", new CertificateBuilder().rsa2048());
        issue("client", new CertificateBuilder().algorithm(CertificateBuilder.Algorithm.ed25519));
        try (Glasshive server = Glasshive.start(
                Map.of(),
                "serve",
                repository,
                "--tls-cert",
                file("server.crt"),
                "--tls-key",
                file("server.key"),
                "--tls-client-ca",
                file("ca"),
                "--admin-token-file",
                file("token"))) {
            String url = server.find("metrics +(https://\\S+)");
            List<Object> set = List.of("vmodel", "set", "v", "m", "--url", url, "--tls-ca", file("ca"));
            List<Object> identity = List.of("--tls-cert", file("client.crt"), "--tls-key", file("client.key"));
            assertThat(run(1, set, List.of())).hasLineCount(1).contains("--tls-cert");
            assertThat(run(1, set, identity)).contains("401");
            assertThat(run(0, set, identity, "--admin-token-file", file("token")))
                    .contains("DEFINED");
            assertThat(run(0, List.of("events", "--model", "v", "--url", url, "--tls-ca", file("ca")), identity))
                    .contains("VMODEL_UPDATE", "v DEFINED active=m");

            KeyManager[] keys = Tls.identity(file("client.crt"), file("client.key"), "--tls-")
                    .getKeyManagers();
            assertThat(isLive(server, keys)).containsExactly(true, true);
            assertThat(isLive(server, new KeyManager[0])).containsExactly(false, false);
            assertThatThrownBy(() -> server.rest().get("/v2")).hasCauseInstanceOf(IOException.class);
            assertThat(server.program().output()).doesNotContain("Exception", "t0ken");
        }
    }

    @Test
    void allThreePortsFollowASecretThatIsSwappedAndKeepTheLastGoodOne() throws Exception {
        Path secret = Files.createDirectory(files.resolve("secret"));
        SSLContext first = renew(secret, "first");
        for (String name : List.of("server.crt", "server.key", "ca")) {
            Files.createSymbolicLink(secret.resolve(name), Path.of("..data", name));
        }
        try (Glasshive server = Glasshive.start(
                Map.of(),
                "serve",
                repository,
                "--workers",
                0,
                "--tls-cert",
                secret.resolve("server.crt"),
                "--tls-key",
                secret.resolve("server.key"),
                "--tls-client-ca",
                secret.resolve("ca"))) {
            assertThat(admits(server, first)).containsOnly(true);

            SSLContext second = renew(secret, "second");
            Await.value(() -> admits(server, second), List.of(true, true, true));
            // This client still trusts the server, and offers to resume its sessions.
            assertThat(admits(server, first)).containsOnly(false);

            Path chain = secret.resolve("server.crt");
            Files.writeString(chain, Files.readString(chain).substring(0, 200));
            server.program().awaitOutput("stays in use");
            assertThat(admits(server, second)).containsOnly(true);
            assertThat(server.program().output()).containsOnlyOnce("--tls-cert: ");
        }
    }

    @Test
    void filesThatCannotWorkStopTheStart() throws Exception {
        issue("a", new CertificateBuilder());
        issue("b", new CertificateBuilder());
        List<Object> serve =
                List.of("serve", repository, "--workers", 0, "--http-port", 0, "--grpc-port", 0, "--ops-port", 0);

        assertThat(run(2, serve, List.of("--tls-cert", file("a.crt")))).contains("needs both");
        assertThat(run(2, serve, List.of("--tls-cert", file("a.crt"), "--tls-key", file("b.key"))))
                .contains("is not the key of");
        assertThat(run(2, serve, List.of("--tls-cert", file("a.key"), "--tls-key", file("a.key"))))
                .contains("has no certificate");
        assertThat(run(2, serve, List.of("--admin-token-file", file("a.key"))))
                .contains("must hold one token")
                .doesNotContain("BEGIN");
    }

    /** Swaps in files of a new authority, as Kubernetes does. Returns a client of that authority, which trusts any server. */
    private SSLContext renew(Path secret, String name) throws Exception {
        authority = new CertificateBuilder()
                .subject("CN=" + name)
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
        issue("server", new CertificateBuilder());
        issue("client", new CertificateBuilder());
        Path folder = Files.createDirectory(secret.resolve(name));
        Files.writeString(folder.resolve("ca"), authority.getCertificatePEM());
        Files.copy(file("server.crt"), folder.resolve("server.crt"));
        Files.copy(file("server.key"), folder.resolve("server.key"));
        Files.move(
                Files.createSymbolicLink(secret.resolve("..new"), folder),
                secret.resolve("..data"),
                StandardCopyOption.ATOMIC_MOVE);
        SSLContext client = SSLContext.getInstance("TLS");
        client.init(
                Tls.identity(file("client.crt"), file("client.key"), "").getKeyManagers(),
                InsecureTrustManagerFactory.INSTANCE.getTrustManagers(),
                null);
        return client;
    }

    /** Whether each port answers a new connection. One that does must show a certificate of the newest authority. */
    private List<Boolean> admits(Glasshive server, SSLContext client) throws Exception {
        List<Boolean> answers = new ArrayList<>();
        for (String port : List.of("REST", "gRPC", "metrics")) {
            try (SSLSocket socket =
                    (SSLSocket) client.getSocketFactory().createSocket("127.0.0.1", server.port(port))) {
                socket.setSoTimeout(30_000);
                if (port.equals("gRPC")) {
                    // An HTTP/2 server speaks first.
                    SSLParameters parameters = socket.getSSLParameters();
                    parameters.setApplicationProtocols(new String[] {"h2"});
                    socket.setSSLParameters(parameters);
                } else {
                    socket.getOutputStream().write("GET /v2 HTTP/1.1\r\n\r\n".getBytes(StandardCharsets.US_ASCII));
                }
                boolean answered = socket.getInputStream().read() >= 0;
                if (answered) {
                    X509Certificate shown =
                            (X509Certificate) socket.getSession().getPeerCertificates()[0];
                    assertThat(shown.getIssuerX500Principal())
                            .isEqualTo(authority.getCertificate().getSubjectX500Principal());
                }
                answers.add(answered);
            } catch (IOException refused) {
                answers.add(false);
            }
        }
        return answers;
    }

    /** Over REST, and over gRPC. */
    private List<Boolean> isLive(Glasshive server, KeyManager[] keys) throws Exception {
        TrustManager[] trusted = Tls.trust(file("ca"), "").getTrustManagers();
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys, trusted, null);
        boolean rest = HttpClient.newBuilder()
                .sslContext(context)
                .build()
                .sendAsync(
                        HttpRequest.newBuilder(URI.create(server.find("REST +(\\S+)") + "/v2/health/live"))
                                .build(),
                        HttpResponse.BodyHandlers.discarding())
                .handle((reply, failure) -> failure == null && reply.statusCode() == 200)
                .join();
        TlsChannelCredentials.Builder credentials =
                TlsChannelCredentials.newBuilder().trustManager(trusted);
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        "127.0.0.1",
                        server.port("gRPC"),
                        (keys.length == 0 ? credentials : credentials.keyManager(keys)).build())
                .proxyDetector(address -> null)
                .build();
        try {
            return List.of(
                    rest,
                    GRPCInferenceServiceGrpc.newBlockingStub(channel)
                            .serverLive(ServerLiveRequest.getDefaultInstance())
                            .getLive());
        } catch (StatusRuntimeException e) {
            return List.of(rest, false);
        } finally {
            channel.shutdownNow();
        }
    }

    /** An RSA key is written in the older form, as cert-manager does. */
    private void issue(String name, CertificateBuilder builder) throws Exception {
        X509Bundle bundle =
                builder.subject("CN=" + name).addSanIpAddress("127.0.0.1").buildIssuedBy(authority);
        Files.writeString(file(name + ".crt"), bundle.getCertificatePEM());
        Files.writeString(file(name + ".key"), bundle.getPrivateKeyPEM());
        if (bundle.getKeyPair().getPrivate().getAlgorithm().equals("RSA")) {
            try (JcaPEMWriter pem = new JcaPEMWriter(Files.newBufferedWriter(file(name + ".key")))) {
                pem.writeObject(bundle.getKeyPair().getPrivate());
            }
        }
    }

    private Path file(String name) {
        return files.resolve(name);
    }

    private static String run(int status, List<Object> command, List<Object> options, Object... more)
            throws IOException {
        return Glasshive.outputOf(
                status,
                Stream.of(command, options, List.of(more)).flatMap(List::stream).toArray());
    }
}
