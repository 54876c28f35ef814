import uPlot from "./uPlot.esm.js";
import { element } from "./dom.js";
import { clock, count, day, seconds, time } from "./format.js";
import { drawMarks } from "./marks.js";

const HEIGHT = 190;
const LEAST_SECONDS = 30;

const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * A chart over time. A series has a label, a colour's name, and a function that gives its value at a point; with
 * `legendOnly` it is not drawn. `stacked` piles the series up.
 */
export function chart(description, series, format, { stacked = false } = {}) {
  const node = element("div", { class: "chart" });
  const layer = element("div", { class: "marks" });
  const none = element("p", { class: "quiet none", hidden: "" }, "Nothing to draw yet.");
  const axis = { stroke: colour("quiet"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
  // A pile is drawn from its top down, each layer over the one before.
  const order = stacked ? series.toReversed() : series;
  let points = [];
  let marks = [];
  const [line, bars] = [uPlot.paths.linear(), uPlot.paths.bars({ size: [0.2, 40] })];
  const plot = new uPlot(
    {
      width: 400,
      height: HEIGHT,
      cursor: { drag: { x: false }, y: false },
      padding: [20, 12, 0, 0],
      scales: { x: { range: () => extent(points, marks) }, y: { range: (_, __, most) => [0, most * 1.1 || 1] } },
      hooks: { draw: [() => requestAnimationFrame(() => drawMarks(layer, marks, ...extent(points, marks)))] },
      axes: [
        { ...axis, size: 30, space: 80, values: (_, ticks, __, ___, step) => ticks.map(tick => tickLabel(tick, step)) },
        { ...axis, size: 68, values: (_, ticks) => ticks.map(format) },
      ],
      series: [
        { label: "time", value: (_, second) => moment(second ?? timeOf(points.at(-1))) },
        ...order.map(each => ({
          label: each.label,
          scale: each.legendOnly ? "hidden" : "y",
          stroke: colour(each.colour),
          fill: each.legendOnly ? undefined : colour(each.colour) + (stacked ? "" : "22"),
          width: stacked ? 0 : 2,
          paths: (...where) => (each.legendOnly ? null : stacked && points.length === 1 ? bars(...where) : line(...where)),
          points: {
            show: () => !each.legendOnly && !stacked && points.length < 20,
            filter: (self, index, shown) => (shown || each.legendOnly || stacked ? null : isolated(self.data[index])),
          },
          value: (_, __, ___, index) => {
            const point = points[index ?? points.length - 1];
            return (each.format ?? format)(point && !point.gap ? each.value(point) : null);
          },
        })),
      ],
    },
    [[], ...order.map(() => [])],
    node,
  );
  plot.over.append(layer, none);
  Object.assign(plot.ctx.canvas, { role: "img", ariaLabel: description });
  const sizes = new ResizeObserver(() => {
    if (node.isConnected) {
      plot.setSize({ width: node.clientWidth, height: HEIGHT });
    } else {
      sizes.disconnect();
      plot.destroy();
    }
  });
  sizes.observe(node);
  const height = (point, index) =>
    point.gap ? null : stacked ? order.slice(index).reduce((sum, each) => sum + each.value(point), 0) : order[index].value(point);
  return {
    node,
    show(fresh, freshMarks = []) {
      points = withGaps(fresh);
      marks = freshMarks;
      none.hidden = points.length > 0;
      plot.setData([points.map(timeOf), ...order.map((_, index) => points.map(point => height(point, index)))]);
      plot.setLegend({ idx: plot.cursor.idx });
    },
  };
}

export const latencyChart = () =>
  chart(
    "The median and the 99th percentile over time",
    [
      { label: "p99", colour: "amber", value: point => point.p99_seconds },
      { label: "p50", colour: "blue", value: point => point.p50_seconds },
      { label: "requests", colour: "quiet", value: point => point.requests, format: count, legendOnly: true },
    ],
    seconds,
  );

/** The middle of a point that spans several seconds. */
const timeOf = point => (point ? Date.parse(point.time) / 1000 + (point.seconds ?? 0) / 2 : null);

const moment = second => (second == null ? "\u2013" : time(second * 1000));

function tickLabel(second, step) {
  const date = new Date(second * 1000);
  if (step < 60) return clock(date);
  return date.getHours() + date.getMinutes() === 0 ? day(date) : clock(date, { timeStyle: "short" });
}

/** The seconds that a chart covers. Around a single point, uPlot would choose years. */
function extent(points, marks) {
  const instants = marks.filter(mark => mark.kind !== "incident").map(mark => Date.parse(mark.time) / 1000);
  const all = points.length > 0 ? [timeOf(points[0]), timeOf(points.at(-1)), ...instants] : [Date.now() / 1000, ...instants];
  const [from, to] = [Math.min(...all), Math.max(...all)];
  const margin = Math.max(0, LEAST_SECONDS - (to - from)) / 2;
  return [from - margin, to + margin];
}

/** Breaks the line where steps are missing, since the server was not running then. */
const withGaps = points =>
  points.flatMap((point, index) => {
    const before = points[index - 1];
    const missing = before && timeOf(point) - timeOf(before) > 1.9 * Math.max(before.step, point.step);
    return missing ? [{ time: new Date((timeOf(before) + timeOf(point)) * 500).toISOString(), gap: true }, point] : [point];
  });

/** The values that no line reaches. */
const isolated = values => [...values.keys()].filter(at => values[at] != null && values[at - 1] == null && values[at + 1] == null);
