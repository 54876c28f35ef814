package dev.glasshive.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReleasedStateIT {
    @Test
    void aStateFileOfTheLastReleaseIsReadWholeAndCanBeChanged(@TempDir Path repository, @TempDir Path state)
            throws IOException {
        ReleasedState.writeModels(repository);
        Files.copy(ReleasedState.FOLDER.resolve("state.db"), state.resolve("state.db"));
        Object[] command = {"serve", repository, "--state", state, "--workers", 0};

        try (Glasshive server = Glasshive.start(Map.of(), command)) {
            ReleasedState.assertIntact(server);
            ReleasedState.change(
                    server, "d67a16e7-1a57-4fa4-8b0e-37011f29e445", "4ed0f9026e5804fe884cca989579f970d3665a51e5ef7a2f");
        }
        try (Glasshive restarted = Glasshive.start(Map.of(), command)) {
            ReleasedState.assertChanged(restarted);
        }
    }
}
