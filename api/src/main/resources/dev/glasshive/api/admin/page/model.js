import { windowName, windowSeconds } from "./address.js";
import { chart, latencyChart } from "./charts.js";
import { card, element, modelLink, numberColumn, pill, prose, quiet, row, table, textColumn, tiles, toneOf } from "./dom.js";
import { bytes, count, percent, requests, seconds, time, words } from "./format.js";
import { incidentRow } from "./incidents.js";
import { vmodelTable } from "./parts.js";
import { rolloutCard } from "./rollouts.js";
import { stepCard } from "./steps.js";
import { update } from "./update.js";
import { objectiveLine, versionCard } from "./versions.js";

const STAGES = ["decode", "load_wait", "batch_queue", "worker_queue", "transport", "compute", "encode"];

const when = textColumn("Time", item => element("time", {}, time(item.time)));
const id = textColumn("Id", request => (request.id ?? "\u2013") + (request.caller_name ? ` from ${request.caller_name}` : "") + (request.trace_id && request.trace_id !== request.id ? `, trace ${request.trace_id}` : ""));

export function model(api, { name, parameters }) {
  const version = parameters.get("version") ?? "";
  const title = () => [element("h1", {}, version ? `${name}, version ${version}` : name), ...(version ? [modelLink(name, "", "All versions")] : [])];
  const heading = element("div", { class: "bar" }, ...title());
  const incidents = element("div", { tabindex: "-1" });
  const incidentCard = card("Ongoing incidents", incidents);
  const rollout = rolloutCard();
  const transition = vmodelTable();
  const transitionCard = card("Transition", transition.node);
  const compared = versionCard(version);
  const steps = stepCard();
  const charted = windowSeconds() > 3600 ? windowName() : "hour";
  const findings = element("div");
  const figures = tiles();
  const latency = latencyChart();
  const stages = chart(
    "A request's mean time in each stage, over time",
    STAGES.map(stage => ({ label: words(stage), colour: stage, value: point => point.stage_seconds[stage] / point.requests })),
    seconds,
    { stacked: true },
  );
  const slowest = table(
    [when, id, textColumn("Mostly in", request => words(longestStage(request))), numberColumn("Took", request => seconds(request.seconds))],
    "None in the window.",
  );
  const failed = table([when, id, textColumn("Error", request => request.error)], "None in the window.");
  failed.grid.className = "wide";
  const history = table(
    [
      when,
      textColumn("Event", event => words(event.event)),
      numberColumn("Version", event => event.version),
      numberColumn("Worker", event => (event.node ? [event.node, event.worker ?? []].flat().join("/") : count(event.worker))),
      textColumn("Reason", event => event.reason),
      textColumn("Room for", event => (event.for_model ? modelLink(event.for_model) : "")),
    ],
    "No load is on record.",
  );
  return {
    title: name,
    nodes: [
      heading,
      card("Why", findings),
      incidentCard,
      transitionCard,
      rollout.node,
      figures.node,
      steps.node,
      compared.node,
      row(card(`Latency, last ${charted}`, latency.node), card(`A request's time by stage, last ${charted}`, stages.node)),
      row(card("Slowest requests", slowest.node), card("Last failed requests", failed.node)),
      card("History", history.node),
    ],
    async refresh() {
      const [report, whole, { rollouts }] = await Promise.all([api.model(name, version), version ? api.model(name) : null, api.get("rollouts")]);
      const vmodel = report.active_model ? await api.get(`vmodels/${encodeURIComponent(name)}`) : null;
      transitionCard.hidden = !vmodel || vmodel.state === "DEFINED";
      transition.show(vmodel ? [vmodel] : []);
      rollout.show(rollouts.find(each => each.name === name));
      const owner = report.framework ? `, owned by ${report.framework}` : "";
      const versions = report.active_model
        ? element("p", { class: "quiet" }, "a vmodel that stands for ", modelLink(report.active_model))
        : quiet(`version ${report.versions.map(each => (report.versions.length > 1 && each.version === report.default_version ? `${each.version} (default)` : each.version)).join(", ")}${owner}`);
      update(heading, ...title(), pill(report.state), pill(report.verdict), versions);
      update(findings, ...explain(report), ...objectiveLine(report.objective));
      incidentCard.hidden = report.incidents.length === 0;
      update(incidents, ...report.incidents.map(incident => incidentRow(incident, false)));
      compared.show(whole ?? report);
      steps.show(report.steps);
      figures.show(summarise(report));
      const points = report.recent.points.filter(point => point.requests > 0);
      latency.show(points, report.recent.marks);
      stages.show(points, report.recent.marks);
      slowest.show(report.recent.slowest_requests);
      failed.show(report.recent.failed_requests.toReversed());
      history.show(report.history.toReversed());
    },
  };
}

function explain(report) {
  const finding = (tone, sentence, ...notes) =>
    element("div", { class: `finding ${tone}` }, element("p", { class: "sentence" }, sentence), ...notes.map(note => element("p", { class: "quiet" }, ...prose(note))));
  const tone = toneOf(report.verdict);
  const causes = report.causes.map(cause => finding(tone, cause.summary, cause.evidence, `Try: ${cause.advice}`));
  return [
    ...(causes.length > 0 ? causes : [finding(tone, report.summary)]),
    ...(report.update_error ? [finding("warn", "Its last update has not taken effect.", report.update_error)] : []),
  ];
}

function summarise({ recent: { now, before }, memory_bytes: memory, runtime, workers, nodes }) {
  const place = nodes ? `on ${nodes.join(", ")}` : workers.length > 0 ? `on worker ${workers.join(", ")}` : "in the server";
  const earlier = key => (before.requests ? `before: ${seconds(before[key])} of ${count(before.requests)}` : "none before");
  return [
    ["Requests", count(now.requests), windowSeconds() < 3600 ? `${count(before.requests)} before, in the hour` : `in the last ${windowName()}`],
    ["Errors", now.requests ? percent(now.errors / now.requests) : "\u2013", requests(now.errors), now.errors ? "bad" : ""],
    ["p50", seconds(now.p50_seconds), `of ${count(now.requests)}; ${earlier("p50_seconds")}`],
    ["p99", seconds(now.p99_seconds), `of ${count(now.requests)}; ${earlier("p99_seconds")}`],
    ["Loads", count(now.cold_loads), `${count(now.evictions)} evictions`],
    ["Memory", bytes(memory), nodes || memory > 0 ? `${place}, as ${runtime}` : "not in memory"],
  ];
}

const longestStage = ({ stage_seconds: spent }) => STAGES.reduce((most, stage) => (spent[stage] > spent[most] ? stage : most));
