package dev.glasshive.core.repository.format;

import dev.glasshive.common.FileFacts;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.worker.triton.TritonSetup;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the names in a repository mean. {@link ModelFileType} has those of the models' own files. */
public final class RepositoryLayout {
    /** How deep a model's files may lie: its folder, a version's, and two more for external data. */
    public static final int DEPTH = 4;

    static final List<String> YAML_FILES = List.of("model.yaml", "model.yml");
    static final List<String> SETTINGS_FILES =
            Stream.concat(YAML_FILES.stream(), Stream.of(TritonSetup.FILE)).toList();

    private static final Pattern VERSION = Pattern.compile("[vV]?(\\d{1,18})");

    private RepositoryLayout() {}

    /** The number in a version as a folder or a caller spells it. */
    public static OptionalLong parseVersion(String text) {
        Matcher version = VERSION.matcher(text);
        return version.matches() ? OptionalLong.of(Long.parseLong(version.group(1))) : OptionalLong.empty();
    }

    static OptionalLong versionOf(Path folder) {
        return parseVersion(fileName(folder));
    }

    /** Whether an entry of the top folder is the file or the folder of the model with this name. */
    public static boolean isEntryOf(String model, Path entry, FileFacts facts, ContentCache contents) {
        return facts.isFolder()
                ? !isSetAside(entry) && fileName(entry).equals(model)
                : stem(entry).equals(model) && contents.isModel(entry, facts);
    }

    /** Whether this is MLServer's {@code model-settings.json}, which declares one version of one model. */
    public static boolean isDeclaration(Path file) {
        return fileName(file).equals(MlServerModel.FILE);
    }

    public static boolean isTritonFile(Path file) {
        return fileName(file).equals(TritonSetup.FILE);
    }

    public static boolean hasTritonFile(RepositorySource source, Path folder) {
        return source.isListed(folder.resolve(TritonSetup.FILE));
    }

    /** Whether a scan passes over this folder. */
    public static boolean isSetAside(Path folder) {
        return fileName(folder).startsWith("_") || fileName(folder).equals("lost+found");
    }

    /** Whether this entry of a model's folder is no part of the model. A model's code may write such files. */
    public static boolean isPassedOver(Path entry, boolean isFolder) {
        String name = fileName(entry);
        return name.startsWith(".") || (isFolder ? isSetAside(entry) : name.endsWith(".log"));
    }

    /** Whether the {@link #fingerprint} of {@code home}, to this depth, has the file. */
    public static boolean isInFingerprint(Path file, Path home, int depth) {
        Path whole = file.toAbsolutePath().normalize();
        Path top = home.toAbsolutePath().normalize();
        boolean isIn = whole.startsWith(top) && whole.getNameCount() - top.getNameCount() <= depth;
        for (int i = top.getNameCount(); isIn && i < whole.getNameCount(); i++) {
            isIn = !isPassedOver(whole.getName(i), i < whole.getNameCount() - 1);
        }
        return isIn;
    }

    public static boolean isYamlSettings(Path file) {
        return YAML_FILES.contains(fileName(file));
    }

    /** Whether a folder inside a Python model's is an environment, a model of its own or, if it {@code mayBeVersion}, a version. */
    public static boolean isOfAnotherModel(Path folder, boolean mayBeVersion, Predicate<Path> exists) {
        return Stream.of("pyvenv.cfg", "conda-meta", MlServerModel.FILE)
                        .map(folder::resolve)
                        .anyMatch(exists)
                || (mayBeVersion && isVersionWithModel(folder, exists));
    }

    private static boolean isVersionWithModel(Path folder, Predicate<Path> exists) {
        return versionOf(folder).isPresent()
                && ModelFileType.fileNames().stream().map(folder::resolve).anyMatch(exists);
    }

    /** Whether this entry shows that the folder around it is one model's. */
    public static boolean marksModelFolder(Path entry, RepositorySource source) {
        return isDeclaration(entry)
                || isTritonFile(entry)
                || homeOf(entry) != null
                || (versionOf(entry).isPresent() && source.isFolder(entry));
    }

    /** Whether scans will read all of this file. Triton's labels can have any name, so only the usual ones are known. */
    public static boolean isSettings(Path file, Predicate<Path> exists) {
        String name = fileName(file);
        return isDeclaration(file)
                || isForAllVersions(file)
                || (name.endsWith(".txt")
                        && name.contains("label")
                        && exists.test(file.resolveSibling(TritonSetup.FILE)));
    }

    /** Whether this is a settings file that lies beside the versions' folders. */
    public static boolean isForAllVersions(Path file) {
        return SETTINGS_FILES.contains(fileName(file));
    }

    /** Whether only the content of this file of the top folder tells if it is a model. */
    public static boolean isKnownByContent(Path file) {
        return ModelFileType.atTop(file).filter(ModelFileType::isGeneric).isPresent();
    }

    /** The name under which a model's folder would hold this file; empty if its extension is no model's. */
    public static Optional<String> standardNameOf(Path file) {
        return ModelFileType.byExtension(file).map(ModelFileType::fileName);
    }

    /** The settings files that go with a file or a folder that a caller has named. */
    public static List<Path> settingsOf(RepositorySource source, Path entry) {
        Path home = source.isFolder(entry) ? entry : homeOf(entry);
        return home == null
                ? List.of()
                : SETTINGS_FILES.stream().map(home::resolve).toList();
    }

    /** The folder whose settings apply to a file; null unless the file has a standard name such as {@code model.onnx}. */
    static @Nullable Path homeOf(Path file) {
        return ModelFileType.fileNames().stream().anyMatch(fileName(file)::equalsIgnoreCase) ? file.getParent() : null;
    }

    public static boolean needsPython(Path file) {
        return ModelFileType.byExtension(file)
                .filter(ModelFileType::needsPython)
                .isPresent();
    }

    public static boolean standsForFolder(Path file) {
        return ModelFileType.byExtension(file)
                .filter(ModelFileType::standsForFolder)
                .isPresent();
    }

    static boolean isMlflowFile(Path file) {
        return ModelFileType.byExtension(file).equals(Optional.of(ModelFileType.MLFLOW));
    }

    static boolean isOnnxFile(Path file) {
        return ModelFileType.byExtension(file).equals(Optional.of(ModelFileType.ONNX));
    }

    /** The entry's name, without the extension of a model's file. */
    public static String stem(Path entry) {
        String name = fileName(entry);
        return ModelFileType.atTop(entry)
                .filter(type -> !name.equals(MlServerModel.FILE))
                .map(type -> name.substring(0, name.length() - type.extension().length()))
                .orElse(name);
    }

    /** A scan asks this several times for each file. A path keeps its text, while {@code getFileName} decodes it anew. */
    public static String fileName(Path path) {
        String text = path.toString();
        return text.substring(text.lastIndexOf(File.separatorChar) + 1);
    }

    /**
     * Mixes a file, or all that a folder holds, into a fingerprint. A folder's own times are left out, since hidden files
     * change them too.
     *
     * @param declarations gets each {@code model-settings.json} on the way
     */
    public static long fingerprint(
            RepositorySource source, long seed, Path path, FileFacts facts, int depth, List<Path> declarations)
            throws IOException {
        long sum = FileFacts.mix(seed, fileName(path).hashCode());
        if (!facts.isFolder()) {
            if (isDeclaration(path)) {
                declarations.add(path);
            }
            return FileFacts.mix(sum, facts.digest());
        }
        for (Path inner : depth == 0 ? List.<Path>of() : source.list(path)) {
            FileFacts innerFacts = source.stamp(inner);
            if (innerFacts != null && !isPassedOver(inner, innerFacts.isFolder())) {
                sum = fingerprint(source, sum, inner, innerFacts, depth - 1, declarations);
            }
        }
        return FileFacts.mix(sum, depth);
    }

    /** Whether a relative path is hidden, or is one that archivers or Python add to a folder. */
    public static boolean isClutter(String path) {
        return path.matches("(?s)(.*/)?(\\.|__MACOSX/|__pycache__/).*");
    }
}
