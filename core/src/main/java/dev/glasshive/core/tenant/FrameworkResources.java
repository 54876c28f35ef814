package dev.glasshive.core.tenant;

import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelRegistrations;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.model.vmodel.Precondition;
import dev.glasshive.core.model.vmodel.VModelUpdate;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.tenant.event.Event;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.core.tenant.event.Subscription;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Executes a framework's calls about its models and vmodels. */
public record FrameworkResources(Catalog catalog, ModelRegistrations registrations, VModels vmodels) {
    static final Record ACCEPTED = new Accepted();

    private record Accepted() {}

    private record Reconciled(List<String> models, List<String> vmodels) {}

    /** Returns the body of the reply. */
    CompletableFuture<Record> execute(Owner owner, FrameworkCall call, Subscription stream) {
        JsonFields body = call.body();
        return switch (call.type()) {
            case REGISTER_MODEL ->
                done(registrations.register(
                        owner,
                        body.allowOnly(List.of("name", "path")).requiredText("name"),
                        body.requiredText("path")));
            case UNREGISTER_MODEL ->
                done(registrations.unregister(
                        owner, body.allowOnly(List.of("name")).requiredText("name")));
            case ENSURE_LOADED -> {
                body.allowOnly(List.of("name", "version"));
                registrations.ensureLoaded(
                        owner,
                        new VModelReferences.Reference(
                                body.requiredText("name"),
                                body.version("version").orElse(OptionalLong.empty())));
                yield CompletableFuture.completedFuture(ACCEPTED);
            }
            case SET_VMODEL -> done(vmodels.set(owner, body.requiredText("name"), VModelUpdate.read(body, "name")));
            case DELETE_VMODEL ->
                done(vmodels.delete(owner, body.requiredText("name"), Precondition.read(body, "name")));
            case RECONCILE -> {
                body.allowOnly(List.of());
                yield CompletableFuture.completedFuture(reconcile(owner, stream));
            }
            case SUBSCRIBE, TEARDOWN ->
                throw new IllegalArgumentException(call.type() + " is about the framework itself");
        };
    }

    /** Removes the owner's vmodels first, so that only other owners' vmodels can keep one of its models registered. */
    CompletableFuture<?> removeAll(Owner owner) {
        registrations.bar(owner);
        return vmodels.deleteAllOf(owner).thenCompose(deleted -> registrations.dropAllOf(owner));
    }

    private Record reconcile(Owner owner, Subscription stream) {
        List<String> models = List.copyOf(owner.models());
        List<String> vmodelNames = List.copyOf(owner.vmodels());
        List<Supplier<List<Event>>> states = new ArrayList<>();
        models.forEach(name -> states.add(() -> catalog.presentState(name, owner)));
        vmodelNames.forEach(name -> states.add(() -> vmodels.presentState(name, owner)));
        stream.replay(states);
        return new Reconciled(models, vmodelNames);
    }

    private static CompletableFuture<Record> done(CompletableFuture<?> change) {
        return change.thenApply(result -> ACCEPTED);
    }
}
