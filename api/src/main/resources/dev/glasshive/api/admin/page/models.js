import { element, modelLink, numberColumn, pill, quiet, table, textColumn, toned } from "./dom.js";
import { bytes, count, seconds, words } from "./format.js";

const PAGE = 50;
const STATES = ["cold", "loading", "loaded", "unloaded", "load_failed", "unplaceable", "quarantined"];

const COLUMNS = [
  ["name", textColumn("Model", model => modelLink(model.name))],
  [null, textColumn("State", model => pill(model.state))],
  ["requests", numberColumn("Requests", model => count(model.requests))],
  ["errors", numberColumn("Errors", model => toned(model.errors ? "bad" : "", count(model.errors)))],
  [null, numberColumn("p50", model => seconds(model.p50_seconds))],
  ["p99", numberColumn("p99", model => seconds(model.p99_seconds))],
  ["queue", numberColumn("Queue wait", model => seconds(model.queue_seconds))],
  ["cold", numberColumn("Loads", model => count(model.cold_loads))],
  ["compute", numberColumn("Compute", model => seconds(model.compute_seconds))],
  ["memory", numberColumn("Memory", model => bytes(model.memory_bytes))],
];

/** The server searches, sorts and pages, so the page holds 50 rows however many models there are. */
export function models(api, { parameters, refreshNow }) {
  const query = { by: "p99", search: "", state: "", ...Object.fromEntries(parameters) };
  query.offset = Number(query.offset ?? 0);
  let matching = 0;
  const change = fields => {
    Object.assign(query, { offset: 0 }, fields);
    history.replaceState(null, "", `#/models?${new URLSearchParams(given())}`);
    refreshNow();
  };
  const given = () => Object.fromEntries(Object.entries(query).filter(([, value]) => value));

  const search = element("input", { id: "search", type: "search", placeholder: "Search by name  ( / )", "aria-label": "Search by name" });
  search.value = query.search;
  search.addEventListener("input", () => change({ search: search.value }));
  const options = STATES.map(name => element("option", { value: name }, words(name)));
  const state = element("select", { "aria-label": "State" }, element("option", { value: "" }, "any state"), ...options);
  state.value = query.state;
  state.addEventListener("change", () => change({ state: state.value }));

  const exists = offset => offset >= 0 && offset < matching;
  const turners = [["Previous", -PAGE], ["Next", PAGE]].map(([label, step]) => {
    const node = button(label, () => exists(query.offset + step) && change({ offset: query.offset + step }));
    return { node, step };
  });
  const position = quiet("");
  const list = table(COLUMNS.map(([, column]) => column), "No model matches.");
  COLUMNS.forEach(([by, column], index) => {
    if (by) list.headings[index].replaceChildren(button(column.heading, () => change({ by })));
  });

  return {
    title: "Models",
    nodes: [
      element("div", { class: "bar" }, search, state, position, ...turners.map(turner => turner.node)),
      element("section", { class: "card" }, list.node),
    ],
    async refresh() {
      const ranking = await api.recent("models", { ...given(), limit: PAGE });
      matching = ranking.matching;
      list.show(ranking.models);
      position.textContent = `${count(Math.min(matching, query.offset + 1))} to ${count(query.offset + ranking.models.length)} of ${count(matching)}`;
      turners.forEach(({ node, step }) => node.setAttribute("aria-disabled", !exists(query.offset + step)));
      COLUMNS.forEach(([by], index) => {
        list.headings[index].ariaSort = by !== ranking.by ? null : by === "name" ? "ascending" : "descending";
      });
    },
  };
}

function button(label, action) {
  const node = element("button", { type: "button" }, label);
  node.addEventListener("click", action);
  return node;
}
