// @ts-check
// The parts of a model's page that compare: its versions with each other, and its requests with its objective.
import { element, modelLink, numberColumn, pill, table, textColumn, toned } from "./dom.js";
import { count, percent, requests, seconds, time } from "./format.js";

/**
 * @typedef {{requests: number, errors: number, p50_seconds: number | null, p99_seconds: number | null}} Figures
 *
 * @typedef {object} Served a version that has had requests, whether or not it still exists
 * @property {string} [model] only in a vmodel's report
 * @property {string} version
 * @property {boolean} replaced
 * @property {string} since
 * @property {Figures} now
 * @property {number} non_finite_requests
 *
 * @typedef {object} Report
 * @property {string} name
 * @property {string} [active_model]
 * @property {{version: string, state: string, recent: Figures}[]} versions
 * @property {Served[]} served
 *
 * @typedef {object} Row
 * @property {string} key
 * @property {Node | string} label
 * @property {string} state
 * @property {Figures} figures
 * @property {Served} [served]
 *
 * @typedef {object} Objective
 * @property {number} [latency_seconds]
 * @property {number} [percentile]
 * @property {number} [success]
 * @property {number} requests
 * @property {number} slow_requests
 * @property {number} failed_requests
 * @property {boolean} met
 */

/**
 * The versions of a model, or the models behind a vmodel, side by side. A model with one version has no such card.
 * @param {string} selected the version that the rest of the page is about, or empty
 * @returns {{node: HTMLElement, show: (report: Report) => void}}
 */
export function versionCard(selected) {
  const list = table(
    [
      textColumn("Version", (/** @type {Row} */ row) => row.label),
      textColumn("State", (/** @type {Row} */ row) => pill(row.state)),
      textColumn("First request", (/** @type {Row} */ { served }) => (served ? time(served.since) : "")),
      numberColumn("Requests", (/** @type {Row} */ { figures }) => count(figures.requests)),
      numberColumn("Errors", (/** @type {Row} */ { figures }) => share(figures.errors, figures)),
      numberColumn("Not finite", (/** @type {Row} */ { served, figures }) => share(served?.non_finite_requests ?? 0, figures)),
      numberColumn("p50", (/** @type {Row} */ { figures }) => seconds(figures.p50_seconds)),
      numberColumn("p99", (/** @type {Row} */ { figures }) => seconds(figures.p99_seconds)),
    ],
    "",
  );
  const node = element("section", { class: "card", id: "versions" }, element("h2", {}, "Versions"), list.node);
  return {
    node,
    show(report) {
      const rows = rowsOf(report, selected);
      node.hidden = rows.length < 2 && !report.active_model;
      list.show(rows);
    },
  };
}

/**
 * @param {Objective | null} objective
 * @returns {HTMLElement[]} one line, or none for a model without an objective
 */
export function objectiveLine(objective) {
  if (!objective) return [];
  const { latency_seconds: latency, percentile, success, requests: all, met } = objective;
  /** @type {(missed: number, verb: string) => string} */
  const actual = (missed, verb) => (all > 0 ? ` (${count(missed)} of ${requests(all)} ${verb})` : "");
  const parts = [
    ...(latency ? [`${percentile}% within ${seconds(latency)}${actual(objective.slow_requests, "took longer")}`] : []),
    ...(success ? [`${success}% succeed${actual(objective.failed_requests, "failed")}`] : []),
  ];
  const verdict = all === 0 ? toned("quiet", "Objective") : toned(met ? "good" : "bad", `Objective ${met ? "met" : "missed"}`);
  return [element("p", { id: "objective" }, element("strong", {}, verdict), `: ${parts.join("; ")}.`)];
}

/**
 * @param {Report} report
 * @param {string} selected
 * @returns {Row[]} the versions that no longer serve, and then those that do
 */
function rowsOf({ name, active_model: active, versions, served }, selected) {
  const present = versions.map(({ version, state, recent }) => {
    const link = modelLink(active ?? name, version, active ? `${active}, version ${version}` : `version ${version}`);
    if (version === selected) link.ariaCurrent = "true";
    const own = served.find(each => !each.replaced && each.version === version && each.model === active);
    return { key: `${active} ${version}`, label: link, state, figures: recent, served: own };
  });
  const others = served
    .filter(each => !present.some(row => row.served === each))
    .map(each => ({
      key: `${each.model} ${each.version} ${each.since}`,
      label: each.model ? modelLink(each.model, "", `${each.model}, version ${each.version}`) : `version ${each.version}`,
      state: each.replaced ? "replaced" : active ? "not_active" : "removed",
      figures: each.now,
      served: each,
    }));
  return [...others, ...present];
}

/**
 * @param {number} part
 * @param {Figures} figures
 * @returns {Node | string}
 */
function share(part, figures) {
  return part > 0 ? toned("bad", `${count(part)} (${percent(part / figures.requests)})`) : "0";
}
