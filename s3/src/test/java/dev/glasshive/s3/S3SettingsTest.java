package dev.glasshive.s3;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.URI;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class S3SettingsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            s3://b                              | | aws b/ virtual
            S3://b/a/p@1/                       | | aws b/a/p@1/ virtual
            s3://host:9000/b/p                  | AWS_ENDPOINT_URL=http://other | http://host:9000 b/p/ path
            s3://https://host:443/b             | | https://host:443 b/ path
            s3://http://[::1]:9000/b/p          | | http://[::1]:9000 b/p/ path
            s3://b/p                            | AWS_ENDPOINT_URL=http://m:1/ S3_ENDPOINT=other | http://m:1 b/p/ path
            s3://b/p                            | S3_ENDPOINT=m:1 | https://m:1 b/p/ path
            s3://b/p                            | S3_ENDPOINT=m:1 S3_USE_HTTPS=0 S3_USER_VIRTUAL_BUCKET=True | http://m:1 b/p/ virtual
            s3://b/p                            | S3_ENDPOINT= S3_USER_VIRTUAL_BUCKET=false | aws b/p/ path
            """)
    void readsTritonsUrlsAndKServesVariables(String url, String variables, String expected) {
        S3Settings settings = read(url, variables);

        assertThat(settings.endpoint().map(URI::toString).orElse("aws") + " " + settings.bucket() + "/"
                        + settings.prefix() + (settings.isPathStyle() ? " path" : " virtual"))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            s3://                         | | expected a URL
            s3://host:9000                | | expected a URL
            s3://id:secret@b/p            | | must hold no keys
            s3://id:a/secret@b/p          | | must hold no keys
            s3://https://id:secret@h:1/b  | | must hold no keys
            s3://b | AWS_ENDPOINT_URL=https://id:secret@h | AWS_ENDPOINT_URL: expected an endpoint
            s3://b | S3_VERIFY_SSL=perhaps | S3_VERIFY_SSL
            """)
    void aMistakeIsNamedWithoutAnySecret(String url, String variables, String words) {
        assertThatThrownBy(() -> read(url, variables))
                .hasMessageContaining(words)
                .hasMessageNotContaining("secret");
    }

    private static S3Settings read(String url, String variables) {
        return S3Settings.read(
                url,
                Stream.ofNullable(variables)
                        .flatMap(all -> Stream.of(all.split(" ")))
                        .map(pair -> pair.split("=", 2))
                        .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1])));
    }
}
