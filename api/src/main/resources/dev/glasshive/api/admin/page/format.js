const NONE = "\u2013";

const rounded = value => value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);

export const count = value => (value == null ? NONE : Math.round(value).toLocaleString("en-US"));

export const rate = value => (value == null ? NONE : value >= 100 || value === 0 ? count(value) : rounded(value));

export const requests = value => `${count(value)} ${value === 1 ? "request" : "requests"}`;

export function seconds(value) {
  if (value == null) return NONE;
  if (value === 0) return "0";
  if (value >= 0.9995) return `${rounded(value)} s`;
  return value >= 0.0009995 ? `${rounded(value * 1e3)} ms` : `${Math.round(value * 1e6)} \u00b5s`;
}

export function bytes(value) {
  if (!value) return "0";
  const power = Math.min(4, Math.floor(Math.log2(value) / 10));
  return power <= 0 ? `${Math.round(value)} B` : `${rounded(value / 1024 ** power)} ${"KMGT"[power - 1]}iB`;
}

export const percent = share => `${share > 0 && share < 0.1 ? (100 * share).toPrecision(2) : Math.round(100 * share)}%`;

export const clock = (date, options) => date.toLocaleTimeString([], { hourCycle: "h23", ...options });

export const day = date => date.toLocaleDateString([], { month: "short", day: "numeric" });

export function time(text) {
  const date = new Date(text);
  return date.toDateString() === new Date().toDateString() ? clock(date) : `${day(date)} ${clock(date)}`;
}

export function duration(value) {
  if (value < 120) return `${Math.round(value)} s`;
  return value < 7200 ? `${Math.round(value / 60)} min` : `${Math.round(value / 3600)} h`;
}

export const words = name => name.replaceAll("_", " ");
