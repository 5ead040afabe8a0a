// A service's CPU, allocation and GC over time, with its versions and its marked profiles.

import { peakOf } from "../lib/chart.js";
import { cssPercent, fill, h, svg } from "../lib/dom.js";
import { counted, printable } from "../lib/format.js";
import { card, dim } from "../lib/widgets.js";
import { FIGURES, utc } from "./parts.js";

/** @import { Figures } from "./api.js" */

/**
 * @typedef {Figures & {time: string, profiles: number, regressions: number, new_findings: number, id: number}} Point
 * @typedef {{version: string, first: string, last: string, profiles: number}} Version
 * @typedef {{points: Point[], versions: Version[]}} Series
 */

const MOST_DOTS = 80;
const ROOM_FOR_A_LABEL = 0.07;

/**
 * From zero to the peak. `places` are fractions of the width. At least one value is known.
 * @type {(values: (number | null)[], places: number[]) => SVGElement}
 */
function curve(values, places) {
  const peak = peakOf(values) || 1;
  const known = values.flatMap((value, i) => (value === null ? [] : [[100 * places[i], 100 - (88 * value) / peak]]));
  return svg(
    "svg",
    { class: "chart", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
    svg("path", { class: "area", d: `M${known[0][0]} 100L${known.join("L")}V100z` }),
    svg("path", { class: "line", d: `M${known.join("L")}` }),
    known.length <= MOST_DOTS && svg("path", { class: "line dots", d: known.map((dot) => `M${dot}h0`).join("") }),
  );
}

/** @type {(start: number, end: number) => HTMLElement[]} */
function timeLabels(start, end) {
  const count = end - start < 5000 ? 1 : 5;
  return Array.from({ length: count }, (_, i) => {
    const time = utc(new Date(start + (i * (end - start)) / 4).toISOString());
    return h("span", {}, end - start < 600_000 ? time : time.slice(0, 16));
  });
}

/** @type {(series: Series) => HTMLElement} */
export function trendCard({ points, versions }) {
  const [start, end] = [points[0], points[points.length - 1]].map(({ time }) => Date.parse(time));
  /** @type {(time: string) => number} */
  const placeOf = (time) => (end > start ? Math.min((Date.parse(time) - start) / (end - start), 1) : 0.5);
  const places = points.map(({ time }) => placeOf(time));
  const at = (/** @type {number} */ place) => ({ left: cssPercent(place) });
  const [cursor, caption] = [h("i", { class: "cursor" }), h("span", { class: "push dim", "aria-live": "polite" })];
  const known = FIGURES.filter(({ key }) => points.some((point) => point[key] !== null));
  const missing = FIGURES.filter((figure) => !known.includes(figure)).map(({ title }) => title);
  const lanes = known.map((figure) => ({ ...figure, values: points.map((p) => p[figure.key]), readout: h("b") }));
  let chosen = 0;

  /** @type {(index: number) => void} */
  function choose(index) {
    chosen = Math.max(0, Math.min(index, points.length - 1));
    const { time, id, profiles, regressions, new_findings } = points[chosen];
    cursor.style.left = cssPercent(places[chosen]);
    const what = profiles > 1 ? `the mean of ${counted(profiles, "profile")}` : `profile #${id}`;
    /** @type {(count: number, mark: string) => string | false} */
    const note = (count, mark) => count > 0 && `, ${profiles > 1 ? `${count} ` : ""}with ${mark}`;
    fill(caption, `${utc(time)} UTC, ${what}`, note(regressions, "a regression"), note(new_findings, "a new finding"));
    for (const { values, readout, spell } of lanes)
      fill(readout, values[chosen] === null ? "–" : spell(Number(values[chosen])));
  }

  /** @type {(event: MouseEvent) => void} */
  function point({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    const distances = places.map((place) => Math.abs(left + place * width - clientX));
    choose(distances.indexOf(Math.min(...distances)));
  }

  const open = () => location.assign(`#/profiles/${points[chosen].id}`);

  /** @type {(event: KeyboardEvent) => void} */
  function onkeydown(event) {
    const next = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: points.length }[event.key];
    if (event.key === "Enter") open();
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    choose(next);
  }

  const releases = versions.map(({ version, first }, i) => {
    const place = placeOf(first);
    const next = versions[i + 1] ? placeOf(versions[i + 1].first) : 1;
    const isLate = !versions[i + 1] && next - place < ROOM_FOR_A_LABEL; // its label goes to the left
    const style = { ...at(place), width: cssPercent(next - place) };
    const label = (isLate || next - place >= ROOM_FOR_A_LABEL) && h("span", {}, printable(version));
    return h("i", { class: isLate ? "release late" : "release", style }, label);
  });
  const plot = h(
    "div",
    {
      class: "curves",
      tabindex: 0,
      role: "group",
      "aria-label": "The chart. The arrows go from profile to profile, and Enter opens one",
      onmousemove: point,
      onclick: (event) => (point(event), open()),
      onkeydown,
    },
    lanes.map(({ tone, values }) => h("div", { class: tone }, curve(values, places))),
    releases,
    points.map(
      ({ regressions, new_findings, id }, i) =>
        regressions + new_findings > 0 &&
        h("i", { class: regressions ? "mark" : "mark finding-only", "data-id": id, style: at(places[i]) }),
    ),
    cursor,
  );
  const legends = lanes.map(({ title, readout, values, spell }) =>
    h(
      "div",
      {},
      dim(title),
      readout,
      peakOf(values) > 0 && h("small", { class: "dim" }, `peak ${spell(peakOf(values))}`),
    ),
  );
  choose(points.length);
  const remark = missing.length > 0 && h("footer", {}, `Not in these recordings: ${missing.join(", ")}.`);
  if (!lanes.length) return card("Over time", [], remark);
  return card(
    "Over time",
    [
      h("span", { class: "marks dim" }, "regression"),
      h("span", { class: "marks finding-only dim" }, "new finding"),
      caption,
    ],
    h(
      "div",
      { class: "trend" },
      h("div", { class: "legends" }, legends),
      plot,
      h("div", { class: "times" }, timeLabels(start, end)),
    ),
    remark,
  );
}
