package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.LayoutBase;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;
import dev.glasshive.common.Text;
import java.time.temporal.ChronoUnit;
import org.slf4j.Logger;
import org.slf4j.bridge.SLF4JBridgeHandler;

/** Logs to standard error, one line an event. In code, because reading Logback's XML would slow every start. */
public final class LogSetup extends ContextAwareBase implements Configurator {
    @Override
    public ExecutionStatus configure(LoggerContext context) {
        SLF4JBridgeHandler.removeHandlersForRootLogger();
        SLF4JBridgeHandler.install();
        if (System.getProperty("logback.configurationFile") != null) {
            return ExecutionStatus.INVOKE_NEXT_IF_ANY;
        }
        LayoutWrappingEncoder<ILoggingEvent> encoder = new LayoutWrappingEncoder<>();
        encoder.setLayout(new Line());
        encoder.setCharset(UTF_8);
        ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
        console.setContext(context);
        console.setTarget("System.err");
        console.setEncoder(encoder);
        console.start();
        context.getLogger(Logger.ROOT_LOGGER_NAME).addAppender(console);
        context.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.WARN);
        context.getLogger("dev.glasshive").setLevel(Level.INFO);
        // These loggers give a stack trace for each bad frame from a caller, who is told of the error anyway.
        context.getLogger("io.grpc.netty").setLevel(Level.ERROR);
        context.getLogger("io.grpc.internal").setLevel(Level.OFF);
        // The etcd client logs every attempt, and we log one line for the whole outage.
        context.getLogger("io.etcd").setLevel(Level.OFF);
        // The S3 client's lines can quote requests, and with them credentials. We report its failures ourselves.
        context.getLogger("software.amazon").setLevel(Level.OFF);
        context.getLogger("org.apache.hc").setLevel(Level.OFF);
        // The exporter of traces logs each failed batch, and we log one line and count the rest.
        context.getLogger("io.opentelemetry").setLevel(Level.OFF);
        return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
    }

    /** Formats an event so that no name or message in it can start a new line or send control codes to the terminal. */
    private static final class Line extends LayoutBase<ILoggingEvent> {
        @Override
        public String doLayout(ILoggingEvent event) {
            StringBuilder line = new StringBuilder()
                    .append(event.getInstant().truncatedTo(ChronoUnit.MILLIS))
                    .append(' ')
                    .append(event.getLevel())
                    .append(' ')
                    .append(Text.printable(event.getFormattedMessage()))
                    .append('\n');
            if (event.getThrowableProxy() != null) {
                ThrowableProxyUtil.asString(event.getThrowableProxy())
                        .lines()
                        .forEach(frame -> line.append("    ")
                                .append(Text.printable(frame.strip()))
                                .append('\n'));
            }
            return line.toString();
        }
    }
}
