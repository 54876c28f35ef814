import uPlot from "./uPlot.esm.js";
import { element } from "./dom.js";
import { count, seconds, time } from "./format.js";

const HEIGHT = 190;

const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * A chart over time. A series has a label, a colour's name, and a function that gives its value at a point; with
 * `legendOnly` it is not drawn. `stacked` piles the series up.
 */
export function chart(description, series, format, { stacked = false } = {}) {
  const node = element("div", { role: "img", "aria-label": description });
  const axis = { stroke: colour("quiet"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
  // A pile is drawn from its top down, each layer over the one before.
  const order = stacked ? series.toReversed() : series;
  let points = [];
  const plot = new uPlot(
    {
      width: 400,
      height: HEIGHT,
      cursor: { drag: { x: false }, y: false },
      scales: { y: { range: (_, __, most) => [0, most * 1.1 || 1] } },
      axes: [
        { ...axis, size: 30, space: 90, values: (_, ticks) => ticks.map(clock) },
        { ...axis, size: 68, values: (_, ticks) => ticks.map(format) },
      ],
      series: [
        { label: "time", value: (_, second) => clock(second ?? timeOf(points.at(-1))) },
        ...order.map(each => ({
          label: each.label,
          scale: each.legendOnly ? "hidden" : "y",
          stroke: colour(each.colour),
          fill: each.legendOnly ? undefined : colour(each.colour) + (stacked ? "" : "22"),
          width: stacked ? 0 : 2,
          paths: each.legendOnly ? () => null : undefined,
          points: { show: () => !each.legendOnly && !stacked && points.length < 20 },
          value: (_, __, ___, index) => {
            const point = points[index ?? points.length - 1];
            return (each.format ?? format)(point ? each.value(point) : null);
          },
        })),
      ],
    },
    [[], ...order.map(() => [])],
    node,
  );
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
    stacked ? order.slice(index).reduce((sum, each) => sum + each.value(point), 0) : order[index].value(point);
  return {
    node,
    show(fresh) {
      points = fresh;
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

const clock = second => (second == null ? "\u2013" : time(second * 1000));
