package dev.glasshive.core.model.catalog;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.FileStamp;
import dev.glasshive.core.execution.crash.BlamedPayloads;
import dev.glasshive.core.execution.queue.FileRecord;
import org.jspecify.annotations.Nullable;

/** Keeps what runs have shown about a version's file across evictions, until another file is loaded. */
final class FileRecordCache {
    @GuardedBy("this")
    private @Nullable FileRecord record;

    /** The inputs that other nodes have blamed before this node first loaded the version. */
    @GuardedBy("this")
    private @Nullable BlamedPayloads blamedElsewhere;

    synchronized FileRecord recordOf(String title, FileStamp stamp) {
        if (record == null || !record.stamp().equals(stamp)) {
            record = FileRecord.blank(title, stamp, blamedElsewhere == null ? new BlamedPayloads() : blamedElsewhere);
            blamedElsewhere = null;
        }
        return record;
    }

    synchronized void learnBlame(String payloadHash) {
        if (record == null && blamedElsewhere == null) {
            blamedElsewhere = new BlamedPayloads();
        }
        (record == null ? requireNonNull(blamedElsewhere) : record.blamed()).learn(payloadHash);
    }

    /** The files have changed, so what other nodes have said was about other files. */
    synchronized void forgetBlameElsewhere() {
        blamedElsewhere = null;
    }
}
