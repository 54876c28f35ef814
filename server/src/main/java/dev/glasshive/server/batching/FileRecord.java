package dev.glasshive.server.batching;

import dev.glasshive.server.repository.FileStamp;

/** What has been learnt of one model file. It outlives the file's loaded copies. */
public record FileRecord(FileStamp stamp, MergeVerdict verdict, BlamedPayloads blamed) {
    public static FileRecord blank(String title, FileStamp stamp, BlamedPayloads blamed) {
        return new FileRecord(stamp, new MergeVerdict(title), blamed);
    }
}
