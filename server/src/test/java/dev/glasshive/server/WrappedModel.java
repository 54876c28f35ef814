package dev.glasshive.server;

import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.Signature;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A test's model that describes itself as the real one inside it does. */
interface WrappedModel extends LoadedModel {
    LoadedModel real();

    @Override
    default Signature signature() {
        return real().signature();
    }

    @Override
    default Optional<String> mergeHazard() {
        return real().mergeHazard();
    }

    @Override
    default List<Path> dataFiles() {
        return real().dataFiles();
    }
}
