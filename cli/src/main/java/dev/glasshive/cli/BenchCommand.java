package dev.glasshive.cli;

import dev.glasshive.api.service.InferenceService;
import dev.glasshive.cli.bench.Bench;
import dev.glasshive.cli.bench.BenchReport;
import dev.glasshive.cli.bench.GrpcTarget;
import dev.glasshive.cli.bench.Plan;
import dev.glasshive.cli.bench.RestTarget;
import dev.glasshive.cli.bench.ServerCounts;
import dev.glasshive.cli.bench.Target;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Signals;
import dev.glasshive.common.Threads;
import dev.glasshive.common.Values;
import dev.glasshive.rpc.Transport;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code glasshive bench}. */
@Command(
        name = "bench",
        description = "Sends load to any Open Inference Protocol server, with inputs made from its models' metadata.",
        footer = "%nExits 1 if a request fails or is never sent, or the server's counts differ from its own.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class BenchCommand implements Callable<Integer> {
    private static final int REST_PORT = 8080;
    private static final int GRPC_PORT = 8081;

    @Parameters(paramLabel = "MODEL", description = "Default: every model that the server's index lists as ready.")
    private List<String> named = new ArrayList<>();

    @Option(names = "--model", paramLabel = "NAME", description = "The same, as an option.")
    private List<String> alsoNamed = new ArrayList<>();

    @Option(
            names = "--url",
            paramLabel = "URL",
            description = "The inference port. Default: http://127.0.0.1:" + REST_PORT + ", or port " + GRPC_PORT
                    + " with --grpc")
    private @Nullable String url;

    @Option(names = "--grpc", description = "Speaks gRPC with raw tensors, in place of REST with JSON.")
    private boolean grpc;

    @Option(
            names = "--rate",
            paramLabel = "N",
            description =
                    "Requests a second, each timed from when it was due. Default: a closed loop, as fast as answers come")
    private @Nullable Double rate;

    @Option(
            names = "--connections",
            paramLabel = "N",
            description = "Requests under way at most; streams with --grpc. Default: 16")
    private String connections = "16";

    @Option(names = "--duration", paramLabel = "DURATION", description = "Default: 10s")
    private String duration = "10s";

    @Option(
            names = "--warmup",
            paramLabel = "DURATION",
            description = "Comes first, and is left out of the rate and the latencies. Default: 0")
    private String warmUp = "0";

    @Option(names = "--timeout", paramLabel = "DURATION", description = "For one reply. Default: 70s")
    private String timeout = "70s";

    @Option(
            names = "--zipf",
            paramLabel = "S",
            description = "The nth model gets 1/n^S of what the first gets; 0 is even. Default: 1")
    private double zipf = 1;

    @Option(
            names = "--rows",
            paramLabel = "N",
            description = "For a first dimension that is free; other free ones get 1. Default: 1")
    private String rows = "1";

    @Option(names = "--shape", paramLabel = "INPUT=D,D", description = "An input's whole shape, as in x=1,3,224,224.")
    private Map<String, String> shapes = new HashMap<>();

    @Option(
            names = "--ops-url",
            paramLabel = "URL",
            description =
                    "A Glasshive's operations port, to check the counts. Default: port 8082, if --url has its usual port")
    private @Nullable String opsUrl;

    @Option(names = "--json", description = "Prints the result as JSON.")
    private boolean json;

    @CommandLine.Mixin
    private CallerKey key = new CallerKey();

    @CommandLine.Mixin
    private ClientCredentials credentials = new ClientCredentials();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Plan plan = plan();
        URI address = address("--url", Objects.requireNonNullElse(url, "127.0.0.1:" + usualPort()));
        SSLContext tls = address.getScheme().equals("https") ? credentials.tls() : null;
        BenchReport report;
        try (Transport transport = Transport.start(
                        Math.max(1, Runtime.getRuntime().availableProcessors() / 2), Threads.named("bench"));
                Target target = grpc
                        ? new GrpcTarget(address, tls, key.authorization(), transport, plan.timeout())
                        : new RestTarget(address, tls, key.authorization(), transport, plan.timeout())) {
            Optional<ServerCounts> counts = counts(address, target.serverName(), tls);
            List<String> models =
                    Stream.concat(named.stream(), alsoNamed.stream()).toList();
            report = new Bench(plan, target, transport, System.err::println)
                    .run(models, counts, Signals.stopRequested());
        }
        System.out.print(json ? report.json() : report.text());
        return report.isClean() ? CommandLine.ExitCode.OK : CommandLine.ExitCode.SOFTWARE;
    }

    private Plan plan() {
        if (rate != null && !(rate > 0 && rate <= 1e7)) {
            throw new SettingsException("--rate: expected a number above 0 and up to 10000000, found " + rate);
        }
        if (!(zipf >= 0 && zipf <= 10)) {
            throw new SettingsException("--zipf: expected a number from 0 to 10, found " + zipf);
        }
        Map<String, List<Long>> dimensions = new HashMap<>();
        shapes.forEach((input, text) -> dimensions.put(
                input,
                Values.named(
                        "--shape",
                        text,
                        all -> Stream.of(all.split(",", -1))
                                .map(one -> (long) Values.integer(one.strip(), 0, Integer.MAX_VALUE))
                                .toList())));
        return new Plan(
                rate == null ? OptionalDouble.empty() : OptionalDouble.of(rate),
                Values.named("--connections", connections, text -> Values.integer(text, 1, 10_000)),
                Values.named("--warmup", warmUp, Values::duration),
                Values.named("--duration", duration, Values::positiveDuration),
                Values.named("--timeout", timeout, Values::positiveDuration),
                zipf,
                Values.named("--rows", rows, text -> Values.integer(text, 1, 1_000_000)),
                dimensions);
    }

    /**
     * The operations port is guessed only if the server is on its default port; otherwise the guess could be another
     * server.
     */
    private Optional<ServerCounts> counts(URI address, String serverName, @Nullable SSLContext tls) {
        boolean usual = serverName.equals(InferenceService.SERVER_NAME) && address.getPort() == usualPort();
        return Optional.ofNullable(opsUrl)
                .or(() -> Optional.of(address.getScheme() + "://" + address.getHost() + ":8082")
                        .filter(guess -> usual))
                .map(text -> new ServerCounts(address("--ops-url", text), tls, opsUrl != null));
    }

    private int usualPort() {
        return grpc ? GRPC_PORT : REST_PORT;
    }

    private URI address(String flag, String text) {
        return Urls.parse(flag, text, credentials.wantTls());
    }
}
