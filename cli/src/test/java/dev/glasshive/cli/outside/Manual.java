package dev.glasshive.cli.outside;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Follows a page of the manual. */
final class Manual {
    private Manual() {}

    /** Saves each example whose first line is a comment with a file's name. */
    static void writeFiles(String page, Path folder) throws IOException {
        Matcher file = Pattern.compile("(?s)```\\w+\n# (\\S+)\n(.*?)```").matcher(page);
        while (file.find()) {
            Files.createDirectories(folder.resolve(file.group(1)).getParent());
            Files.writeString(folder.resolve(file.group(1)), file.group(2));
        }
    }
}
