package dev.glasshive.core.execution.queue;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.execution.crash.BlamedPayloads;
import dev.glasshive.core.execution.verify.MergeVerdict;

/** What has been learnt about one model file. It is kept when the file is unloaded. */
public record FileRecord(FileStamp stamp, MergeVerdict verdict, BlamedPayloads blamed) {
    public static FileRecord blank(String title, FileStamp stamp, BlamedPayloads blamed) {
        return new FileRecord(stamp, new MergeVerdict(title), blamed);
    }
}
