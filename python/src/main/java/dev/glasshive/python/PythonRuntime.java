package dev.glasshive.python;

import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.ModelRuntime;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Models that run in Python. The JVM only estimates them, and says how to start the process that loads them. */
public final class PythonRuntime implements ModelRuntime {
    /** A worker has one compute slot, so each numeric library gets one thread unless the operator says otherwise. */
    private static final List<String> THREAD_VARIABLES = List.of(
            "OMP_NUM_THREADS",
            "OPENBLAS_NUM_THREADS",
            "MKL_NUM_THREADS",
            "VECLIB_MAXIMUM_THREADS",
            "NUMEXPR_NUM_THREADS");

    /** Python's objects make even the smallest model take about this much. */
    private static final long OVERHEAD_BYTES = 16 << 10;

    public PythonRuntime() {}

    @Override
    public String platform() {
        return "python";
    }

    @Override
    public boolean needsInterpreter() {
        return true;
    }

    @Override
    public Optional<ProcessBuilder> workerCommand(Path interpreter, Path folder, long maxBuffered, long runMemory)
            throws IOException {
        Path home = folder.toAbsolutePath();
        Path library = home.resolve("lib");
        WorkerPackage.unpack(library);
        // The process starts in another folder, where a relative path would mean another file. A bare name is on the
        // PATH.
        Path program = interpreter.getParent() == null ? interpreter : interpreter.toAbsolutePath();
        ProcessBuilder command = new ProcessBuilder(
                        program.toString(),
                        "-m",
                        WorkerPackage.NAME,
                        home.toString(),
                        Long.toString(maxBuffered),
                        Long.toString(runMemory))
                .directory(home.toFile())
                .redirectErrorStream(true);
        Map<String, String> environment = command.environment();
        environment.merge("PYTHONPATH", library.toString(), (theirs, ours) -> ours + File.pathSeparator + theirs);
        // A model may run the programs of its environment.
        Path programs = program.getParent();
        if (programs != null && programs.endsWith("bin")) {
            environment.merge("PATH", programs.toString(), (theirs, ours) -> ours + File.pathSeparator + theirs);
        }
        // This also stops C's stdio from buffering, so what a model prints before a crash reaches the log.
        environment.put("PYTHONUNBUFFERED", "1");
        environment.put("PYTHONIOENCODING", "utf-8:backslashreplace");
        THREAD_VARIABLES.forEach(name -> environment.putIfAbsent(name, "1"));
        return Optional.of(command);
    }

    /** Only running a file tells what it takes, so this is a first guess, which the worker's measurement replaces. */
    @Override
    public ModelFiles inspect(Path file) throws ModelException {
        try {
            long bytes = Files.size(file);
            return new ModelFiles(List.of(), bytes, OVERHEAD_BYTES + bytes, OVERHEAD_BYTES + 2 * bytes);
        } catch (IOException e) {
            throw new ModelException("the file cannot be read: " + e, e);
        }
    }

    @Override
    public LoadedModel load(Path file, ModelContext context) throws ModelException {
        throw new ModelException("it runs only in a Python worker, which needs --python");
    }
}
