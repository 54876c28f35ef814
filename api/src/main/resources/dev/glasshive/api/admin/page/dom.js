// Builds elements. Text only ever goes in as text, since models, errors and ids are other people's.

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

/** Leaves alone what has not changed, so that a refresh keeps the focus and the selection. */
export function update(parent, ...children) {
  const fresh = children.map(child => (child instanceof Node ? child : document.createTextNode(child)));
  fresh.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(child);
    } else if (!old.isEqualNode(child)) {
      const hadFocus = old === document.activeElement;
      old.replaceWith(child);
      if (hadFocus) child.focus?.();
    }
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

export const card = (title, ...children) => element("section", { class: "card" }, element("h2", {}, title), ...children);

export const row = (...children) => element("div", { class: "row" }, ...children);

export const quiet = text => element("p", { class: "quiet" }, text);

export const toned = (tone, text) => element("span", { class: tone }, text);

const TONES = {
  good: ["loaded", "ready", "healthy", "subscribed", "DEFINED"],
  warn: ["loading", "starting", "slow", "unloaded", "away", "leaving", "not_ready", "TRANSITIONING"],
  bad: ["load_failed", "unplaceable", "quarantined", "backoff", "failing", "unreachable", "TRANSITION_FAILED"],
};

export const toneOf = state => Object.keys(TONES).find(tone => TONES[tone].includes(state)) ?? "quiet";

export const pill = state => element("span", { class: `pill ${toneOf(state)}` }, state.replaceAll("_", " ").toLowerCase());

export const modelLink = name => element("a", { href: `#/model/${encodeURIComponent(name)}` }, name);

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
  const empty = quiet(whenEmpty);
  const grid = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  return {
    node: element("div", { class: "scroll" }, grid, empty),
    headings,
    show(items) {
      while (body.rows.length > items.length) body.lastChild.remove();
      while (body.rows.length < items.length) {
        body.append(element("tr", {}, ...columns.map(column => element("td", align(column)))));
      }
      items.forEach((item, r) => columns.forEach((column, c) => update(body.rows[r].cells[c], column.cell(item))));
      grid.hidden = items.length === 0;
      empty.hidden = items.length > 0;
    },
  };
}

export const textColumn = (heading, cell) => ({ heading, cell });

export const numberColumn = (heading, cell) => ({ heading, cell, number: true });
