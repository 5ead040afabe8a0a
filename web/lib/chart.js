// Charts of evenly spaced values. They stretch to their box, and take its `color`.

import { svg } from "./dom.js";

const HEIGHT = 100;

/** @type {(values: (number | null)[]) => number} */
export const peakOf = (values) => values.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? 0), 0);

/** @type {(width: number, ...paths: SVGElement[]) => SVGElement} */
const frame = (width, ...paths) =>
  svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
    paths,
  );

/**
 * A bar for each value. One that is above zero is never too small to see.
 * @type {(values: (number | null)[], peak?: number) => SVGElement}
 */
export function barChart(values, peak = peakOf(values)) {
  const bars = values.map((value, x) =>
    value ? `M${x + 0.08} ${HEIGHT}v${-Math.max((HEIGHT * value) / peak, 5)}h.84V${HEIGHT}z` : "",
  );
  return frame(values.length, svg("path", { class: "bars", d: bars.join("") }));
}

/**
 * A line through the values that are known, with the area below it.
 * @type {(values: (number | null)[], peak?: number) => SVGElement}
 */
export function lineChart(values, peak = peakOf(values)) {
  const points = values.flatMap((value, x) =>
    value === null ? [] : [[x + 0.5, HEIGHT * (1 - (0.95 * value) / (peak || 1))]],
  );
  if (!points.length) return frame(1);
  const [first, last] = [points[0], points[points.length - 1]];
  const line = [[first[0] - 0.5, first[1]], ...points, [last[0] + 0.5, last[1]]].join("L");
  const area = svg("path", { class: "area", d: `M${first[0] - 0.5} ${HEIGHT}L${line}V${HEIGHT}z` });
  return frame(values.length, area, svg("path", { class: "line", d: `M${line}` }));
}

/**
 * Round numbers from `start` to `end`, at most about `count` of them.
 * @type {(start: number, end: number, count: number) => number[]}
 */
export function ticks(start, end, count) {
  const rough = (end - start) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(start / step);
  return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, i) =>
    Number(((first + i) * step).toPrecision(12)),
  );
}
