// @ts-check
// Asks the server for the open page's figures again and again, and keeps track of how old they are.
import { since } from "./address.js";

const PERIOD_MILLIS = 2000;
const LONGEST_PERIOD_MILLIS = 20000;
/** A page that is costly to answer asks less often, so that it takes about a tenth of a core at most. */
const PERIOD_IN_COSTS = 10;
/** The cost is that of the quickest of so many refreshes, so one slow reply does not lengthen the period. */
const COSTS_KEPT = 3;
/** Figures stop counting as live when their refresh is this late. */
const OVERDUE_MILLIS = 5000;
/** Each reply waits 5 s for a silent node of a cluster, and a refresh can need two replies in a row. */
const SILENT_NODE_MILLIS = 10000;
const TIMEOUT_MILLIS = 20000;
const NO_ANSWER = "The server does not answer.";

/**
 * @typedef {object} Freshness
 * @property {"empty" | "live" | "paused" | "stale"} state "empty" until the page has had its first figures
 * @property {number | null} answeredAt when the figures arrived, in milliseconds since the epoch
 * @property {string} problem why there are no newer figures, or empty
 * @property {string[]} unanswered the nodes of a cluster whose figures are missing
 * @property {number} periodMillis
 */

/** The server's API, as the pages call it. */
export class Api {
  /**
   * The nodes whose figures the present refresh lacks.
   * @type {Set<string>}
   */
  unanswered = new Set();
  #requests = new AbortController();

  /**
   * @param {string} path
   * @param {Record<string, string>} [query]
   * @returns {Promise<unknown>}
   */
  async get(path, query = {}) {
    const signal = this.#requests.signal;
    const reply = await fetch(`api/v1/${path}?${new URLSearchParams(query)}`, { signal }).catch(() => null);
    /** @type {{error?: string, unanswered_nodes?: string[]} | null | undefined} */
    const body = await reply?.json().catch(() => null);
    // A proxy in front of a stopped server answers with a page of its own.
    if (!reply || !body) throw new Error(NO_ANSWER);
    if (!reply.ok) throw new Error(`The server says: ${body.error ?? reply.status}.`);
    body.unanswered_nodes?.forEach(node => this.unanswered.add(node));
    return body;
  }

  /**
   * As `get`, over the chosen window.
   * @param {string} path
   * @param {Record<string, string>} [query]
   * @returns {Promise<unknown>}
   */
  recent(path, query) {
    return this.get(path, { ...query, since: since() });
  }

  /**
   * @param {string} name of a model or a vmodel
   * @param {string} [version]
   * @returns {Promise<unknown>}
   */
  model(name, version) {
    return this.recent(`models/${encodeURIComponent(name)}`, version ? { version } : {});
  }

  /**
   * Fails the requests that are under way.
   * @returns {void}
   */
  abort() {
    this.#requests.abort();
    this.#requests = new AbortController();
  }
}

/** Refreshes one page until it is stopped. One refresh runs at a time, so an old answer never replaces a newer one. */
export class Refresher {
  #api;
  #refresh;
  #report;
  #paused;
  /** @type {number | null} */
  #answeredAt = null;
  #dueAt = Date.now();
  #problem = "";
  /** @type {string[]} */
  #unanswered = [];
  /** @type {number[]} */
  #costs = Array(COSTS_KEPT).fill(0);
  #running = false;
  #wantedAgain = false;
  #stopped = false;
  #ticker = setInterval(() => this.tick(), 250);

  /**
   * @param {Api} api the one that `refresh` calls
   * @param {() => Promise<void>} refresh
   * @param {() => boolean} paused
   * @param {(freshness: Freshness) => void} report is called several times a second
   */
  constructor(api, refresh, paused, report) {
    this.#api = api;
    this.#refresh = refresh;
    this.#paused = paused;
    this.#report = report;
  }

  /**
   * Starts a refresh if one is due, and reports the age of the figures.
   * @returns {void}
   */
  tick() {
    if (this.#stopped) return;
    if (!this.#running && Date.now() >= this.#dueAt && !document.hidden && !this.#paused()) this.refreshNow();
    const allowed = OVERDUE_MILLIS + (this.#unanswered.length > 0 ? SILENT_NODE_MILLIS : 0);
    const overdue = Date.now() > this.#dueAt + allowed && (this.#running || !this.#paused());
    const problem = this.#problem || (overdue ? "Waiting for the server." : "");
    this.#report({
      state: this.#answeredAt === null ? "empty" : problem ? "stale" : this.#paused() ? "paused" : "live",
      answeredAt: this.#answeredAt,
      problem,
      unanswered: this.#unanswered,
      periodMillis: this.#periodMillis(),
    });
  }

  /** @returns {Promise<void>} */
  async refreshNow() {
    this.#wantedAgain = this.#running;
    if (this.#running || this.#stopped) return;
    this.#running = true;
    const start = performance.now();
    const timeout = setTimeout(() => this.#api.abort(), TIMEOUT_MILLIS);
    try {
      this.#api.unanswered.clear();
      await this.#refresh();
      this.#answeredAt = Date.now();
      this.#problem = "";
      this.#unanswered = [...this.#api.unanswered];
      // Waiting for a silent node costs the server nothing.
      this.#costs = [...this.#costs.slice(1), this.#unanswered.length > 0 ? 0 : performance.now() - start];
    } catch (failure) {
      this.#problem = failure instanceof Error ? failure.message : String(failure);
      this.#api.abort();
    }
    clearTimeout(timeout);
    this.#running = false;
    this.#dueAt = Date.now() + this.#periodMillis();
    if (this.#wantedAgain) this.refreshNow();
    this.tick();
  }

  /** @returns {void} */
  stop() {
    this.#stopped = true;
    clearInterval(this.#ticker);
    this.#api.abort();
  }

  /** @returns {number} */
  #periodMillis() {
    return Math.min(LONGEST_PERIOD_MILLIS, Math.max(PERIOD_MILLIS, PERIOD_IN_COSTS * Math.min(...this.#costs)));
  }
}
