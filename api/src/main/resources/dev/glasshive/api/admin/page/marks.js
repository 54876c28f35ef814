// @ts-check
// Incidents, restarts and changes, as flags on a chart and as a list.
import { element, modelLink, quiet, table, textColumn } from "./dom.js";
import { count, time } from "./format.js";
import { update } from "./update.js";

/** Marks that are closer than this share one flag, so that each flag can be hit. */
const FLAG_PIXELS = 18;
const LINES_OF_A_FLAG = 5;
const CHANGES_SHOWN = 8;

/** @typedef {{time: string, until?: string | null, kind: string, model?: string | null, text: string}} Mark */

/**
 * The gravest comes first, and gives its colour to a shared flag.
 * @type {Record<string, {label: string, tone: string}>}
 */
const KINDS = {
  worker_death: { label: "worker died", tone: "bad" },
  restart: { label: "restart", tone: "warn" },
  incident: { label: "incident", tone: "bad" },
  version: { label: "version", tone: "change" },
  vmodel: { label: "vmodel", tone: "change" },
};

/**
 * Draws a line with a flag for each mark, and a band for the length of an incident. A flag shows its text when it is
 * pointed at, touched or has the focus.
 * @param {HTMLElement} layer covers the chart's plot
 * @param {Mark[]} marks
 * @param {number} from the plot's first second since the epoch
 * @param {number} to its last
 * @returns {void}
 */
export function drawMarks(layer, marks, from, to) {
  const width = layer.clientWidth;
  /** @type {(instant: string) => number} */
  const pixel = instant => Math.round(width * Math.min(1, Math.max(0, (Date.parse(instant) / 1000 - from) / (to - from))));
  /** @type {(mark: Mark) => number} */
  const end = mark => (mark.until ? Date.parse(mark.until) : mark.kind === "incident" ? Infinity : Date.parse(mark.time));
  const visible = inOrder(marks).filter(mark => end(mark) / 1000 >= from);

  /** @type {Mark[][]} */
  const flags = [];
  /** @type {{left: number, right: number}[]} */
  const bands = [];
  for (const mark of visible) {
    const left = pixel(mark.time);
    const [flag, band] = [flags.at(-1), bands.at(-1)];
    if (flag && left - pixel(flag[0].time) < FLAG_PIXELS) flag.push(mark);
    else flags.push([mark]);
    if (mark.kind === "incident") {
      const right = mark.until ? pixel(mark.until) : width;
      if (band && left <= band.right) band.right = Math.max(band.right, right);
      else bands.push({ left, right });
    }
  }
  update(
    layer,
    ...bands.map(({ left, right }) => placed(element("span", { class: "band" }), left, right - left)),
    ...flags.map(flag => flagOf(flag, pixel(flag[0].time))),
  );
}

/**
 * The last restarts, deaths of workers and changes, in a card that is hidden while there are none.
 * @returns {{node: HTMLElement, show: (marks: Mark[]) => void}}
 */
export function changeCard() {
  const list = table(
    [
      textColumn("Time", (/** @type {Mark} */ mark) => element("time", {}, time(mark.time))),
      textColumn("Event", (/** @type {Mark} */ mark) => element("span", { class: `pill ${kindOf(mark).tone}` }, kindOf(mark).label)),
      textColumn("Model", (/** @type {Mark} */ mark) => (mark.model ? modelLink(mark.model) : "")),
      textColumn("What happened", (/** @type {Mark} */ mark) => mark.text),
    ],
    "",
  );
  const rest = quiet("");
  const node = element("section", { class: "card", id: "changes" }, element("h2", {}, "Restarts and changes"), list.node, rest);
  return {
    node,
    show(marks) {
      const all = inOrder(marks).filter(mark => mark.kind !== "incident").reverse();
      // A deployment of many versions must not push a death out of the list.
      const kept = new Set([...all.filter(isOutage), ...all.filter(mark => !isOutage(mark))].slice(0, CHANGES_SHOWN));
      node.hidden = all.length === 0;
      list.show(all.filter(mark => kept.has(mark)));
      update(rest, all.length > kept.size ? `${count(all.length - kept.size)} more are marked on the charts.` : "");
    },
  };
}

/**
 * @param {Mark[]} marks
 * @returns {string | null} a few words on the last restart or death of a worker
 */
export function lastOutage(marks) {
  const last = inOrder(marks).filter(isOutage).at(-1);
  return last ? `${last.kind === "restart" ? "started" : "a worker died"} at ${time(last.time)}` : null;
}

/**
 * @param {Mark[]} marks
 * @param {number} left
 * @returns {HTMLElement}
 */
function flagOf(marks, left) {
  const gravest = Object.keys(KINDS).find(kind => marks.some(mark => mark.kind === kind));
  const lines = marks.slice(0, LINES_OF_A_FLAG).map(mark => {
    const span = mark.until ? `${time(mark.time)} to ${time(mark.until)}` : time(mark.time);
    return `${span}, ${kindOf(mark).label}${mark.model ? ` of ${mark.model}` : ""}: ${mark.text}`;
  });
  if (marks.length > lines.length) lines.push(`and ${count(marks.length - lines.length)} more`);
  const label = marks.length > 9 ? "+" : marks.length > 1 ? String(marks.length) : "";
  return element(
    "div",
    { class: `mark ${gravest ? KINDS[gravest].tone : "quiet"}`, "data-key": marks[0].time },
    placed(element("span", { class: "rule" }), left),
    placed(element("button", { type: "button", "aria-label": lines.join(" ") }, element("span", {}, label)), left),
    element("div", { class: "tip" }, ...lines.map(line => element("p", {}, line))),
  );
}

/**
 * @param {HTMLElement} node
 * @param {number} left
 * @param {number} [width]
 * @returns {HTMLElement}
 */
function placed(node, left, width) {
  node.style.left = `${left}px`;
  if (width !== undefined) node.style.width = `${width}px`;
  return node;
}

/** @type {(mark: Mark) => {label: string, tone: string}} */
const kindOf = mark => KINDS[mark.kind] ?? { label: mark.kind, tone: "quiet" };

/** @type {(mark: Mark) => boolean} */
const isOutage = mark => mark.kind === "restart" || mark.kind === "worker_death";

/** @type {(marks: Mark[]) => Mark[]} */
const inOrder = marks => marks.toSorted((one, other) => Date.parse(one.time) - Date.parse(other.time));
