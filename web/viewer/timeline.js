// The timeline: a row for each thing that was recorded. Dragging across it chooses the range for every panel.

import { barChart, lineChart, peakOf, ticks } from "../lib/chart.js";
import { cssPercent, fill, h } from "../lib/dom.js";
import { format, printable } from "../lib/format.js";
import * as state from "../lib/state.js";
import { card, dim } from "../lib/widgets.js";
import { chosenRange, edgeMs, lengthMs, rangeState } from "./range.js";
import { levelsOverTime, overTime } from "./sums.js";

/** @import { Bundle, Clock, Profile, Unit } from "../lib/bundle.js" */
/** @import { Range } from "./range.js" */

/**
 * @typedef {object} Row
 * @property {string} key
 * @property {string} title
 * @property {Unit} unit
 * @property {boolean} isLevel  it has a height at each moment, and no sum
 * @property {(number | null)[]} values  by bucket
 */

/**
 * A row comes from the track, or else the panel, of its key. Some are shown `only` above one panel.
 * @type {{key: string, title: string, measure: "weight" | "count" | "level", only?: string}[]}
 */
const KINDS = [
  { key: "cpu", title: "CPU", measure: "weight" },
  { key: "wall", title: "Thread time", measure: "weight", only: "wall" },
  { key: "stacks", title: "Stacks", measure: "weight", only: "stacks" },
  { key: "gc", title: "GC pauses", measure: "weight" },
  { key: "heap", title: "Heap after GC", measure: "level" },
  { key: "resident", title: "Resident", measure: "level", only: "memory" },
  { key: "alloc", title: "Allocated", measure: "weight", only: "alloc" },
  { key: "contention", title: "Lock waits", measure: "weight", only: "contention" },
  { key: "waits", title: "Blocked", measure: "weight", only: "waits" },
  { key: "exceptions", title: "Exceptions", measure: "weight" },
  { key: "requests", title: "Requests", measure: "count" },
  { key: "database", title: "Commands", measure: "count", only: "database" },
  { key: "events", title: "Events", measure: "count", only: "events" },
];

/** @type {(bundle: Bundle, clock: Clock, view: string) => Row[]} */
function rowsOf(bundle, clock, view) {
  /** @type {(key: string) => Profile | undefined} */
  const source = (key) =>
    bundle.tracks?.[key] ?? bundle.panels.find((panel) => panel.view === key && !panel.file)?.profile;
  const present = KINDS.filter(({ key }) => source(key)?.series.length);
  const usual = present.filter(({ only }) => !only || only === view);
  return (usual.length ? usual : present).map(({ key, title, measure }) => {
    const profile = /** @type {Profile} */ (source(key));
    const values =
      measure === "level"
        ? levelsOverTime(profile, clock.buckets)
        : overTime(profile, clock.buckets).map((sum) => sum[measure]);
    return { key, title, unit: measure === "count" ? "count" : profile.unit, isLevel: measure === "level", values };
  });
}

/**
 * The sum, or a level's highest value. Where that was not measured, it is still the last that was.
 * @type {(row: Row, range: Range) => number | null}
 */
function figureOf({ values, isLevel }, { first, end }) {
  const part = values.slice(first, end);
  if (isLevel) return peakOf(part) || (values.slice(0, first).findLast(Boolean) ?? null);
  return part.reduce((/** @type {number} */ sum, value) => sum + (value ?? 0), 0);
}

/** @type {(clock: Clock) => HTMLElement} */
function axis({ origin_ms, buckets, bucket_ms }) {
  const span = buckets * bucket_ms;
  const marks = ticks(origin_ms / 1000, (origin_ms + 0.97 * span) / 1000, 14).map((seconds) =>
    h("span", { style: { left: cssPercent((1000 * seconds - origin_ms) / span) } }, `${seconds} s`),
  );
  return h("div", { class: "axis" }, marks);
}

/**
 * Files may have recorded different things, so an empty stretch of a row means little without knowing whose it is.
 * @type {(files: string[], clock: Clock) => HTMLElement[]}
 */
function fileMarks(files, { origin_ms, buckets, bucket_ms, joins_ms }) {
  const edges = [0, ...joins_ms.map((ms) => Math.max((ms - origin_ms) / (buckets * bucket_ms), 0)), 1];
  return files.map((file, i) =>
    h(
      "div",
      { class: "file", style: { left: cssPercent(edges[i]), right: cssPercent(1 - edges[i + 1]) } },
      printable(file),
    ),
  );
}

/** @type {(clock: Clock, range: Range | null, sign: number, movesEnd: boolean) => Range} */
function stepped({ buckets }, range, sign, movesEnd) {
  if (!range) return { first: 0, end: Math.ceil(buckets / 10) };
  const { first, end } = range;
  const step = Math.min(sign * Math.ceil(buckets / 50), buckets - end);
  if (movesEnd) return { first, end: Math.max(end + step, first + 1) };
  return { first: first + Math.max(step, -first), end: end + Math.max(step, -first) };
}

/**
 * @param {Bundle} bundle
 * @param {Clock} clock  the bundle's
 * @param {string} view  of the panel that it stands above
 * @returns {HTMLElement | false}
 */
export function timeline(bundle, clock, view) {
  const rows = rowsOf(bundle, clock, view);
  const chosen = chosenRange(clock);
  const figures = rows.map(({ key }) => h("output", { "data-track": key, "aria-live": "off" }));
  const [caption, selection, hair] = [
    dim(),
    h("div", { class: "selection" }),
    h("div", { class: "hair", hidden: true }),
  ];
  /** @type {{bucket: number, x: number} | null} */
  let anchor = null;

  /** @type {(element: HTMLElement, range: Range | null) => void} */
  function place(element, range) {
    element.hidden = !range;
    element.style.left = cssPercent((range?.first ?? 0) / clock.buckets);
    element.style.right = cssPercent(1 - (range?.end ?? 0) / clock.buckets);
  }

  /** @type {(range: Range | null) => void} */
  function tell(range) {
    rows.forEach((row, i) => {
      const value = figureOf(row, range ?? { first: 0, end: clock.buckets });
      figures[i].dataset.value = String(value);
      fill(figures[i], row.isLevel && dim("max "), format(value, row.unit));
    });
    const moment = (/** @type {number} */ edge) => format(Math.min(edgeMs(clock, edge), clock.end_ms), "time_ms");
    fill(
      caption,
      range
        ? `${moment(range.first)} to ${moment(range.end)} · ${format(lengthMs(clock, range), "ms")}`
        : `Drag to choose a range.${files ? " The files are laid end to end, and each may have recorded other things." : ""}`,
    );
  }

  /** @type {(range: Range | null) => void} */
  const choose = (range) => state.go(rangeState(clock, range));

  /** @type {(event: PointerEvent) => Range} */
  function swept({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    const bucket = Math.min(Math.max(Math.floor(((clientX - left) / width) * clock.buckets), 0), clock.buckets - 1);
    return { first: Math.min(bucket, anchor?.bucket ?? bucket), end: Math.max(bucket, anchor?.bucket ?? bucket) + 1 };
  }

  /** @type {import("../lib/dom.js").Attributes} */
  const attributes = {
    class: "plot",
    tabindex: 0,
    role: "application",
    "aria-label": "Timeline. The arrow keys move the range, with Shift they move its end, and Escape clears it.",
    "data-focus": "timeline",
    onkeydown: (event) => {
      const sign = ["ArrowLeft", "", "ArrowRight"].indexOf(event.key) - 1;
      if (Math.abs(sign) !== 1 || event.altKey) return;
      event.preventDefault();
      choose(stepped(clock, chosen, sign, event.shiftKey));
    },
    onpointerdown: (event) => {
      if (event.button) return;
      anchor = { bucket: swept(event).first, x: event.clientX };
      plot.setPointerCapture(event.pointerId);
    },
    onpointermove: (event) => {
      place(anchor ? selection : hair, swept(event));
      if (anchor || !chosen) tell(swept(event));
    },
    onpointerup: (event) => anchor && choose(Math.abs(event.clientX - anchor.x) < 3 ? null : swept(event)),
    onpointercancel: () => choose(chosen),
    onpointerleave: () => {
      place(hair, null);
      tell(chosen);
    },
  };
  const lanes = rows.map(({ key, values, isLevel }) =>
    h("div", { class: `lane of-${key}` }, (isLevel ? lineChart : barChart)(values)),
  );
  const files = clock.joins_ms.length > 0 && fileMarks(bundle.files ?? [], clock);
  const plot = h("div", attributes, files, lanes, axis(clock), hair, selection);
  place(selection, chosen);
  tell(chosen);

  const names = rows.map(({ key, title }, i) => h("div", {}, h("i", { class: `of-${key}` }), title, figures[i]));
  const tools = [caption, chosen && h("button", { class: "small", onclick: () => choose(null) }, "Clear")];
  return (
    rows.length > 0 &&
    card(
      "Timeline",
      tools,
      h("div", { class: files ? "timeline joined" : "timeline" }, h("div", { class: "names" }, names), plot),
    )
  );
}
