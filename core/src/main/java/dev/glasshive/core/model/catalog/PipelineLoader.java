package dev.glasshive.core.model.catalog;

import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.repository.ModelSource;
import java.util.concurrent.CompletableFuture;

/** Loads pipelines. That needs the router, which is built on top of the catalog. */
public interface PipelineLoader {
    /** Loads the members and checks the steps against them. The future fails with a {@code ModelException}. */
    CompletableFuture<ServingVersion> load(ModelSource source);
}
