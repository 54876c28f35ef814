package dev.glasshive.api.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Failures;
import dev.glasshive.common.FileReloader;
import dev.glasshive.common.Secrets;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.core.request.Refusal;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decides who has sent a request, who may make a call that changes something, and which web pages may read answers. */
public final class AccessPolicy {
    private static final int MAX_TOKEN_LENGTH = 4096;
    private static final Pattern BEARER = Pattern.compile("(?i)bearer +(\\S+) *");
    private static final Pattern LOOPBACK = Pattern.compile("localhost|127(\\.\\d{1,3}){3}|\\[::1]");

    private static final Caller WITHOUT_KEY =
            Caller.unknown("this server has --callers, so the call needs the header Authorization: Bearer KEY");
    private static final Caller WITH_UNKNOWN_KEY =
            Caller.unknown("the Authorization header does not hold the bearer key of a caller in --callers");

    private final @Nullable Callers callers;
    private final String host;
    private final boolean loopback;
    private final List<String> corsOrigins;

    /** Null if the server has no admin token. */
    private volatile @Nullable String tokenHash;

    /** @throws SettingsException if the token cannot be read */
    public AccessPolicy(AccessSettings settings, String host, Optional<Callers> callers, FileReloader reloader) {
        this.callers = callers.orElse(null);
        this.host = host.toLowerCase(Locale.ROOT);
        InetAddress address = new InetSocketAddress(host, 0).getAddress();
        this.loopback = address != null && address.isLoopbackAddress();
        this.corsOrigins = settings.corsOrigins();
        settings.adminTokenFile()
                .ifPresent(file ->
                        reloader.watch(List.of(file), () -> readToken(file), token -> tokenHash = Secrets.hash(token)));
    }

    /** Reads the admin token. */
    public static String readToken(Path file) {
        return readToken(file, "--admin-token-file");
    }

    /** Reads a bearer token from the file of this flag. No error message includes any part of it. */
    public static String readToken(Path file, String flag) {
        String text;
        try (InputStream in = Files.newInputStream(file)) {
            text = new String(in.readNBytes(MAX_TOKEN_LENGTH + 1), UTF_8);
        } catch (IOException e) {
            throw new SettingsException(flag + ": " + file + " cannot be read: " + Failures.describe(e), e);
        }
        String token = text.replaceFirst("^\uFEFF", "").strip();
        if (text.length() > MAX_TOKEN_LENGTH || !token.matches("[!-~]+")) {
            throw new SettingsException(flag + ": " + file + " must hold one token of at most " + MAX_TOKEN_LENGTH
                    + " ASCII characters, without spaces, saved as UTF-8");
        }
        return token;
    }

    /** Returns whether every change is refused, as it is beyond loopback without a token. */
    public boolean refusesAll() {
        return tokenHash == null && !loopback;
    }

    public boolean hasToken() {
        return tokenHash != null;
    }

    public boolean hasCallers() {
        return callers != null;
    }

    /** Returns the sender of an inference request. It never throws: the checks of an unknown sender do. */
    public Caller callerOf(@Nullable String authorization) {
        if (callers == null) {
            return Caller.ANYONE;
        }
        if (authorization == null) {
            return WITHOUT_KEY;
        }
        String key = bearerOf(authorization);
        Caller known = key == null ? null : callers.withKeyHash(Secrets.hash(key));
        return known == null ? WITH_UNKNOWN_KEY : known;
    }

    /**
     * Returns the sender of a call that reads about models, or throws a {@link Refusal} if it is unknown. The admin
     * token sees every model, since it may load and unload them all.
     */
    public Caller readerOf(@Nullable String authorization) {
        Caller reader = callers == null || isAdmin(authorization) ? Caller.ANYONE : callerOf(authorization);
        reader.checkKey();
        return reader;
    }

    /** Throws a {@link Refusal} if a load or an unload on an inference port would be open to every caller. */
    public void checkCallersCannotChange() {
        if (callers != null && tokenHash == null) {
            throw Refusal.forbidden("with --callers, load and unload are off unless the server has --admin-token-file");
        }
    }

    /** Throws a {@link Refusal} unless a call with these headers may change something. */
    public void checkChange(@Nullable String authorization, @Nullable String origin, @Nullable String hostHeader) {
        if (tokenHash != null) {
            // A browser never adds a bearer token by itself, so whoever has it may come from anywhere.
            if (!isAdmin(authorization)) {
                throw Refusal.unauthenticated(
                        authorization == null
                                ? "this call changes something, and needs the header Authorization: Bearer with the token of --admin-token-file"
                                : "the Authorization header does not hold the bearer token of --admin-token-file");
            }
        } else if (!loopback) {
            throw Refusal.forbidden("calls that change something are off, because the server listens beyond loopback;"
                    + " to enable them, start it with --admin-token-file and send that token as Authorization: Bearer");
        } else if (hostHeader != null && !namesThisHost(hostHeader)) {
            // A web page can make its own host name resolve to loopback (DNS rebinding), which passes the Origin check.
            throw Refusal.forbidden("the Host " + Text.quote(hostHeader)
                    + " is not a name of loopback; a change under another name needs --admin-token-file");
        } else if (origin != null && !origin.replaceFirst("^https?://", "").equals(hostHeader)) {
            throw Refusal.forbidden(
                    "a web page may not change anything, and this call has the Origin " + Text.quote(origin));
        }
    }

    public boolean hasCorsOrigins() {
        return !corsOrigins.isEmpty();
    }

    /** Returns the value for Access-Control-Allow-Origin, if any. It comes from the settings, never from the caller. */
    public Optional<String> allowedOrigin(@Nullable String origin) {
        return corsOrigins.stream()
                .filter(listed -> origin != null && (listed.equals("*") || listed.equals(origin)))
                .findFirst();
    }

    private boolean isAdmin(@Nullable String authorization) {
        String hash = tokenHash;
        String offered = authorization == null ? null : bearerOf(authorization);
        return hash != null && offered != null && Secrets.match(offered, hash);
    }

    private static @Nullable String bearerOf(String authorization) {
        Matcher bearer = BEARER.matcher(authorization);
        return bearer.matches() ? bearer.group(1) : null;
    }

    private boolean namesThisHost(String hostHeader) {
        String name = hostHeader.toLowerCase(Locale.ROOT).replaceFirst(":\\d*$", "");
        return name.equals(host) || LOOPBACK.matcher(name).matches();
    }
}
