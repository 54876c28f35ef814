// Picks the page for the address, and keeps it fresh.
import { model } from "./model.js";
import { models } from "./models.js";
import { overview } from "./overview.js";
import { frameworks, queues, scheduler, workers } from "./parts.js";

const PAGES = new Map(Object.entries({ "": overview, models, model, workers, queues, scheduler, frameworks }));
const REFRESH_MILLIS = 2000;
const TIMEOUT_MILLIS = 15000;
/** A page that is costly to answer asks less often, so that it takes a tenth of a core at most. */
const LEAST_PERIOD_IN_REFRESHES = 10;

const [main, since, pause, theme, problem] = ["main", "#since", "#pause", "#theme", "#problem"].map(name => document.querySelector(name));

/** The nodes whose figures the present refresh lacks. */
const unanswered = new Set();

const api = {
  async get(path, query = {}) {
    const reply = await fetch(`api/v1/${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(TIMEOUT_MILLIS) }).catch(() => {
      throw new Error("The server does not answer. What is shown is from when it last did.");
    });
    const body = await reply.json();
    if (!reply.ok) throw new Error(body.error);
    body.unanswered_nodes?.forEach(node => unanswered.add(node));
    return body;
  },
  recent: (path, query) => api.get(path, { ...query, since: since.value }),
  model: name => api.recent(`models/${encodeURIComponent(name)}`),
};

let page;
let timer;
let refreshing = false;
let wantedAgain = false;

/** One at a time, so that an old answer never replaces a newer one. */
async function refreshNow() {
  wantedAgain = refreshing;
  if (refreshing) return;
  refreshing = true;
  clearTimeout(timer);
  const start = performance.now();
  try {
    unanswered.clear();
    await page.refresh();
    problem.textContent = `Without the figures of ${[...unanswered].join(", ")}, which did not answer.`;
    problem.hidden = unanswered.size === 0;
  } catch (failure) {
    problem.textContent = failure.message;
    problem.hidden = false;
  }
  refreshing = false;
  const cost = problem.hidden ? performance.now() - start : 0;
  if (wantedAgain) {
    refreshNow();
  } else {
    timer = setTimeout(refreshIfLive, Math.max(REFRESH_MILLIS, LEAST_PERIOD_IN_REFRESHES * cost));
  }
}

function refreshIfLive() {
  if (!document.hidden && pause.ariaPressed !== "true") refreshNow();
}

function open() {
  const [, section = "", name = "", query = ""] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  const context = { name: new URLSearchParams(`name=${name}`).get("name"), parameters: new URLSearchParams(query), refreshNow };
  page = (PAGES.get(section) ?? overview)(api, context);
  main.replaceChildren(...page.nodes);
  document.title = `${page.title} \u00b7 Glasshive`;
  document.querySelectorAll("nav a").forEach(link => {
    link.ariaCurrent = link.hash === `#/${section === "model" ? "models" : section}` ? "page" : null;
  });
  refreshNow();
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
  refreshIfLive();
});
since.addEventListener("change", refreshNow);
document.addEventListener("visibilitychange", refreshIfLive);
addEventListener("hashchange", () => {
  open();
  (document.querySelector("#search") ?? main).focus({ preventScroll: true });
});
addEventListener("keydown", event => {
  if (event.key === "/" && event.target.tagName !== "INPUT" && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    const search = document.querySelector("#search");
    if (search) search.focus();
    else location.hash = "#/models";
  }
});
setTheme(chosenTheme());
