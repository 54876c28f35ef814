package dev.glasshive.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses CODE = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.glasshive");

    @ParameterizedTest
    @CsvSource({
        "dev.glasshive.metrics, ''",
        "dev.glasshive.inference, ''",
        "dev.glasshive.scheduler.plugin, ''",
        "dev.glasshive.scheduler.., dev.glasshive.metrics",
        "dev.glasshive.rpc, dev.glasshive.metrics io.netty.. javax.crypto.. javax.net..",
        "dev.glasshive.metrics.prometheus, dev.glasshive.metrics io.prometheus..",
        "dev.glasshive.onnx.., dev.glasshive.inference ai.onnxruntime.. com.sun.jna.. com.google.protobuf.."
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
    void theServerKnowsModelsOnlyThroughTheRuntimeSeam() {
        noClasses()
                .that()
                .resideInAPackage("dev.glasshive.server..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("dev.glasshive.onnx..", "ai.onnxruntime..", "dev.glasshive.cli..")
                .check(CODE);
    }

    @Test
    void whatLiesBehindTheProtocolsKnowsNeither() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..server.service",
                        "..server.director",
                        "..server.catalog",
                        "..server.placement",
                        "..server.events",
                        "..server.frameworks",
                        "..server.vmodels",
                        "..server.store",
                        "..server.batching",
                        "..server.workers",
                        "..server.processes",
                        "..server.child",
                        "..server.request")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.netty..", "io.grpc..", "..server.http", "..server.rest", "..server.grpc..")
                .check(CODE);
    }

    @Test
    void theServerReadsTimeOnlyThroughItsTimers() {
        noClasses()
                .that()
                .resideInAPackage("dev.glasshive.server..")
                .and()
                .doNotHaveSimpleName("SystemTimers")
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(CODE);
    }
}
