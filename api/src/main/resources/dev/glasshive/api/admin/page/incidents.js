// @ts-check
import { windowName } from "./address.js";
import { element, modelLink, prose, quiet } from "./dom.js";
import { count, duration, requests, time, words } from "./format.js";
import { update } from "./update.js";

const ONGOING_SHOWN = 5;
const ENDED_SHOWN = 3;
const VICTIMS_SHOWN = 8;

/**
 * @typedef {object} Incident
 * @property {string | null} model
 * @property {string | null} version
 * @property {string} cause
 * @property {string} summary
 * @property {string} evidence
 * @property {string} advice
 * @property {string} since
 * @property {string | null} until
 * @property {boolean} ongoing
 * @property {number} affected_requests
 * @property {string[]} victims
 * @property {number} victim_count
 */

/**
 * The top of the overview: the worst ongoing incidents in full, then those that have ended, folded.
 * @returns {{node: HTMLElement, show: (incidents: Incident[]) => void}}
 */
export function incidentCard() {
  const heading = element("h2");
  const list = element("div", { tabindex: "-1" });
  const more = element("button", { type: "button", class: "more", "aria-expanded": "false" });
  /** @type {Incident[]} */
  let all = [];

  /** @returns {void} */
  function render() {
    const ongoing = all.filter(incident => incident.ongoing);
    const ended = all.filter(incident => !incident.ongoing);
    const first = [...ongoing.slice(0, ONGOING_SHOWN), ...ended.slice(0, ENDED_SHOWN)];
    const expanded = more.ariaExpanded === "true";
    const calm = `${ended.length > 0 ? "No incident is going on." : `No incident in the last ${windowName()}.`}`;
    update(heading, ongoing.length > 0 ? `Incidents: ${count(ongoing.length)} ongoing` : "Incidents");
    update(
      list,
      ...(ongoing.length > 0 ? [] : [element("p", { class: "sentence good" }, calm)]),
      ...(expanded ? all : first).map(incident => incidentRow(incident, incident.ongoing)),
    );
    more.hidden = first.length === all.length;
    update(more, expanded ? "Show fewer" : `Show all ${count(all.length)}`);
  }

  more.addEventListener("click", () => {
    more.ariaExpanded = String(more.ariaExpanded !== "true");
    render();
  });
  return {
    node: element("section", { class: "card", id: "incidents" }, heading, list, more),
    show(incidents) {
      all = incidents;
      render();
    },
  };
}

/**
 * @param {Incident} incident
 * @param {boolean} unfolded whether the evidence and the advice show without a click
 * @returns {HTMLElement}
 */
export function incidentRow(incident, unfolded) {
  const { model, cause, since, until, ongoing } = incident;
  const facts = [
    element("p", { class: "quiet" }, ...prose(incident.evidence)),
    element("p", { class: "advice" }, element("strong", {}, "Try: "), ...prose(incident.advice)),
  ];
  const summary = element("span", { class: "sentence" }, incident.summary);
  return element(
    "article",
    { class: `incident ${ongoing ? "ongoing" : "ended"}`, "data-key": `${ongoing ? "" : since} ${cause} ${model}` },
    element(
      "div",
      { class: "culprit" },
      element("h3", {}, ...culprit(incident)),
      element("span", { class: `pill ${ongoing ? "bad" : "quiet"}` }, ongoing ? words(cause) : "ended"),
    ),
    element(
      "div",
      { class: "account" },
      ...(unfolded ? [summary, ...facts] : [element("details", {}, element("summary", {}, summary), ...facts)]),
      ...victims(incident),
    ),
    element(
      "div",
      { class: "extent" },
      element("p", {}, `${requests(incident.affected_requests)} affected`),
      quiet(until ? `${time(since)}, for ${duration((Date.parse(until) - Date.parse(since)) / 1000)}` : `since ${time(since)}`),
    ),
  );
}

/**
 * @param {Incident} incident
 * @returns {(Node | string)[]}
 */
function culprit({ model, version, cause }) {
  if (model === null) return ["The server"];
  // A name that does not exist has no page.
  const name = cause === "unknown_model" ? model : modelLink(model);
  return version ? [name, element("span", { class: "quiet" }, ` version ${version}`)] : [name];
}

/**
 * @param {Incident} incident
 * @returns {HTMLElement[]}
 */
function victims({ victims: names, victim_count: all }) {
  const links = names.slice(0, VICTIMS_SHOWN).flatMap(name => [", ", modelLink(name)]);
  const others = all > VICTIMS_SHOWN ? ` and ${count(all - VICTIMS_SHOWN)} more` : "";
  const label = element("strong", {}, "Harms: ");
  return names.length > 0 ? [element("p", { class: "victims" }, label, ...links.slice(1), others)] : [];
}
