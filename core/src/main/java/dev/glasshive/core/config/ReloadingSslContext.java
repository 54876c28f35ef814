package dev.glasshive.core.config;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.FileReloader;
import dev.glasshive.common.SettingsException;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSessionContext;
import org.jspecify.annotations.Nullable;

/**
 * Gives each new connection the certificates that the files hold now. The whole context is replaced, and not its key
 * and trust managers, because a session that is resumed asks neither: it would outlive its authority's removal.
 */
public final class ReloadingSslContext extends SslContext {
    private volatile @Nullable SslContext current;

    private ReloadingSslContext() {}

    /**
     * {@code reader} reads the files into a new builder.
     *
     * @throws SettingsException if the files cannot be used now. Its message names {@code flag} if the reader's does not
     */
    public static SslContext watching(
            List<Path> files, String flag, Supplier<SslContextBuilder> reader, FileReloader reloader) {
        ReloadingSslContext context = new ReloadingSslContext();
        reloader.watch(files, () -> build(reader.get(), flag), built -> context.current = built);
        return context;
    }

    @Override
    public boolean isClient() {
        return current().isClient();
    }

    @Override
    public List<String> cipherSuites() {
        return current().cipherSuites();
    }

    @Override
    @SuppressWarnings("deprecation") // the method is abstract, and gRPC calls it
    public io.netty.handler.ssl.ApplicationProtocolNegotiator applicationProtocolNegotiator() {
        return current().applicationProtocolNegotiator();
    }

    @Override
    public SSLEngine newEngine(ByteBufAllocator allocator) {
        return current().newEngine(allocator);
    }

    @Override
    public SSLEngine newEngine(ByteBufAllocator allocator, String peerHost, int peerPort) {
        return current().newEngine(allocator, peerHost, peerPort);
    }

    @Override
    public SSLSessionContext sessionContext() {
        return current().sessionContext();
    }

    private SslContext current() {
        return requireNonNull(current);
    }

    private static SslContext build(SslContextBuilder builder, String flag) {
        try {
            return builder.build();
        } catch (SSLException e) {
            throw new SettingsException(flag + ": TLS cannot be set up: " + e.getMessage(), e);
        }
    }
}
