import { windowName, windowSeconds } from "./address.js";
import { whyFailing, whyLoaded, whySlow } from "./captions.js";
import { chart, latencyChart } from "./charts.js";
import { card, element, modelLink, numberColumn, quiet, row, table, textColumn, tiles } from "./dom.js";
import { bytes, count, duration, percent, rate, requests, seconds } from "./format.js";
import { incidentCard } from "./incidents.js";
import { changeCard, lastOutage } from "./marks.js";
import { rolloutList } from "./rollouts.js";
import { update } from "./update.js";

const ROWS = 7;

const LISTS = [
  { title: "Slowest", by: "p99", heading: "p99", key: "p99_seconds", format: seconds, none: "No requests.", caption: whySlow },
  { title: "Failing", by: "errors", heading: "Errors", key: "errors", format: count, none: "No errors.", caption: whyFailing },
  { title: "Loaded most often", by: "cold", heading: "Loads", key: "cold_loads", format: count, none: "No loads.", caption: whyLoaded },
];

export function overview(api) {
  const incidents = incidentCard();
  const changes = changeCard();
  const releases = rolloutList();
  const figures = tiles();
  let summary = [];
  let wasStale = false;
  const traffic = chart(
    "Requests and errors a second over time",
    [
      { label: "requests/s", colour: "blue", value: point => point.requests / point.step },
      { label: "errors/s", colour: "bad", value: point => point.errors / point.step },
    ],
    rate,
  );
  const latency = latencyChart();
  const lists = LISTS.map(list => worst(api, list));
  const failing = lists[1];
  const unknown = table(
    [
      textColumn("Asked for, but does not exist", ({ name, version }) => (version ? `${name}, version ${version}` : name)),
      numberColumn("Requests", name => count(name.requests)),
    ],
    "",
  );
  failing.node.append(unknown.node);
  const showFigures = () => figures.show(wasStale ? [["Server", "Unknown", "no current figures"], ...summary.slice(1)] : summary);
  return {
    title: "Overview",
    nodes: [
      incidents.node,
      figures.node,
      row(card("Traffic", traffic.node), card("Latency", latency.node)),
      releases.node,
      changes.node,
      row(...lists.map(list => list.node)),
    ],
    async refresh() {
      const [status, trend, found, { rollouts }, ...rankings] = await Promise.all([
        api.get("status"),
        api.recent("trend"),
        api.recent("incidents"),
        api.get("rollouts"),
        ...lists.map(list => list.fetch()),
      ]);
      const points = trend.points.map(point => ({ ...point, step: trend.step_seconds }));
      const marks = trend.marks ?? [];
      incidents.show(found.incidents);
      traffic.show(points, marks);
      latency.show(points, marks);
      changes.show(marks);
      const isRecent = ({ name, state, since }) =>
        ["shadow", "canary"].includes(state) || Date.now() - Date.parse(since) < 1000 * windowSeconds() || marks.some(mark => mark.model === name && mark.kind !== "incident");
      releases.show(rollouts.filter(isRecent).slice(0, ROWS));
      summary = summarise(status, points, rankings[0].states, marks);
      showFigures();
      const noErrors = withoutFailingModels(points, found.unknown_models, rankings[0].shown.length > 0);
      lists.forEach((list, index) => list.show(rankings[index], list === failing ? noErrors : undefined));
      unknown.show(found.unknown_models.slice(0, ROWS));
    },
    showStale(stale) {
      if (stale === wasStale) return;
      wasStale = stale;
      showFigures();
    },
  };
}

/** The server's errors include requests that no model has counted. */
function withoutFailingModels(points, unknownNames, hasRequests) {
  const errors = points.reduce((total, point) => total + point.errors, 0);
  if (unknownNames.length > 0) return "";
  if (errors > 0) return `${requests(errors)} failed before reaching a model, or at one that has since been removed.`;
  return hasRequests ? "No errors." : "No requests.";
}

function summarise(status, points, states, marks) {
  const last = points.at(-1);
  const sum = key => points.reduce((total, point) => total + point[key], 0);
  const down = status.workers.filter(worker => worker.state !== "ready").length;
  const cut = status.nodes?.find(node => node.etcd_reachable === false);
  const etcd = cut && `etcd is ${cut.etcd_full ? "full" : "away"}`;
  const absent = status.nodes?.find(node => node.state !== "ready");
  const node = absent && `node ${absent.id} is ${absent.state.replace("_", " ")}`;
  const trouble = status.reason ?? status.repository_error ?? etcd ?? node ?? (down > 0 ? `${down} of its workers ${down === 1 ? "is" : "are"} not ready` : null);
  const outage = lastOutage(marks);
  const broken = ["load_failed", "unplaceable", "quarantined"].reduce((total, state) => total + (states[state] ?? 0), 0);
  const [parts, noun] = status.nodes ? [status.nodes, "node"] : [status.workers, "worker"];
  const workers = `${parts.length} ${noun}${parts.length === 1 ? "" : "s"}`;
  return [
    [
      status.nodes ? "Cluster" : "Server",
      status.ready ? (trouble ? "Impaired" : "Ready") : "Not ready",
      trouble ?? outage ?? `${workers}, ${count(status.requests_outstanding)} outstanding`,
      status.ready ? (trouble || outage ? "warn" : "good") : "bad",
    ],
    ["Requests a second", rate(last && last.requests / last.step), `${count(sum("requests"))} in the last ${windowName()}`],
    ["Errors", sum("requests") ? percent(sum("errors") / sum("requests")) : "\u2013", `${count(sum("errors"))} in the last ${windowName()}`, sum("errors") ? "bad" : ""],
    ["p99", seconds(last?.p99_seconds), last ? `of ${requests(last.requests)} in ${duration(last.step)}` : "no requests yet"],
    ["Models", count(status.models), `${count(states.loaded ?? 0)} loaded, ${count(broken)} broken`, broken ? "warn" : ""],
    ["Memory", bytes(status.memory_used_bytes), `of ${bytes(status.memory_capacity_bytes)}`],
  ];
}

/** A short ranking, under the server's explanation of its first model. */
function worst(api, list) {
  const lead = element("div", { class: "lead" });
  const models = table(
    [
      textColumn("Model", model => modelLink(model.name)),
      numberColumn(list.heading, model => list.format(model[list.key])),
      numberColumn("Requests", model => count(model.requests)),
    ],
    list.none,
  );
  return {
    node: card(list.title, lead, models.node),
    async fetch() {
      const ranking = await api.recent("models", { by: list.by, limit: ROWS });
      const shown = ranking.models.filter(model => model[list.key] > 0);
      // It may have been deleted since.
      const first = shown[0] && (await api.model(shown[0].name).catch(() => null));
      return { states: ranking.states, shown, first };
    },
    show({ shown, first }, none) {
      models.show(shown, none);
      lead.hidden = !first;
      if (first) {
        const { text, tone } = list.caption(first);
        update(lead, element("div", { class: `finding ${tone}` }, element("p", { class: "sentence" }, first.name), quiet(text)));
      }
    },
  };
}
