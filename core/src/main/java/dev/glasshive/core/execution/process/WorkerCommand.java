package dev.glasshive.core.execution.process;

import dev.glasshive.worker.WorkerMain;
import dev.glasshive.worker.host.PreparedFolder;
import dev.glasshive.worker.link.WorkerArguments;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Builds the command that starts a worker's JVM. */
final class WorkerCommand {
    private static final List<String> OPTIONS = List.of(
            "-XX:MaxRAMPercentage=50",
            "-XX:MetaspaceSize=64m",
            // The launcher gives the server the same three limits on inlining.
            "-XX:MaxInlineLevel=5",
            "-XX:InlineSmallCode=500",
            "-XX:FreqInlineSize=100",
            "-XX:-CreateCoredumpOnCrash",
            // The file of performance counters would stay behind when the process is killed.
            "-XX:-UsePerfData",
            "--enable-native-access=ALL-UNNAMED",
            "-Dsun.misc.unsafe.memory.access=allow",
            "-Dio.netty.leakDetection.level=disabled",
            "-Dfile.encoding=UTF-8",
            // Netty would start the server's logging, which takes a tenth of a worker's start.
            "-Dslf4j.provider=org.slf4j.helpers.NOP_FallbackServiceProvider",
            "-Dslf4j.internal.verbosity=ERROR");

    /**
     * A worker does not inherit these, since they may name a port, for a debugger or JMX, that the server has taken.
     */
    private static final List<String> OPTION_VARIABLES =
            List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS");

    private static final Pattern COLLECTOR = Pattern.compile("-XX:\\+Use(Serial|Parallel|G1|Z|Shenandoah|Epsilon)GC");
    private static final Pattern HEAP_SIZE = Pattern.compile("^-Xm[snx]|(Heap|New)Size=");

    /** With these options the JVM would refuse the prepared class archive, and then not use its default one either. */
    private static final Pattern OTHER_LAYOUT = Pattern.compile("ZGC|UseCompressed|CompactObjectHeaders");

    private WorkerCommand() {}

    /** The worker's folder is its working and temporary directory, so that it leaves no file anywhere else. */
    static ProcessBuilder of(WorkerArguments arguments, List<String> userOptions) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        if (userOptions.stream().noneMatch(COLLECTOR.asMatchPredicate())) {
            command.add("-XX:+UseSerialGC");
            if (userOptions.stream().noneMatch(HEAP_SIZE.asPredicate())) {
                command.addAll(List.of("-Xms24m", "-Xmn12m"));
            }
        }
        command.addAll(OPTIONS);
        PreparedFolder.folder()
                .filter(folder -> userOptions.stream().noneMatch(OTHER_LAYOUT.asPredicate()))
                .ifPresent(folder -> command.addAll(List.of(
                        "-XX:SharedArchiveFile=" + folder.resolve(PreparedFolder.WORKER_ARCHIVE), "-Xlog:cds*=off")));
        command.add("-Djava.io.tmpdir=" + arguments.folder());
        command.addAll(userOptions);
        command.addAll(List.of("-cp", absoluteClassPath(), WorkerMain.class.getName()));
        command.addAll(arguments.args());
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(arguments.folder().toFile())
                .redirectErrorStream(true);
        builder.environment().keySet().removeAll(OPTION_VARIABLES);
        return builder;
    }

    private static String absoluteClassPath() {
        return Pattern.compile(File.pathSeparator)
                .splitAsStream(System.getProperty("java.class.path"))
                .map(entry -> new File(entry).getAbsolutePath())
                .collect(Collectors.joining(File.pathSeparator));
    }
}
