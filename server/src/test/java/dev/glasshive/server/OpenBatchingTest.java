package dev.glasshive.server;

import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Merging for the models of {@link OpenRuntime}. */
class OpenBatchingTest extends ServerTestBase {
    private static final int FIRST_CHECKS = 4;

    /** A request with {@code #} for its one value. */
    private static final String USUAL =
            "{'inputs':[{'name':'a','datatype':'INT64','shape':[1],'data':[#],'parameters':{'content_type':'np'}}]}";

    private static final List<String> OTHER_FORMS = List.of(
            USUAL.replace("'a'", "'b'"),
            USUAL.replace("INT64", "UINT64"),
            USUAL.replace("[1]", "[1,1]"),
            USUAL.replace("[1]", "[1,2]").replace("#", "#,0"),
            USUAL.replace("'np'", "'str'"),
            with("'parameters':{'content_type':'pd'}"),
            with("'parameters':{'extra':{'k':1}}"),
            with("'parameters':{'extra':{'k':2}}"),
            USUAL.replace("'np'", "'np','k':1"),
            with("'outputs':[{'name':'tagged','parameters':{'k':1}}]"),
            asking("tagged"));

    private OpenRuntime runtime;

    @Test
    void aFormEarnsTrustAndItsSharesKeepTheirParameters() {
        start();
        for (int i = 0; i < FIRST_CHECKS; i++) {
            assertThat(data(batch(USUAL, 1, 2))).containsExactly("[1]", "[2]");
            assertThat(runtime.takeRuns()).containsExactly(1L, 1L, 2L);
        }

        List<Rest.Reply> replies = batch(USUAL, 1, 2, 3);

        assertThat(runtime.takeRuns()).containsExactly(3L);
        assertThat(data(replies)).containsExactly("[1]", "[2]", "[3]");
        assertThat(replies).allMatch(reply -> reply.text().contains(json("'parameters':{'content_type':'np'}")));
    }

    @Test
    void trustReachesNoOtherForm() {
        start();
        earnTrust(USUAL);

        for (String form : OTHER_FORMS) {
            batch(form, 1, 2);
            assertThat(runtime.takeRuns()).as(form).containsExactly(1L, 1L, 2L);
        }
        assertThat(batching()).isEqualTo("on");
    }

    @Test
    void onlyRequestsOfOneFormMerge() {
        start("batching: on");
        List<String> bodies = new ArrayList<>(List.of(body(USUAL, 1)));
        OTHER_FORMS.forEach(form -> bodies.add(body(form, 2)));
        bodies.add(body(USUAL.replace("[1]", "[2]").replace("#", "#,4"), 3));

        List<String> answers = data(server.together("open", bodies.toArray(String[]::new)));

        assertThat(answers).startsWith("[1]").endsWith("[3,4]");
        assertThat(runtime.takeRuns()).containsExactly(3L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L);
    }

    @Test
    void checksAndMergedRunsHaveTheParametersAndOutputsOfTheirRequests() {
        start();
        String form = with("'parameters':{'content_type':'pd'},'outputs':[{'name':'request'}]");
        earnTrust(form);

        assertThat(data(batch(form, 1, 2))).containsOnly(json("['{content_type=pd}']"));
        assertThat(runtime.takeRuns()).containsExactly(2L);
    }

    @Test
    void eachCallerOfAMergedRunGetsTheReplysParameters() {
        start();
        String form = with(
                "'id':'r#','parameters':{'extra':[1],'priority':#},'outputs':[{'name':'echo','parameters':{'k':2}}]");
        earnTrust(form);

        assertThat(batch(form, 1, 2)).allSatisfy(reply -> {
            assertThat(reply.json().path("parameters")).hasToString(json("{'extra':[1]}"));
            assertThat(reply.json().at("/outputs/0/parameters")).hasToString(json("{'k':2}"));
        });
        assertThat(runtime.takeRuns()).containsExactly(2L);
    }

    @Test
    void aModelThatAnswersWithTheIdIsFoundOut() {
        start();

        List<Rest.Reply> replies = batch(with("'id':'r#','outputs':[{'name':'id'}]"), 1, 2);

        assertThat(replies.stream()
                        .map(reply -> reply.json().at("/parameters/id").asText()))
                .containsExactly("r1", "r2");
        assertThat(server.report("open").at("/batching/reason").asText())
                .contains("parameters are '{id=r1}' alone and '{id=}' in a batch");
    }

    @Test
    void aModelThatAnswersWithTheIdIsFoundOutThoughAllIdsAreTheSame() {
        start();

        for (int i = 0; i <= FIRST_CHECKS; i++) {
            assertThat(batch(with("'id':'r#','outputs':[{'name':'id'}]"), 1, 1))
                    .map(reply -> reply.json().at("/parameters/id").asText())
                    .containsExactly("r1", "r1");
        }

        assertThat(batching()).isEqualTo("off");
    }

    @Test
    void anInvalidRequestInAMergedRunFailsAlone() {
        start();
        earnTrust(asking("positive"));

        assertThat(batch(asking("positive"), 1, -2, 3).stream().map(Rest.Reply::status))
                .containsExactly(200, 400, 200);
        assertThat(runtime.takeRuns()).containsExactly(3L, 1L, 1L, 1L);
        assertThat(batching()).isEqualTo("on");
    }

    @Test
    void aModelThatRefusesOnlyBatchesIsFoundOut() {
        start();

        assertThat(data(batch(asking("single"), 1, 2))).containsOnly("[0]");
        assertThat(batching()).isEqualTo("off");
    }

    @Test
    void outputParametersThatDependOnTheBatchAreFoundOut() {
        start();

        batch(asking("batch_tagged"), 1, 2);

        assertThat(server.report("open").at("/batching/reason").asText())
                .contains("{rows=1}' alone", "{rows=2}' in a batch");
    }

    @Test
    void aNewFormReplacesTheOneThatWasUnusedLongest() {
        start();
        earnTrust(USUAL);
        for (int i = 0; i < 64; i++) {
            batch(USUAL.replace("'a'", "'a" + i + "'"), 1, 2);
        }
        earnTrust(asking("tagged"));

        batch(asking("tagged"), 1, 2);
        batch(USUAL, 1, 2);

        assertThat(runtime.takeRuns()).containsExactly(2L, 1L, 1L, 2L);
    }

    private void start(String... settings) {
        runtime = new OpenRuntime(server.runtime);
        server.withBlocker().with("open", Models.times(1), settings).start(runtime, server.timers);
    }

    private void earnTrust(String form) {
        for (int i = 0; i < FIRST_CHECKS; i++) {
            batch(form, 1, 2);
        }
        runtime.takeRuns();
    }

    /** Returns once the check that the batch may have started is over. */
    private List<Rest.Reply> batch(String form, int... values) {
        List<Rest.Reply> replies = server.together(
                "open",
                Arrays.stream(values).mapToObj(value -> body(form, value)).toArray(String[]::new));
        server.settle();
        return replies;
    }

    private String batching() {
        return server.report("open").at("/batching/state").asText();
    }

    private static String body(String form, int value) {
        return json(form.replace("#", "" + value));
    }

    private static String asking(String output) {
        return with("'outputs':[{'name':'" + output + "'}]");
    }

    private static String with(String fields) {
        return "{" + fields + "," + USUAL.substring(1);
    }
}
