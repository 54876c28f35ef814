package dev.glasshive.core.repository.format;

import static java.util.Objects.requireNonNull;

import dev.glasshive.worker.host.Runtimes;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Decides among the files that a model's name matches in our own layout. People keep an export's source, or notes named
 * {@code model.txt}, beside the model, and those must neither replace it nor count as a second copy of its version.
 */
public record FilePrecedence(ContentCache contents, RepositoryWarnings warnings) {
    /** Returns the candidates that stand. Two of one version that remain are a mistake, which the caller reports. */
    public List<VersionCandidate> choose(List<VersionCandidate> candidates) {
        if (candidates.size() < 2) {
            return candidates;
        }
        Map<Boolean, List<VersionCandidate>> byNeed = candidates.stream()
                .collect(Collectors.partitioningBy(
                        each -> !each.isDeclared() && each.runtime().equals(Runtimes.PYTHON)));
        List<VersionCandidate> python = requireNonNull(byNeed.get(true));
        List<VersionCandidate> others = requireNonNull(byNeed.get(false));
        List<VersionCandidate> rivals = prefersPython(python, others) ? python : others;
        return rivals.stream().filter(each -> stands(each, rivals)).toList();
    }

    /**
     * A pickle or a script is usually what an export was made from. So it is no version of a model that has an export,
     * even in a higher version's folder, unless {@code model.yaml} asks for Python.
     */
    private boolean prefersPython(List<VersionCandidate> python, List<VersionCandidate> others) {
        if (python.isEmpty() || others.stream().anyMatch(VersionCandidate::isDeclared)) {
            return false;
        }
        return python.stream().anyMatch(each -> each.settings().runtime().equals(Optional.of(Runtimes.PYTHON)))
                || others.stream()
                        .noneMatch(each -> each.runtime().equals(Runtimes.ONNX) || contents.isModel(each.file()));
    }

    private boolean stands(VersionCandidate candidate, List<VersionCandidate> all) {
        if (candidate.isDeclared() || candidate.runtime().equals(Runtimes.ONNX)) {
            return true;
        }
        Optional<VersionCandidate> winner = all.stream()
                .filter(other -> !other.file().equals(candidate.file()) && outranks(other, candidate))
                .findFirst();
        if (winner.isPresent() && contents.isModel(candidate.file())) {
            warnings.about(
                    candidate.file(),
                    "is not used: " + warnings.shown(winner.get().file()) + " comes first");
        } else if (winner.isPresent() && !isRival(winner.get(), candidate)) {
            warnings.about(candidate.file(), "is not served: it holds no XGBoost or LightGBM model");
        }
        return winner.isEmpty();
    }

    private boolean outranks(VersionCandidate other, VersionCandidate forest) {
        Path file = forest.file();
        boolean isRival = isRival(other, forest);
        if (other.runtime().equals(Runtimes.ONNX)) {
            return isRival || !contents.isModel(file);
        }
        if (!isRival) {
            return false;
        }
        boolean isModel = contents.isModel(file);
        if (isModel != (other.isDeclared() || contents.isModel(other.file()))) {
            return !isModel;
        }
        return Objects.equals(file.getParent(), other.file().getParent()) && rankOf(other.file()) < rankOf(file);
    }

    /** Whether the forest has the other's version, or is version 1 only for want of a version's folder. */
    private boolean isRival(VersionCandidate other, VersionCandidate forest) {
        if (!forest.version().equals("1")) {
            return other.version().equals(forest.version());
        }
        // NAME/VERSION/model.json has three parts.
        return other.version().equals("1")
                || Path.of(warnings.shown(forest.file())).getNameCount() < 3
                || RepositoryLayout.versionOf(requireNonNull(forest.file().getParent()))
                        .isEmpty();
    }

    private static int rankOf(Path file) {
        return ModelFileType.byExtension(file).map(ModelFileType.ALL::indexOf).orElse(0);
    }
}
