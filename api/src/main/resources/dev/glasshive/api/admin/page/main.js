// Picks the page for the address, and keeps it fresh.
import { address, addressOf, amendAddress, since, windowName } from "./address.js";
import { time } from "./format.js";
import { model } from "./model.js";
import { models } from "./models.js";
import { overview } from "./overview.js";
import { frameworks, queues, scheduler, workers } from "./parts.js";
import { restore, switchEntry } from "./position.js";
import { Api, Refresher } from "./refresh.js";
import { update } from "./update.js";

const PAGES = new Map(Object.entries({ "": overview, models, model, workers, queues, scheduler, frameworks }));

const [main, windows, pause, theme, problem, freshness] = ["main", "#since", "#pause", "#theme", "#problem", "#freshness"].map(name =>
  document.querySelector(name),
);

let refresher;

function open() {
  const { section, name, parameters } = address();
  // In a request's path, a name of dots would mean a folder.
  if (section === "model" && /^\.{0,2}$/.test(name.trim())) {
    history.replaceState(history.state, "", addressOf("models"));
    return open();
  }
  let position = switchEntry();
  const api = new Api();
  const page = (PAGES.get(section) ?? overview)(api, { name, parameters, refreshNow: () => refresher.refreshNow() });
  refresher?.stop();
  refresher = new Refresher(
    api,
    () => page.refresh(),
    () => pause.ariaPressed === "true",
    age => {
      showAge(age);
      page.showStale?.(age.state === "stale");
      if (position && age.state !== "empty") {
        restore(position);
        position = null;
      }
    },
  );
  main.replaceChildren(...page.nodes);
  scrollTo(0, 0);
  document.title = `${page.title} \u00b7 Glasshive`;
  document.querySelectorAll("nav a").forEach(link => {
    link.ariaCurrent = link.hash.split("?")[0] === `#/${section === "model" ? "models" : section}` ? "page" : null;
  });
  showWindow();
  refresher.refreshNow();
  refresher.tick();
}

function showAge({ state, answeredAt, problem: reason, unanswered, periodMillis }) {
  const from = `These figures are from ${time(answeredAt)}.`;
  const partial = unanswered.length > 0 ? `Without the figures of ${unanswered.join(", ")}, which did not answer.` : "";
  const live = periodMillis < 3000 ? "Live" : `Live, every ${Math.round(periodMillis / 1000)} s`;
  const [label, tone, banner] = {
    empty: reason ? ["No figures", "bad", reason] : ["Loading", "quiet", ""],
    live: partial ? ["Partial", "warn", partial] : [live, "good", ""],
    paused: ["Paused", "warn", `Paused. ${from} ${partial}`],
    stale: ["Not live", "bad", `${reason} ${from}`],
  }[state];
  main.dataset.state = state;
  update(freshness, label);
  update(problem, banner);
  freshness.className = problem.className = tone;
  problem.hidden = !banner;
}

function showWindow() {
  if (![...windows.options].some(option => option.value === since())) windows.add(new Option(windowName(), since()));
  windows.value = since();
  document.querySelectorAll("header a").forEach(link => link.setAttribute("href", addressOf(link.hash.slice(2).split("?")[0])));
}

function setTheme(name) {
  document.documentElement.dataset.theme = name;
  theme.textContent = name === "dark" ? "Light" : "Dark";
  // The charts take their colours as they are made.
  open();
}

const dark = matchMedia("(prefers-color-scheme: dark)");
const chosenTheme = () => localStorage.getItem("theme") ?? (dark.matches ? "dark" : "light");

dark.addEventListener("change", () => setTheme(chosenTheme()));
theme.addEventListener("click", () => {
  localStorage.setItem("theme", theme.textContent.toLowerCase());
  setTheme(chosenTheme());
});
pause.addEventListener("click", () => {
  pause.ariaPressed = String(pause.ariaPressed !== "true");
  refresher.tick();
});
windows.addEventListener("change", () => {
  amendAddress({ since: windows.value });
  // A page of its own, so that the figures of one window never stand under the name of another.
  open();
});
document.addEventListener("visibilitychange", () => refresher.tick());
addEventListener("hashchange", () => {
  open();
  // On a phone, the keyboard would cover the list.
  const search = matchMedia("(pointer: coarse)").matches ? null : document.querySelector("#search");
  (search ?? main).focus({ preventScroll: true });
});
addEventListener("keydown", event => {
  if (event.key === "/" && event.target.tagName !== "INPUT" && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    const search = document.querySelector("#search");
    if (search) search.focus();
    else location.hash = addressOf("models");
  }
});
setTheme(chosenTheme());
