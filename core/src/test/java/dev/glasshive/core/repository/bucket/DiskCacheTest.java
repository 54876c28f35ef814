package dev.glasshive.core.repository.bucket;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.ManualTimers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DiskCacheTest {
    private static final long CAPACITY = 1000;

    @TempDir
    Path parent;

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void theCountIsWhatTheDiskHoldsAndStaysInTheBudgetAndFirmLeasesKeepTheirFiles(long seed) throws IOException {
        Random random = new Random(seed);
        Map<DiskCache.Lease, String> firm = new LinkedHashMap<>();
        try (CacheFolder folder = CacheFolder.open(parent, "store")) {
            DiskCache cache = new DiskCache(folder, CAPACITY, new BucketCounts(), new ManualTimers());
            for (int step = 0; step < 300; step++) {
                StoredObject object = new StoredObject(
                        "m" + random.nextInt(12) + "/f", "e" + random.nextInt(2), random.nextInt(400), 0);
                DiskCache.Lease lease = cache.lease(List.of(object.key()));
                try {
                    cache.reserve(lease, List.of(object));
                    assertThat(cache.usedBytes()).isLessThanOrEqualTo(CAPACITY);
                    Path download = Files.write(folder.newPartialFile(), new byte[(int) object.size()]);
                    cache.install(lease, Map.of(download, new CacheFolder.Copy(object, 0)));
                    boolean readsFiles = random.nextInt(3) == 0;
                    lease.loaded(readsFiles);
                    if (readsFiles) {
                        firm.put(lease, object.key());
                    }
                } catch (IOException full) {
                    assertThat(full).hasMessageContaining("--cache-size");
                    lease.release();
                    firm.keySet().forEach(DiskCache.Lease::release);
                    firm.clear();
                }
                assertThat(firm.values()).allMatch(key -> Files.exists(folder.pathOf(key)));
                try (Stream<Path> files = Files.walk(folder.files)) {
                    assertThat(cache.usedBytes())
                            .isEqualTo(files.filter(Files::isRegularFile)
                                    .mapToLong(file -> file.toFile().length())
                                    .sum());
                }
            }
        }
    }

    @Test
    void eachServerGetsAFolderOfItsOwnAndTheNextTakesAFreedOne() throws IOException {
        Path first;
        try (CacheFolder one = CacheFolder.open(parent, "store");
                CacheFolder two = CacheFolder.open(parent, "store")) {
            first = one.files;
            assertThat(two.files).isNotEqualTo(first);
        }
        try (CacheFolder next = CacheFolder.open(parent, "store")) {
            assertThat(next.files).isEqualTo(first);
        }
    }
}
