package dev.glasshive.cli.outside;

import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/** A real MinIO on loopback, with one bucket, and keys that exist nowhere else. */
final class MinioServer implements AutoCloseable {
    static final String BUCKET = "models";
    static final String ACCESS_KEY = "ACCESSKEYOFTHISTEST";
    static final String SECRET_KEY = "secret-of-this-test";

    final int port = EtcdServer.freePort();
    private final Program program;
    private final S3Client client;

    MinioServer(Path folder) throws IOException {
        program = new Program(
                Map.of(
                        "MINIO_ROOT_USER",
                        ACCESS_KEY,
                        "MINIO_ROOT_PASSWORD",
                        SECRET_KEY,
                        "MINIO_UPDATE",
                        "off",
                        "MINIO_BROWSER",
                        "off",
                        "MINIO_CI_CD",
                        "on"),
                "minio",
                "server",
                folder.resolve("data"),
                "--address",
                "127.0.0.1:" + port,
                "--certs-dir",
                folder.resolve("certs"));
        client = S3Client.builder()
                .endpointOverride(URI.create("http://127.0.0.1:" + port))
                .region(Region.US_EAST_1)
                .forcePathStyle(true)
                .credentialsProvider(
                        StaticCredentialsProvider.create(AwsBasicCredentials.create(ACCESS_KEY, SECRET_KEY)))
                .build();
        Await.value(this::makeBucket, true);
    }

    /** The variables of a server that reaches the store on this port, and looks for credentials nowhere else. */
    static Map<String, String> variables(int port) {
        return new HashMap<>(Map.of(
                "AWS_ENDPOINT_URL",
                "http://127.0.0.1:" + port,
                "AWS_ACCESS_KEY_ID",
                ACCESS_KEY,
                "AWS_SECRET_ACCESS_KEY",
                SECRET_KEY,
                "AWS_EC2_METADATA_DISABLED",
                "true",
                "AWS_CONFIG_FILE",
                "/dev/null",
                "AWS_SHARED_CREDENTIALS_FILE",
                "/dev/null"));
    }

    void put(String key, byte[] content) {
        client.putObject(request -> request.bucket(BUCKET).key(key), RequestBody.fromBytes(content));
    }

    void putAll(String prefix, Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                put(prefix + "/" + folder.relativize(file), Files.readAllBytes(file));
            }
        }
    }

    void delete(String key) {
        client.deleteObject(request -> request.bucket(BUCKET).key(key));
    }

    List<String> keys(String prefix) {
        return client.listObjectsV2(request -> request.bucket(BUCKET).prefix(prefix)).contents().stream()
                .map(S3Object::key)
                .toList();
    }

    @Override
    public void close() {
        client.close();
        program.close();
    }

    private boolean makeBucket() {
        try {
            client.createBucket(request -> request.bucket(BUCKET));
            return true;
        } catch (SdkException notUpYet) {
            return false;
        }
    }
}
