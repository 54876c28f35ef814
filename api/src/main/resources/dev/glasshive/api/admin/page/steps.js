// @ts-check
// The card of a pipeline's page that shows which step has the time.
import { element, modelLink, numberColumn, table, textColumn } from "./dom.js";
import { count, percent, seconds } from "./format.js";

/**
 * @typedef {object} Step
 * @property {number} step
 * @property {string} model
 * @property {number} requests
 * @property {number} errors
 * @property {number | null} mean_seconds
 * @property {number} share of the time that replies waited for steps
 */

/** @returns {{node: HTMLElement, show: (steps: Step[] | undefined) => void}} hidden for a model that is no pipeline */
export function stepCard() {
  const list = table(
    [
      numberColumn("Step", (/** @type {Step} */ row) => String(row.step)),
      textColumn("Model", (/** @type {Step} */ row) => modelLink(row.model)),
      numberColumn("Calls", (/** @type {Step} */ row) => count(row.requests)),
      numberColumn("Errors", (/** @type {Step} */ row) => count(row.errors)),
      numberColumn("Each", (/** @type {Step} */ row) => seconds(row.mean_seconds)),
      numberColumn("Share of the wait", (/** @type {Step} */ row) => percent(row.share)),
    ],
    "",
  );
  const node = element("section", { class: "card", id: "steps" }, element("h2", {}, "Steps"), list.node);
  return {
    node,
    show(steps) {
      node.hidden = !steps;
      list.show(steps ?? []);
    },
  };
}
