// Builds elements. Text only ever goes in as text, since models, errors and ids are other people's.
import { addressOf } from "./address.js";
import { update } from "./update.js";

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

export const card = (title, ...children) => element("section", { class: "card" }, element("h2", {}, title), ...children);

export const row = (...children) => element("div", { class: "row" }, ...children);

export const quiet = text => element("p", { class: "quiet" }, text);

/** The server's sentences put commands between backticks. */
export const prose = text => text.split(/`(glasshive [^`]*)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

export const toned = (tone, text) => element("span", { class: tone }, text);

const TONES = {
  good: ["loaded", "ready", "healthy", "subscribed", "promoted", "DEFINED"],
  warn: ["loading", "starting", "slow", "unloaded", "away", "leaving", "not_ready", "shadow", "canary", "TRANSITIONING"],
  bad: ["load_failed", "unplaceable", "quarantined", "backoff", "failing", "unreachable", "rolled_back", "TRANSITION_FAILED"],
};

export const toneOf = state => Object.keys(TONES).find(tone => TONES[tone].includes(state)) ?? "quiet";

export const pill = state => element("span", { class: `pill ${toneOf(state)}` }, state.replaceAll("_", " ").toLowerCase());

export const modelLink = (name, version = "", text = name) =>
  element("a", { href: addressOf(`model/${encodeURIComponent(name)}`, { version }), "data-key": name }, text);

/** Each figure is a title, a value, a note and perhaps a tone. */
export function tiles() {
  const node = element("div", { class: "tiles" });
  const tile = ([title, value, note, tone = ""]) =>
    element("section", { class: "card tile" }, element("h2", {}, title), element("strong", { class: tone }, value), quiet(note));
  return { node, show: figures => update(node, ...figures.map(tile)) };
}

/** A column has a heading, a function that gives its cell, and `number` if it is aligned to the right. */
export function table(columns, whenEmpty) {
  const align = column => (column.number ? { class: "number" } : {});
  const headings = columns.map(column => element("th", { scope: "col", ...align(column) }, column.heading));
  const body = element("tbody");
  const empty = element("p", { class: "quiet", hidden: "" });
  // On a narrow screen, each row of a wide table becomes a block of labelled values.
  const layout = { class: columns.length > 3 ? "wide" : "", hidden: "" };
  const grid = element("table", layout, element("thead", {}, element("tr", {}, ...headings)), body);
  const cell = (column, item) => {
    const content = column.cell(item);
    return element("td", { ...align(column), "data-label": column.heading }, ...(content === "" ? [] : [content]));
  };
  return {
    node: element("div", { class: "scroll", tabindex: "-1" }, grid, empty),
    grid,
    headings,
    show(items, none = whenEmpty) {
      const line = item => element("tr", { "data-key": item.key ?? item.name ?? item.time ?? "" }, ...columns.map(column => cell(column, item)));
      update(body, ...items.map(line));
      update(empty, none);
      grid.hidden = items.length === 0;
      empty.hidden = items.length > 0 || !none;
    },
  };
}

export const textColumn = (heading, cell) => ({ heading, cell });

export const numberColumn = (heading, cell) => ({ heading, cell, number: true });
