package dev.glasshive.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses CODE = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.glasshive");
    private static final String[] SERVER = Stream.of("common", "worker", "core", "api", "cluster", "server")
            .map(module -> "dev.glasshive." + module + "..")
            .toArray(String[]::new);

    @ParameterizedTest
    @CsvSource({
        "dev.glasshive.metrics, ''",
        "dev.glasshive.inference, ''",
        "dev.glasshive.scheduler.plugin, ''",
        "dev.glasshive.scheduler.builtin, dev.glasshive.scheduler.plugin",
        "dev.glasshive.time, dev.glasshive.metrics",
        "dev.glasshive.scheduler.., dev.glasshive.metrics dev.glasshive.time",
        "dev.glasshive.rpc, dev.glasshive.time dev.glasshive.metrics io.netty.. javax.crypto.. javax.net..",
        "dev.glasshive.metrics.prometheus, dev.glasshive.metrics io.prometheus..",
        "dev.glasshive.forest.engine, dev.glasshive.inference javax.management..",
        "dev.glasshive.forest.., dev.glasshive.inference javax.management.. com.fasterxml.jackson.core.. com.google.protobuf..",
        "dev.glasshive.python, dev.glasshive.inference",
        "dev.glasshive.onnx.., dev.glasshive.inference.. ai.onnxruntime.. com.sun.jna.. com.google.protobuf.."
    })
    void aLibraryUsesOnlyTheJdkAndWhatIsListed(String library, String allowed) {
        classes()
                .that()
                .resideInAPackage(library)
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage((library + " java.. org.jspecify.. " + allowed).split(" "))
                .check(CODE);
    }

    @Test
    void noPackagesFormACycle() {
        slices().matching("dev.glasshive.(**)").should().beFreeOfCycles().check(CODE);
    }

    @Test
    void theServerKnowsModelsOnlyThroughTheRuntimeInterface() {
        noClasses()
                .that()
                .resideInAnyPackage(SERVER)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "dev.glasshive.forest..",
                        "dev.glasshive.onnx..",
                        "dev.glasshive.python..",
                        "ai.onnxruntime..",
                        "dev.glasshive.cli..")
                .check(CODE);
    }

    /** Maven enforces this too, but only until someone adds a dependency. */
    @ParameterizedTest
    @CsvSource({
        "common, worker core api cluster server inference",
        "worker, core api cluster server",
        "core, api cluster server",
        "api, cluster server",
        "cluster, api server"
    })
    void aModuleKnowsNothingAboveOrBesideIt(String module, String others) {
        noClasses()
                .that()
                .resideInAPackage("dev.glasshive." + module + "..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(Stream.of(others.split(" "))
                        .map(other -> "dev.glasshive." + other + "..")
                        .toArray(String[]::new))
                .check(CODE);
    }

    /** Maven keeps the modules apart, but Netty reaches these through {@code rpc}. */
    @Test
    void onlyTheApiModuleKnowsHttpAndGrpc() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "dev.glasshive.common..",
                        "dev.glasshive.worker..",
                        "dev.glasshive.core..",
                        "dev.glasshive.cluster..")
                .and()
                .resideOutsideOfPackage("dev.glasshive.cluster.etcd")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.netty.handler.codec..", "io.grpc..")
                .check(CODE);
    }

    @Test
    void modelsAndRequestsKnowNoSockets() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..api.service",
                        "..cluster.leader",
                        "..core.model..",
                        "..core.tenant..",
                        "..core.state",
                        "..core.execution..",
                        "..core.request",
                        "dev.glasshive.worker..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.netty..", "io.grpc..", "..api.http", "..api.rest", "..api.grpc..")
                .check(CODE);
    }

    @Test
    void theServerReadsTimeOnlyThroughItsTimers() {
        noClasses()
                .that()
                .resideInAnyPackage(SERVER)
                .and()
                .haveNameNotMatching(".*\\.SystemTimers(\\$.*)?")
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(CODE);
    }
}
