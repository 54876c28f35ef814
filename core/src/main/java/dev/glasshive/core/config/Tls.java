package dev.glasshive.core.config;

import dev.glasshive.common.Failures;
import dev.glasshive.common.FileReloader;
import dev.glasshive.common.SettingsException;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.InvalidKeyException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.spec.MGF1ParameterSpec;
import java.security.spec.PSSParameterSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;

/** Keys and certificates from PEM files. Each method throws a {@link SettingsException} that names the flag. */
public final class Tls {
    private static final char[] NO_PASSWORD = {};

    private Tls() {}

    /** Returns a port's context, which follows the files; empty if TLS is off. {@code protocol} adds what the port needs. */
    public static Optional<SslContext> forServer(
            AccessSettings settings, FileReloader reloader, UnaryOperator<SslContextBuilder> protocol) {
        return settings.tlsCert().map(chain -> {
            Path key = settings.tlsKey().orElseThrow();
            List<Path> files = Stream.concat(Stream.of(chain, key), settings.tlsClientCa().stream())
                    .toList();
            Supplier<SslContextBuilder> reader = () -> {
                SslContextBuilder builder = serverBuilder(chain, key, "--tls-");
                settings.tlsClientCa()
                        .ifPresent(file -> builder.trustManager(trust(file, "--tls-client-ca"))
                                .clientAuth(ClientAuth.REQUIRE));
                return protocol.apply(builder);
            };
            return ReloadingSslContext.watching(files, "--tls-cert", reader, reloader);
        });
    }

    /** Reads a server's chain and key, as {@link #identity} does, into a new builder. */
    public static SslContextBuilder serverBuilder(Path chainFile, Path keyFile, String flags) {
        return SslContextBuilder.forServer(identity(chainFile, keyFile, flags)).sslProvider(SslProvider.JDK);
    }

    /**
     * Reads a certificate chain and its key. Messages name the flags as {@code flags} followed by {@code cert} or
     * {@code key}.
     */
    public static KeyManagerFactory identity(Path chainFile, Path keyFile, String flags) {
        Certificate[] chain = certificates(chainFile, flags + "cert");
        PrivateKey key = key(keyFile, flags + "key");
        try {
            if (!belongTogether(key, chain[0].getPublicKey())) {
                throw new SettingsException(
                        flags + "key: " + keyFile + " is not the key of the first certificate in " + chainFile);
            }
            KeyStore store = emptyStore();
            store.setKeyEntry("own", key, NO_PASSWORD, chain);
            KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            factory.init(store, NO_PASSWORD);
            return factory;
        } catch (GeneralSecurityException | IOException e) {
            throw new SettingsException(flags + "cert, " + flags + "key: they cannot be used: " + e.getMessage(), e);
        }
    }

    public static TrustManagerFactory trust(Path file, String flag) {
        try {
            KeyStore store = emptyStore();
            for (Certificate certificate : certificates(file, flag)) {
                store.setCertificateEntry("ca" + store.size(), certificate);
            }
            TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            factory.init(store);
            return factory;
        } catch (GeneralSecurityException | IOException e) {
            throw new SettingsException(flag + ": " + file + " cannot be used: " + e.getMessage(), e);
        }
    }

    private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        return store;
    }

    /** Without this check the server would start with the wrong key, and every handshake would fail. */
    private static boolean belongTogether(PrivateKey key, PublicKey certified) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (key.getAlgorithm()) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> key.getAlgorithm();
                });
        if (key.getAlgorithm().equals("RSASSA-PSS")) {
            signature.setParameter(new PSSParameterSpec("SHA-256", "MGF1", MGF1ParameterSpec.SHA256, 32, 1));
        }
        signature.initSign(key);
        signature.update((byte) 1);
        byte[] signed = signature.sign();
        try {
            signature.initVerify(certified);
            signature.update((byte) 1);
            return signature.verify(signed);
        } catch (InvalidKeyException | SignatureException e) {
            return false;
        }
    }

    private static Certificate[] certificates(Path file, String flag) {
        List<Certificate> found = new ArrayList<>();
        for (Object block : blocks(file, flag)) {
            if (block instanceof X509CertificateHolder holder) {
                try {
                    found.add(new JcaX509CertificateConverter().getCertificate(holder));
                } catch (CertificateException e) {
                    throw new SettingsException(
                            flag + ": " + file + " has a damaged certificate: " + e.getMessage(), e);
                }
            }
        }
        if (found.isEmpty()) {
            throw new SettingsException(flag + ": " + file + " has no certificate in PEM form");
        }
        return found.toArray(Certificate[]::new);
    }

    private static PrivateKey key(Path file, String flag) {
        for (Object block : blocks(file, flag)) {
            if ((block instanceof PEMKeyPair pair ? pair.getPrivateKeyInfo() : block) instanceof PrivateKeyInfo key) {
                try {
                    return new JcaPEMKeyConverter().getPrivateKey(key);
                } catch (IOException e) {
                    throw new SettingsException(flag + ": " + file + " cannot be used: " + e.getMessage(), e);
                }
            }
        }
        throw new SettingsException(flag + ": " + file + " has no private key in PEM form without a password");
    }

    private static List<Object> blocks(Path file, String flag) {
        try (PEMParser parser =
                new PEMParser(new StringReader(Files.readString(file).replace("\uFEFF", "")))) {
            List<Object> blocks = new ArrayList<>();
            for (Object block = parser.readObject(); block != null; block = parser.readObject()) {
                blocks.add(block);
            }
            return blocks;
        } catch (IOException | IllegalStateException e) {
            throw new SettingsException(flag + ": " + file + " cannot be read as PEM: " + Failures.describe(e), e);
        }
    }
}
