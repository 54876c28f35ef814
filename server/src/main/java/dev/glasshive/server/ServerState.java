package dev.glasshive.server;

import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.etcd.EtcdStore;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.TempFolder;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.state.SqliteStore;
import dev.glasshive.core.state.Store;
import dev.glasshive.time.Timers;
import java.nio.file.Path;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where a server keeps what it has acknowledged: in a file of its own, or in its cluster's etcd. */
record ServerState(Store store, VModelReferences references) implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ServerState.class);

    /** Throws a {@link StoreException} or a {@link SettingsException} if another server has the state, or it cannot be used. */
    static ServerState open(ServerSettings settings, Timers timers) {
        VModelReferences references = new VModelReferences();
        if (settings.cluster().isEmpty()) {
            return new ServerState(openFile(settings), references);
        }
        Etcd etcd = Etcd.connect(settings.cluster().get().etcd(), timers);
        try {
            return new ServerState(new EtcdStore(etcd, references), references);
        } catch (RuntimeException e) {
            etcd.close();
            throw e;
        }
    }

    /** Empty outside a cluster. */
    Optional<EtcdStore> shared() {
        return store instanceof EtcdStore shared ? Optional.of(shared) : Optional.empty();
    }

    @Override
    public void close() {
        store.close();
        shared().map(EtcdStore::etcd).ifPresent(Etcd::close);
    }

    private static Store openFile(ServerSettings settings) {
        Path nativeParent = settings.workers().nativeFolder().orElse(TempFolder.path());
        return SqliteStore.open(settings.state().folder(), nativeParent, SqliteStore.MAX_BYTES, why -> {
            if (settings.state().chosen()) {
                throw new SettingsException(why);
            }
            LOG.warn("{}; models are served, but vmodels, frameworks and unloads will fail", why);
        });
    }
}
