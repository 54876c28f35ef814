import { amendAddress, windowName } from "./address.js";
import { card, element, modelLink, numberColumn, pill, quiet, table, textColumn, toned } from "./dom.js";
import { bytes, count, seconds, words } from "./format.js";
import { vmodelTable } from "./parts.js";
import { update } from "./update.js";

const PAGE = 50;
const MAX_OFFSET = 1000000;
const STATES = ["cold", "loading", "loaded", "unloaded", "load_failed", "unplaceable", "quarantined"];

const COLUMNS = [
  ["name", textColumn("Model", model => modelLink(model.name))],
  [null, textColumn("State", model => pill(model.state))],
  ["impact", numberColumn("Affected", affected)],
  ["requests", numberColumn("Requests", model => count(model.requests))],
  ["errors", numberColumn("Errors", model => toned(model.errors ? "bad" : "", count(model.errors)))],
  [null, numberColumn("p50", model => seconds(model.p50_seconds))],
  ["p99", numberColumn("p99", model => seconds(model.p99_seconds))],
  ["queue", numberColumn("Queue wait", model => seconds(model.queue_seconds))],
  ["cold", numberColumn("Loads", model => count(model.cold_loads))],
  ["compute", numberColumn("Compute", model => seconds(model.compute_seconds))],
  ["memory", numberColumn("Memory", model => bytes(model.memory_bytes))],
];

const ORDERS = {
  impact: window => `The most harm first: requests of the last ${window} that failed, were too slow, or had outputs that are not finite.`,
  name: window => `By name, with the figures of the last ${window}.`,
  requests: window => `The most requests in the last ${window} first.`,
  errors: window => `The most failed requests in the last ${window} first.`,
  p99: window => `The slowest in the last ${window} first. Models with fewer than 10 requests come after the others.`,
  queue: window => `The longest wait for a compute slot in the last ${window} first.`,
  cold: window => `The most loads in the last ${window} first.`,
  compute: window => `The most time in compute slots in the last ${window} first.`,
  memory: () => "The most memory now first.",
};

function affected(model) {
  const kinds = [[model.errors, "failed"], [model.slow_requests, "slow"], [model.non_finite_requests, "not finite"]];
  const detail = kinds.filter(([number]) => number > 0).map(([number, kind]) => `${count(number)} ${kind}`);
  if (!model.affected_requests) return "0";
  return element("span", {}, element("span", { class: "quiet detail" }, detail.join(", ")), toned("bad", count(model.affected_requests)));
}

/** The server searches, sorts and pages, so the page holds 50 rows however many models there are. */
export function models(api, { parameters, refreshNow }) {
  const oneOf = (name, choices) => choices.find(choice => choice === parameters.get(name));
  const query = {
    by: oneOf("by", Object.keys(ORDERS)) ?? "impact",
    search: parameters.get("search")?.trim() ?? "",
    state: oneOf("state", STATES) ?? "",
    offset: Math.min(MAX_OFFSET, Math.max(0, parseInt(parameters.get("offset")) || 0)),
  };
  let matching = 0;
  const change = fields => {
    amendAddress(Object.assign(query, { offset: 0 }, fields));
    refreshNow();
  };
  const given = () => Object.fromEntries(Object.entries(query).filter(([, value]) => value));

  const search = element("input", { id: "search", type: "search", placeholder: "Search by name  ( / )", "aria-label": "Search by name" });
  search.value = query.search;
  search.addEventListener("input", () => change({ search: search.value.trim() }));
  const options = STATES.map(name => element("option", { value: name }, words(name)));
  const state = element("select", { "aria-label": "State" }, element("option", { value: "" }, "any state"), ...options);
  state.value = query.state;
  state.addEventListener("change", () => change({ state: state.value }));
  // A narrow screen has no room for all the headings to click on.
  const orders = COLUMNS.filter(([by]) => by).map(([by, column]) => element("option", { value: by }, `by ${column.heading.toLowerCase()}`));
  const order = element("select", { id: "order", "aria-label": "Order" }, ...orders);
  order.value = query.by;
  order.addEventListener("change", () => change({ by: order.value }));

  const exists = offset => offset >= 0 && offset < matching;
  const turners = [["Previous", -PAGE], ["Next", PAGE]].map(([label, step]) => {
    const node = button(label, () => exists(query.offset + step) && change({ offset: query.offset + step }));
    return { node, step };
  });
  const position = quiet("");
  const list = table(COLUMNS.map(([, column]) => column), "No model matches.");
  list.grid.className = "ranking";
  const caption = element("p", { class: "quiet caption" });
  const aliases = vmodelTable();
  const aliasCard = card("Virtual models", aliases.node);
  COLUMNS.forEach(([by, column], index) => {
    if (by) list.headings[index].replaceChildren(button(column.heading, () => change({ by })));
  });

  return {
    title: "Models",
    nodes: [
      element("div", { class: "bar" }, search, state, order, position, ...turners.map(turner => turner.node)),
      aliasCard,
      element("section", { class: "card" }, caption, list.node),
    ],
    async refresh() {
      const asked = { ...query };
      const [ranking, { vmodels }] = await Promise.all([
        api.recent("models", { ...given(), limit: PAGE }),
        asked.search && !asked.state ? api.get("vmodels") : { vmodels: [] },
      ]);
      matching = ranking.matching;
      if (asked.offset > 0 && asked.offset >= matching && query.offset === asked.offset) {
        query.offset = Math.max(0, Math.ceil(matching / PAGE) - 1) * PAGE;
        amendAddress({ offset: query.offset });
        return this.refresh();
      }
      const found = vmodels.filter(vmodel => vmodel.name.toLowerCase().includes(asked.search.toLowerCase()));
      aliasCard.hidden = found.length === 0;
      update(aliasCard.firstChild, found.length > PAGE ? `Virtual models, the first ${PAGE} of ${count(found.length)}` : "Virtual models");
      aliases.show(found.slice(0, PAGE));
      list.show(ranking.models, asked.search || asked.state ? "No model matches." : "The server has no models.");
      caption.hidden = matching === 0;
      update(caption, ORDERS[ranking.by](windowName()));
      update(position, matching === 0 ? "" : `${count(asked.offset + 1)} to ${count(asked.offset + ranking.models.length)} of ${count(matching)}`);
      order.value = query.by;
      const sorted = COLUMNS.findIndex(([by]) => by === ranking.by);
      [...list.grid.rows].forEach(line => [...line.cells].forEach((cell, index) => cell.classList.toggle("sorted", index === sorted)));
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
