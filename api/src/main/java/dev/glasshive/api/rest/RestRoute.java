package dev.glasshive.api.rest;

import dev.glasshive.common.Text;
import io.netty.handler.codec.http.HttpMethod;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The protocol's routes. A route's lower-case name is its label in the metrics. */
enum RestRoute {
    INFER(HttpMethod.POST, "v2/models/{name}/infer"),
    MODEL_READY(HttpMethod.GET, "v2/models/{name}/ready"),
    MODEL_METADATA(HttpMethod.GET, "v2/models/{name}"),
    MODEL_CONFIG(HttpMethod.GET, "v2/models/{name}/config"),
    MODEL_STATS(HttpMethod.GET, "v2/models/{name}/stats"),
    SERVER_LIVE(HttpMethod.GET, "v2/health/live"),
    SERVER_READY(HttpMethod.GET, "v2/health/ready"),
    SERVER_METADATA(HttpMethod.GET, "v2"),
    REPOSITORY_INDEX(HttpMethod.POST, "v2/repository/index"),
    REPOSITORY_LOAD(HttpMethod.POST, "v2/repository/models/{name}/load"),
    REPOSITORY_UNLOAD(HttpMethod.POST, "v2/repository/models/{name}/unload");

    private static final List<RestRoute> ALL = List.of(values());
    private static final String NAME = "{name}";

    @SuppressWarnings("ImmutableEnumChecker") // Netty's constants do not change
    final HttpMethod method;

    final String label = Text.lowerCase(this);

    @SuppressWarnings("ImmutableEnumChecker")
    private final List<String> segments;

    /** A route with what its path says; the name and version are empty where it has none. */
    record Match(RestRoute route, String name, String version) {}

    RestRoute(HttpMethod method, String template) {
        this.method = method;
        this.segments = List.of(template.split("/"));
    }

    boolean changesSomething() {
        return this == REPOSITORY_LOAD || this == REPOSITORY_UNLOAD;
    }

    static @Nullable Match match(List<String> path) {
        String version = "";
        List<String> rest = path;
        if (path.size() >= 5 && path.get(1).equals("models") && path.get(3).equals("versions")) {
            version = path.get(4);
            rest = new ArrayList<>(path);
            rest.subList(3, 5).clear();
        }
        for (RestRoute route : ALL) {
            if (route.fits(rest)) {
                int name = route.segments.indexOf(NAME);
                return new Match(route, name < 0 ? "" : rest.get(name), version);
            }
        }
        return null;
    }

    private boolean fits(List<String> path) {
        boolean fits = path.size() == segments.size();
        for (int i = 0; fits && i < segments.size(); i++) {
            fits = segments.get(i).equals(NAME) || segments.get(i).equals(path.get(i));
        }
        return fits;
    }
}
