import { chart, latencyChart } from "./charts.js";
import { card, element, modelLink, numberColumn, quiet, row, table, textColumn, tiles, toneOf, update } from "./dom.js";
import { bytes, count, percent, rate, requests, seconds } from "./format.js";

const ROWS = 7;

const LISTS = [
  { title: "Slowest", by: "p99", heading: "p99", key: "p99_seconds", format: seconds, none: "No requests." },
  { title: "Failing", by: "errors", heading: "Errors", key: "errors", format: count, none: "No errors." },
  { title: "Loaded most often", by: "cold", heading: "Loads", key: "cold_loads", format: count, none: "No loads." },
];

export function overview(api) {
  const figures = tiles();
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
  return {
    title: "Overview",
    nodes: [
      figures.node,
      row(card("Traffic", traffic.node), card("Latency", latency.node)),
      row(...lists.map(list => list.node)),
    ],
    async refresh() {
      const [status, trend, ...rankings] = await Promise.all([
        api.get("status"),
        api.recent("trend"),
        ...lists.map(list => list.refresh()),
      ]);
      const points = trend.points.map(point => ({ ...point, step: trend.step_seconds }));
      traffic.show(points);
      latency.show(points);
      figures.show(summarise(status, points, rankings[0].states));
    },
  };
}

function summarise(status, points, states) {
  const last = points.at(-1);
  const sum = key => points.reduce((total, point) => total + point[key], 0);
  const down = status.workers.filter(worker => worker.state !== "ready").length;
  const etcd = status.nodes?.some(node => node.etcd_reachable === false) ? "etcd is away" : null;
  const trouble = status.reason ?? status.repository_error ?? etcd ?? (down > 0 ? `${down} of its workers are not ready` : null);
  const broken = ["load_failed", "unplaceable", "quarantined"].reduce((total, state) => total + (states[state] ?? 0), 0);
  const [parts, noun] = status.nodes ? [status.nodes, "node"] : [status.workers, "worker"];
  const workers = `${parts.length} ${noun}${parts.length === 1 ? "" : "s"}`;
  return [
    [
      "Server",
      status.ready ? (trouble ? "Impaired" : "Ready") : "Not ready",
      trouble ?? `${workers}, ${count(status.requests_outstanding)} outstanding`,
      status.ready ? (trouble ? "warn" : "good") : "bad",
    ],
    ["Requests a second", rate(last && last.requests / last.step), `${count(sum("requests"))} in the window`],
    ["Errors", percent(sum("errors") / (sum("requests") || 1)), `${count(sum("errors"))} in the window`, sum("errors") ? "bad" : ""],
    ["p99", seconds(last?.p99_seconds), last ? `of ${requests(last.requests)} in ${last.step} s` : "no requests yet"],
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
    async refresh() {
      const ranking = await api.recent("models", { by: list.by, limit: ROWS });
      const shown = ranking.models.filter(model => model[list.key] > 0);
      // It may have been deleted since.
      const first = shown[0] && (await api.model(shown[0].name).catch(() => null));
      models.show(shown);
      lead.hidden = !first;
      if (first) {
        const name = element("p", { class: "sentence" }, first.name);
        update(lead, element("div", { class: `finding ${toneOf(first.verdict)}` }, name, quiet(first.summary)));
      }
      return ranking;
    },
  };
}
