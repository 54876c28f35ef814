// @ts-check
// A rollout's two sides next to each other, and the list of all rollouts.
import { element, modelLink, numberColumn, pill, quiet, table, textColumn, toned } from "./dom.js";
import { count, percent, seconds, time } from "./format.js";
import { update } from "./update.js";

/**
 * @typedef {{requests: number, errors: number, non_finite_requests: number, p50_seconds?: number, p99_seconds?: number}} Figures
 * @typedef {{from: Figures, to: Figures}} Sides
 *
 * @typedef {object} Comparison
 * @property {Sides} shadow
 * @property {Sides} canary
 * @property {number} compared_rows
 * @property {number} disagreeing_rows
 * @property {number} disagreement
 * @property {number} mean_difference
 * @property {number} max_difference
 * @property {string[]} differing_ids
 *
 * @typedef {object} Rollout
 * @property {string} name
 * @property {string} state
 * @property {string} from
 * @property {string} to
 * @property {number} percent
 * @property {string} reason
 * @property {string} since
 * @property {Comparison} comparison
 *
 * @typedef {{key: string, label: string, figures: Figures}} Side
 */

/**
 * The card of a model's or a vmodel's last rollout. It is hidden if there has been none.
 * @returns {{node: HTMLElement, show: (rollout: Rollout | undefined) => void}}
 */
export function rolloutCard() {
  const summary = element("div");
  const answers = quiet("");
  const sides = table(
    [
      textColumn("Side", (/** @type {Side} */ side) => side.label),
      numberColumn("Requests", (/** @type {Side} */ { figures }) => count(figures.requests)),
      numberColumn("Errors", (/** @type {Side} */ { figures }) => toned(figures.errors ? "bad" : "", count(figures.errors))),
      numberColumn("Not finite", (/** @type {Side} */ { figures }) => count(figures.non_finite_requests)),
      numberColumn("p50", (/** @type {Side} */ { figures }) => seconds(figures.p50_seconds)),
      numberColumn("p99", (/** @type {Side} */ { figures }) => seconds(figures.p99_seconds)),
    ],
    "",
  );
  const node = element("section", { class: "card", id: "rollout" }, element("h2", {}, "Rollout"), summary, sides.node, answers);
  return {
    node,
    show(rollout) {
      node.hidden = !rollout;
      if (!rollout) return;
      const share = rollout.state === "canary" ? `, at ${rollout.percent}%` : "";
      const title = element("p", { class: "sentence" }, `From ${rollout.from} to ${rollout.to}${share} `, pill(rollout.state));
      update(summary, title, element("p", {}, rollout.reason));
      sides.show([...sidesOf(rollout, "shadow"), ...sidesOf(rollout, "canary")]);
      update(answers, describeAnswers(rollout.comparison));
    },
  };
}

/**
 * A card that is hidden while it has no rollout.
 * @returns {{node: HTMLElement, show: (rollouts: Rollout[]) => void}}
 */
export function rolloutList() {
  const list = table(
    [
      textColumn("Model", (/** @type {Rollout} */ rollout) => modelLink(rollout.name)),
      textColumn("State", (/** @type {Rollout} */ rollout) => pill(rollout.state)),
      textColumn("Change", (/** @type {Rollout} */ rollout) => `${rollout.from} to ${rollout.to}`),
      numberColumn("Share", (/** @type {Rollout} */ rollout) => `${rollout.percent}%`),
      textColumn("Begun", (/** @type {Rollout} */ rollout) => element("time", {}, time(rollout.since))),
      textColumn("Why", (/** @type {Rollout} */ rollout) => rollout.reason),
    ],
    "",
  );
  const node = element("section", { class: "card", id: "rollouts" }, element("h2", {}, "Rollouts"), list.node);
  return {
    node,
    show(rollouts) {
      node.hidden = rollouts.length === 0;
      list.show(rollouts);
    },
  };
}

/**
 * @param {Rollout} rollout
 * @param {"shadow" | "canary"} phase
 * @returns {Side[]} none for a phase that has had no requests
 */
function sidesOf({ from, to, comparison }, phase) {
  const both = comparison[phase];
  const note = phase === "shadow" ? "shadow (runs alone)" : "canary";
  if (both.from.requests + both.to.requests === 0) return [];
  return [
    { key: `${phase} from`, label: `Old, ${from}: ${note}`, figures: both.from },
    { key: `${phase} to`, label: `New, ${to}: ${note}`, figures: both.to },
  ];
}

/**
 * @param {Comparison} comparison
 * @returns {string}
 */
function describeAnswers({ compared_rows: rows, disagreeing_rows: changed, disagreement, mean_difference: mean, max_difference: most, differing_ids: ids }) {
  if (rows === 0) return "";
  const examples = ids.length > 0 ? ` Requests that disagree: ${ids.join(", ")}.` : "";
  const sizes = most === 0 ? "" : ` Their numbers differ by ${mean.toPrecision(3)} on average, and by ${most.toPrecision(3)} at most.`;
  return `The answers disagree on ${count(changed)} of ${count(rows)} rows (${percent(disagreement)}).${sizes}${examples}`;
}
