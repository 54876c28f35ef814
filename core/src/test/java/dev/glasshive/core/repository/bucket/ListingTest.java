package dev.glasshive.core.repository.bucket;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ListingTest {
    private static final Path ROOT = Path.of("/cache/files");

    @Provide
    Arbitrary<List<String>> keys() {
        return Arbitraries.of(
                        "a", "a.b", "a0", "a b", "é", "", ".", "..", ".h", "\0", "x".repeat(256), Listing.PUSH_MARKER)
                .list()
                .ofMinSize(1)
                .ofMaxSize(3)
                .map(names -> String.join("/", names))
                .list()
                .uniqueElements()
                .ofMaxSize(30);
    }

    @Property(seed = "1", tries = 300)
    void anyKeysMakeATreeOfDistinctFilesBelowTheRoot(@ForAll("keys") List<String> keys) {
        Listing listing = listingOf(keys);

        List<String> walked = walk(listing, "");
        assertThat(walked)
                .containsExactlyInAnyOrderElementsOf(
                        listing.startingWith("").stream().map(StoredObject::key).toList());
        assertThat(walked)
                .allMatch(key ->
                        ROOT.resolve(key).normalize().toString().equals(ROOT + "/" + key) && !listing.isFolder(key));
    }

    @Property(seed = "2", tries = 300)
    void listingOneFolderAgainLeavesTheOthers(@ForAll("keys") List<String> before, @ForAll("keys") List<String> after) {
        List<String> inside = after.stream().filter(key -> key.startsWith("a/")).toList();
        List<String> outside = before.stream()
                .filter(key -> !key.startsWith("a/") && !key.equals("a"))
                .toList();

        Listing patched = listingOf(
                        before.stream().filter(key -> !key.equals("a")).toList())
                .replacing(List.of("a/"), objectsOf(inside), warning -> {});

        assertThat(walk(patched, ""))
                .isEqualTo(walk(
                        listingOf(
                                Stream.concat(inside.stream(), outside.stream()).toList()),
                        ""));
    }

    @Test
    void theSavedListingOfFormatOneIsRead(@TempDir Path folder) throws IOException {
        ListingFile file =
                new ListingFile(Files.writeString(folder.resolve("listing.json"), "[1,[\"é/\\n\",\"e\",5000000000]]"));
        List<StoredObject> objects = file.read().orElseThrow();
        assertThat(objects).containsExactly(new StoredObject("é/\n", "e", 5_000_000_000L, 0));

        file.write(objects);
        assertThat(file.read()).contains(objects);
        for (String unusable : List.of("", "[2]", "[1,[\"a\",\"e\",1]", "[1,[\"a\"")) {
            Files.writeString(file.file(), unusable);
            assertThat(file.read()).isEmpty();
        }
    }

    private static Listing listingOf(List<String> keys) {
        return Listing.EMPTY.replacing(List.of(""), objectsOf(keys), warning -> {});
    }

    private static List<StoredObject> objectsOf(List<String> keys) {
        return keys.stream().map(key -> new StoredObject(key, "e", 1, 0)).toList();
    }

    private static List<String> walk(Listing listing, String folder) {
        return listing.namesIn(folder).stream()
                .map(name -> folder.isEmpty() ? name : folder + "/" + name)
                .flatMap(key -> listing.isFolder(key) ? walk(listing, key).stream() : Stream.of(key))
                .toList();
    }
}
