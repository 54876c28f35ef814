// @ts-check
// Each short list of the overview asks one question of its first model. The model's own summary would not do: a model
// that fails can lead the slowest too, and the slowest of all can be healthy.
import { count, requests, seconds } from "./format.js";

/**
 * @typedef {object} Report
 * @property {{cause: string, summary: string}[]} causes
 * @property {{latency_seconds?: number, met: boolean} | null} objective
 * @property {{now: Totals, failed_requests: {error: string}[]}} recent
 *
 * @typedef {object} Totals
 * @property {number} requests
 * @property {number} errors
 * @property {number | null} p50_seconds
 * @property {number} cold_loads
 * @property {number} evictions
 * @property {Record<string, number>} stage_seconds
 *
 * @typedef {{text: string, tone: string}} Caption
 */

const SCARCITY = ["quota", "memory_pressure"];
/** A report puts one of these just before the symptom that it explains. */
const EXPLANATIONS = ["new_version", "traffic_surge", ...SCARCITY];
const SLOWNESS = ["compute", "evicted", "neighbour", "backlog", "batch_delay", "large_payloads", "overhead", "slow_load", "download", "step"];
const FAILURES = [
  "invalid_requests",
  "runtime_errors",
  "deadlines",
  "rejected",
  "worker_crashes",
  "load_failed",
  "download",
  "step",
  "unplaceable",
  "unloaded",
];
const RELOADS = ["evicted", "worker_crashes", ...SCARCITY];

/** @type {Record<string, string>} */
const STAGES = {
  decode: "decoding",
  load_wait: "waiting for a load",
  batch_queue: "waiting in its queue",
  worker_queue: "waiting for a compute slot",
  transport: "the way to its worker and back",
  compute: "its own compute",
  encode: "encoding",
};

/**
 * @param {Report} report
 * @returns {Caption}
 */
export function whySlow(report) {
  const { requests: all, p50_seconds: median, stage_seconds: spent } = report.recent.now;
  const longest = Object.keys(STAGES).reduce((most, stage) => (spent[stage] > spent[most] ? stage : most));
  const meant = report.objective?.latency_seconds && report.objective.met ? " It meets its objective." : "";
  const figures = `Its median is ${seconds(median)}, of ${requests(all)}. The most time goes to ${STAGES[longest]}.${meant}`;
  return causeAmong(report, SLOWNESS, "warn") ?? { text: figures, tone: "quiet" };
}

/**
 * @param {Report} report
 * @returns {Caption}
 */
export function whyFailing(report) {
  const { now, failed_requests: failed } = report.recent;
  const last = failed.at(-1);
  const figures = `${count(now.errors)} of ${requests(now.requests)} failed.${last ? ` The last: ${last.error}` : ""}`;
  return causeAmong(report, FAILURES, "bad") ?? { text: figures, tone: "quiet" };
}

/**
 * @param {Report} report
 * @returns {Caption}
 */
export function whyLoaded(report) {
  const { cold_loads: loads, evictions } = report.recent.now;
  const figures = `It was loaded ${times(loads)}, and ${evictions > 0 ? `evicted ${times(evictions)}` : "not evicted"}.`;
  return causeAmong(report, RELOADS, "warn") ?? { text: figures, tone: "quiet" };
}

/**
 * @param {Report} report
 * @param {string[]} kinds
 * @param {string} tone
 * @returns {Caption | null}
 */
function causeAmong({ causes }, kinds, tone) {
  const index = causes.findIndex(({ cause }) => kinds.includes(cause));
  if (index < 0) return null;
  const explained = index === 1 && EXPLANATIONS.includes(causes[0].cause);
  return { text: causes[explained ? 0 : index].summary, tone };
}

/**
 * @param {number} number
 * @returns {string}
 */
function times(number) {
  return number === 1 ? "once" : `${count(number)} times`;
}
