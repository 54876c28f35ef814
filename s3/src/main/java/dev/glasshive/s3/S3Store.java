package dev.glasshive.s3;

import dev.glasshive.core.config.Tls;
import dev.glasshive.core.repository.bucket.ObjectStore;
import dev.glasshive.core.repository.bucket.StoreFault;
import dev.glasshive.core.repository.bucket.StoredObject;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.codec.digest.DigestUtils;
import software.amazon.awssdk.auth.credentials.AnonymousCredentialsProvider;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.retry.RetryMode;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.SdkHttpConfigurationOption;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.regions.providers.AwsProfileRegionProvider;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.EncodingType;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.S3Object;
import software.amazon.awssdk.utils.AttributeMap;

/** An {@link ObjectStore} on the AWS SDK, which tries each request three times. */
public final class S3Store implements ObjectStore {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);

    /** Three silences must end within a request's usual deadline, so that its caller learns the cause. */
    private static final Duration SILENCE_TIMEOUT = Duration.ofSeconds(8);

    /** For all attempts at a request, until the head of its reply or all of a listing's page. */
    private static final Duration CALL_TIMEOUT = Duration.ofSeconds(40);

    private static final Duration UPLOAD_TIMEOUT = Duration.ofMinutes(15);

    /** For downloads, prefetches, pushes and a listing together. */
    private static final int MAX_CONNECTIONS = 48;

    private final S3Settings settings;
    private final SdkHttpClient http;
    private final S3Client client;

    public S3Store(S3Settings settings) {
        this.settings = settings;
        this.http = httpClient(settings);
        S3ClientBuilder builder = S3Client.builder()
                .httpClient(http)
                .region(regionOf(settings))
                .forcePathStyle(settings.isPathStyle())
                .crossRegionAccessEnabled(settings.endpoint().isEmpty())
                // Many compatible stores lack the newer checksums and chunked uploads. An upload has its MD5 instead.
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .serviceConfiguration(service -> service.chunkedEncodingEnabled(false))
                .overrideConfiguration(
                        calls -> calls.retryStrategy(RetryMode.STANDARD).apiCallTimeout(CALL_TIMEOUT));
        settings.endpoint().ifPresent(builder::endpointOverride);
        if (settings.isAnonymous()) {
            builder.credentialsProvider(AnonymousCredentialsProvider.create());
        }
        this.client = builder.build();
    }

    @Override
    public String location() {
        return settings.url();
    }

    @Override
    public String identity() {
        return settings.endpoint().map(URI::getAuthority).orElse("aws") + "/" + settings.bucket() + "/"
                + settings.prefix();
    }

    @Override
    public void list(String prefix, Consumer<List<StoredObject>> pages) throws StoreFault {
        String token = null;
        do {
            String from = token;
            // Without the encoding, one key with a control character would make the whole page bad XML.
            ListObjectsV2Response page = call(() -> client.listObjectsV2(request -> request.bucket(settings.bucket())
                    .prefix(settings.prefix() + prefix)
                    .encodingType(EncodingType.URL)
                    .continuationToken(from)));
            token = page.nextContinuationToken();
            // An empty or cut reply, as from a proxy or a web server, must not pass for an empty bucket.
            if (page.isTruncated() == null || (page.isTruncated() && (token == null || token.equals(from)))) {
                throw new StoreFault(
                        StoreFault.Kind.REFUSED, "the store's reply is no whole listing; is the endpoint right?");
            }
            token = page.isTruncated() ? token : null;
            pages.accept(page.contents().stream()
                    .filter(object -> object.key().startsWith(settings.prefix() + prefix))
                    .map(this::toStored)
                    .toList());
        } while (token != null);
    }

    @Override
    public InputStream get(StoredObject object, long offset, boolean isWhole) throws StoreFault {
        ResponseInputStream<GetObjectResponse> reply =
                call(() -> client.getObject(request -> request.bucket(settings.bucket())
                        .key(settings.prefix() + object.key())
                        .ifMatch("\"" + object.etag() + "\"")
                        .range(isWhole && offset == 0 ? null : "bytes=" + offset + "-" + (object.size() - 1))));
        // Not every store heeds the condition.
        String etag = reply.response().eTag();
        if (etag != null && !bare(etag).equals(object.etag())) {
            reply.abort();
            throw new StoreFault(StoreFault.Kind.CHANGED, "the object has just changed");
        }
        return new Body(reply);
    }

    @Override
    public void put(String key, Path file, boolean onlyIfAbsent) throws IOException {
        String md5;
        try (InputStream in = Files.newInputStream(file)) {
            md5 = Base64.getEncoder().encodeToString(DigestUtils.md5(in));
        }
        call(() -> client.putObject(
                request -> request.bucket(settings.bucket())
                        .key(settings.prefix() + key)
                        .contentMD5(md5)
                        .ifNoneMatch(onlyIfAbsent ? "*" : null)
                        .overrideConfiguration(own -> own.apiCallTimeout(UPLOAD_TIMEOUT)),
                RequestBody.fromFile(file)));
    }

    @Override
    public void delete(String key) throws StoreFault {
        call(() ->
                client.deleteObject(request -> request.bucket(settings.bucket()).key(settings.prefix() + key)));
    }

    @Override
    public void close() {
        client.close();
        http.close();
    }

    private StoredObject toStored(S3Object object) {
        return new StoredObject(
                object.key().substring(settings.prefix().length()),
                bare(Objects.requireNonNullElse(object.eTag(), "")),
                Objects.requireNonNullElse(object.size(), 0L),
                Objects.requireNonNullElse(object.lastModified(), Instant.EPOCH).toEpochMilli());
    }

    /** Stores differ in whether they quote an ETag. */
    private static String bare(String etag) {
        return etag.replace("\"", "");
    }

    private static <T> T call(Supplier<T> request) throws StoreFault {
        try {
            return request.get();
        } catch (RuntimeException e) {
            // Besides its own, the SDK throws others for credentials that it cannot read, and once it is closed.
            throw S3Faults.of(e);
        }
    }

    /** The machine's metadata service is not asked, since that takes seconds where there is none. */
    private static Region regionOf(S3Settings settings) {
        try {
            return settings.region().map(Region::of).orElseGet(() -> new AwsProfileRegionProvider().getRegion());
        } catch (SdkException e) {
            return Region.US_EAST_1;
        }
    }

    private static SdkHttpClient httpClient(S3Settings settings) {
        Apache5HttpClient.Builder builder = Apache5HttpClient.builder()
                .maxConnections(MAX_CONNECTIONS)
                .connectionTimeout(CONNECT_TIMEOUT)
                .socketTimeout(SILENCE_TIMEOUT);
        if (settings.verifiesTls()) {
            settings.authorities()
                    .map(file -> Tls.trust(file, "AWS_CA_BUNDLE"))
                    .ifPresent(trust -> builder.tlsTrustManagersProvider(trust::getTrustManagers));
        }
        return builder.buildWithDefaults(AttributeMap.builder()
                .put(SdkHttpConfigurationOption.TRUST_ALL_CERTIFICATES, !settings.verifiesTls())
                .build());
    }

    /** An object's content, whose failures are {@link StoreFault}s. */
    private static final class Body extends InputStream {
        private final ResponseInputStream<GetObjectResponse> reply;
        private boolean hasEnded;

        Body(ResponseInputStream<GetObjectResponse> reply) {
            this.reply = reply;
        }

        @Override
        public int read() throws StoreFault {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }

        @Override
        public int read(byte[] into, int offset, int length) throws StoreFault {
            try {
                int count = reply.read(into, offset, length);
                hasEnded = count < 0;
                return count;
            } catch (IOException | SdkException e) {
                throw S3Faults.ofStream(e);
            }
        }

        /** Closing alone would read the rest of the object. */
        @Override
        public void close() throws IOException {
            if (hasEnded) {
                reply.close();
            } else {
                reply.abort();
            }
        }
    }
}
