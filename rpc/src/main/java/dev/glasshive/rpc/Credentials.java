package dev.glasshive.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.ssl.SslContext;
import java.security.GeneralSecurityException;
import java.util.Optional;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The shared secret, and optionally TLS, that agents require of each other over a network. */
public final class Credentials {
    private static final String ALGORITHM = "HmacSHA256";

    final Optional<Encryption> encryption;
    private final SecretKeySpec secret;

    /**
     * The client need not verify the certificate: the proofs cover it, so a man in the middle cannot present another.
     */
    public record Encryption(SslContext server, SslContext client) {}

    public Credentials(byte[] secret, Optional<Encryption> encryption) {
        this.secret = new SecretKeySpec(secret, ALGORITHM);
        this.encryption = encryption;
    }

    /** Signs the parts with the secret. A proof for one {@code purpose} is not valid for another. */
    public byte[] prove(String purpose, byte[]... parts) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(secret);
            mac.update((purpose + "\0").getBytes(UTF_8));
            for (byte[] part : parts) {
                mac.update(part);
            }
            return mac.doFinal();
        } catch (GeneralSecurityException e) {
            throw new LinkageError("every JVM has " + ALGORITHM, e);
        }
    }
}
