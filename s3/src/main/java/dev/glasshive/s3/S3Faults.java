package dev.glasshive.s3;

import dev.glasshive.common.Text;
import dev.glasshive.core.repository.bucket.StoreFault;
import dev.glasshive.core.repository.bucket.StoreFault.Kind;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLException;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.core.exception.ApiCallTimeoutException;

/**
 * Puts the SDK's failures into an operator's words. A store's own message can repeat the request's credentials, and
 * callers of models read ours, so only its status and its code are kept.
 */
final class S3Faults {
    private static final Map<String, String> ADVICE_BY_CODE = Map.of(
            "NoSuchBucket", "the bucket does not exist",
            "InvalidAccessKeyId", "it does not know the access key",
            "SignatureDoesNotMatch", "the secret key is wrong",
            "ExpiredToken", "the credentials have expired",
            "AccessDenied", "the credentials do not allow this",
            "RequestTimeTooSkewed", "this machine's clock is wrong",
            "PermanentRedirect", "the bucket is in another region (AWS_REGION)",
            "AuthorizationHeaderMalformed", "the region (AWS_REGION) may be wrong",
            "SlowDown", "it is throttling requests",
            "InvalidObjectState", "the object is archived");

    private S3Faults() {}

    static StoreFault of(Exception failure) {
        if (failure instanceof AwsServiceException reply) {
            return ofReply(reply);
        }
        return new StoreFault(Kind.UNREACHABLE, describe(failure));
    }

    static StoreFault ofStream(Exception failure) {
        boolean isDamaged = String.valueOf(failure.getMessage()).contains("checksum");
        return new StoreFault(
                Kind.BROKEN,
                isDamaged
                        ? "its bytes do not have the store's checksum"
                        : "the transfer broke off: " + describe(failure));
    }

    private static StoreFault ofReply(AwsServiceException reply) {
        String code = Optional.ofNullable(reply.awsErrorDetails())
                .map(details -> details.errorCode())
                .filter(text -> text.matches("([A-Z][a-z]+|[A-Z]{1,3}\\d?){1,8}") && !text.matches("[A-Z\\d]+"))
                .orElse("");
        int status = reply.statusCode();
        String advice = ADVICE_BY_CODE.getOrDefault(code, status == 429 ? "it is throttling requests" : "");
        boolean hasChanged = status == 412 || status == 416 || code.matches("NoSuchKey|ConditionalRequestConflict");
        return new StoreFault(
                hasChanged ? Kind.CHANGED : Kind.REFUSED,
                "the store answered " + (status + " " + code).strip()
                        + (hasChanged ? ": the object has just changed" : advice.isEmpty() ? "" : ": " + advice));
    }

    private static String describe(Throwable failure) {
        Throwable last = failure;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            String message = String.valueOf(cause.getMessage());
            if (message.startsWith("Unable to load credentials")) {
                return "there are no credentials for the store; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or"
                        + " awsAnonymousCredential=true for a public bucket";
            } else if (cause instanceof SocketTimeoutException || cause instanceof ApiCallTimeoutException) {
                return "the store did not answer in time";
            } else if (cause instanceof ConnectException) {
                return "the store cannot be reached: its connection was refused";
            } else if (cause instanceof UnknownHostException) {
                return "the store cannot be reached: its host name is not known";
            } else if (cause instanceof SSLException) {
                return "TLS with the store failed (AWS_CA_BUNDLE, S3_USE_HTTPS): " + Text.shorten(message, 200);
            }
            last = cause;
        }
        return (last instanceof IOException
                        ? "the connection to the store was lost ("
                        : "the store's reply cannot be used (")
                + last.getClass().getSimpleName() + ")";
    }
}
