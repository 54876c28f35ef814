// @ts-check
// The address holds all that selects what is shown, as in #/model/fraud?version=2&since=1h, so that it can be shared.

const DEFAULT_WINDOW = "5m";

/** @type {Record<string, {seconds: number, noun: string}>} */
const UNITS = {
  s: { seconds: 1, noun: "second" },
  m: { seconds: 60, noun: "minute" },
  h: { seconds: 3600, noun: "hour" },
  d: { seconds: 86400, noun: "day" },
};

/** @typedef {Record<string, string | number | null | undefined>} Query Empty values and zeros are left out. */

/** @returns {{section: string, name: string, parameters: URLSearchParams}} */
export function address() {
  const [, section = "", name = "", query = ""] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  return { section, name: decoded(name), parameters: new URLSearchParams(query) };
}

/**
 * The window that the figures cover, such as "15m".
 * @returns {string}
 */
export function since() {
  const given = address().parameters.get("since") ?? "";
  return /^[1-9]\d{0,5}[smhd]$/.test(given) ? given : DEFAULT_WINDOW;
}

/** @returns {number} */
export const windowSeconds = () => parseInt(since()) * UNITS[since().slice(-1)].seconds;

/**
 * The window as it reads after "the last": "hour", or "15 minutes".
 * @returns {string}
 */
export function windowName() {
  const amount = parseInt(since());
  const { noun } = UNITS[since().slice(-1)];
  return amount === 1 ? noun : `${amount} ${noun}s`;
}

/**
 * The address of another page, with the present window.
 * @param {string} path
 * @param {Query} [query]
 * @returns {string}
 */
export function addressOf(path, query = {}) {
  const fields = Object.entries({ since: since(), ...query })
    .filter(([name, value]) => value && !(name === "since" && value === DEFAULT_WINDOW))
    .map(([name, value]) => [name, String(value)]);
  return `#/${path}${fields.length > 0 ? "?" : ""}${new URLSearchParams(fields)}`;
}

/**
 * Changes parameters of the present address, and adds no step for the Back button.
 * @param {Query} changes
 * @returns {void}
 */
export function amendAddress(changes) {
  const path = location.hash.slice(2).split("?")[0];
  history.replaceState(history.state, "", addressOf(path, { ...Object.fromEntries(address().parameters), ...changes }));
}

/**
 * A name that was typed by hand can have a bare percent sign.
 * @param {string} text
 * @returns {string}
 */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
