// One view's panel. Whatever cannot follow the chosen range says that it is of the whole recording.

import { fieldOf, tableOf } from "../lib/bundle.js";
import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import * as state from "../lib/state.js";
import { tableCard } from "../lib/table.js";
import { badge, command, figures, prose, warnings } from "../lib/widgets.js";
import { levelsCard, sumsCard } from "./breakdown.js";
import { heapCards } from "./heap.js";
import { chosenRange, holds, lengthMs, reportCommand } from "./range.js";
import { choiceOf, labelNoun, stacksCard } from "./stacks.js";
import { total } from "./sums.js";
import { withTimeParts } from "./time_parts.js";
import { timeline } from "./timeline.js";

/** @import { Bundle, Clock, Field, Panel, Table, Unit, Value } from "../lib/bundle.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Patch } from "../lib/state.js" */
/** @import { Range } from "./range.js" */

/** @typedef {{bundle: Bundle, panel: Panel, clock?: Clock, range: Range | null}} Scene */

/**
 * The views that have a track in place of stacks: the keys of its count and weight in the summary, and its names.
 * @type {Record<string, {count: string, weight?: string, noun: string, narrow?: (name: string) => Patch} | undefined>}
 */
const TRACKED = {
  gc: { count: "count", weight: "pause_total_ms", noun: "generation" },
  requests: { count: "requests", noun: "route", narrow: (name) => ({ "slowest.filter": name }) },
  database: { count: "commands", weight: "total_ms", noun: "statement" },
  events: { count: "events", noun: "event", narrow: (name) => ({ "events.filter": name.split("/")[1] }) },
};

/**
 * The views whose track has levels, and what those are of.
 * @type {Record<string, string>}
 */
const LEVELS = { counters: "counter", memory: "part" };

// The timeline says these better.
const TEXT_ONLY = ["sparkline", "busiest"];

/** @type {(key: string, title: string, unit: Unit, value: Value) => Field} */
const field = (key, title, unit, value) => ({ key, title, unit, value });

/**
 * The figures of what is chosen, under their keys in the report. Null if nothing is, or if they cannot be known.
 * @type {(scene: Scene) => Field[] | null}
 */
function chosenFigures({ bundle, panel, clock, range }) {
  /** @type {(key: string | undefined, value: number) => Field[]} */
  const like = (key, value) => panel.summary.filter((model) => model.key === key).map((model) => ({ ...model, value }));
  const length = clock && range ? [field("duration_ms", "Selected", "ms", lengthMs(clock, range))] : [];
  if (panel.profile && !panel.baseline) {
    const choice = choiceOf(panel.profile, range);
    if (!range && choice.thread === -1 && choice.label === -1) return null;
    const { weight, count } = total(panel.profile, choice);
    const share = field("share", "Of the whole", "percent", percent(weight, total(panel.profile, {}).weight));
    return [...like("total", weight), share, ...like("samples", count), ...like("count", count), ...length];
  }
  const tracked = TRACKED[panel.view];
  if (!clock || !range || !tracked) return null;
  const { weight, count } = total(bundle.tracks?.[panel.view], { range });
  const failed = panel.view === "requests" ? like("failed", total(bundle.tracks?.failed, { range }).count) : [];
  const mean = panel.view !== "events" && count ? [field("mean_ms", "Mean", "ms", weight / count)] : [];
  const rate = field("per_second", "Each second", "number", (1000 * count) / lengthMs(clock, range));
  return [...like(tracked.count, count), rate, ...failed, ...like(tracked.weight, weight), ...mean, ...length];
}

/** @type {(scene: Scene, isNarrowed: boolean) => HTMLElement | undefined} */
function breakdown({ bundle, panel: { view, profile }, range }, isNarrowed) {
  const [tracked, track] = [TRACKED[view], bundle.tracks?.[view]];
  if (track && range && LEVELS[view]) return levelsCard(track, LEVELS[view], range);
  if (track && tracked && (range || view === "events"))
    return sumsCard(track, tracked.noun, range, {
      failures: view === "requests" ? bundle.tracks?.failed : undefined,
      narrow: tracked.narrow,
    });
  if (!isNarrowed || !profile || profile.labels.length < 2) return undefined;
  return sumsCard(profile, labelNoun(view), range, { narrow: (label) => ({ label }) });
}

/**
 * Those that follow the range come first. Without one, such lists come last.
 * @type {(scene: Scene, isNarrowed: boolean) => HTMLElement[]}
 */
function tableCards({ panel, clock, range }, isNarrowed) {
  const shownElsewhere = tableOf(panel, "roots") ? ["types", "roots"] : [];
  const tables = panel.tables.filter(
    ({ name, rows }) => !shownElsewhere.includes(name) && (rows.length || panel.tables.length === 1),
  );
  const rows = tables.length === 1 && !panel.profile ? 50 : undefined;
  /** @type {(table: Table, note?: Child) => HTMLElement} */
  function draw(plain, note) {
    const { table, ...parts } = withTimeParts(plain);
    return tableCard(table, { ...parts, marked: state.get("mark"), rows, note });
  }

  const whole = [];
  const timed = [];
  for (const table of tables) {
    const time = table.columns.findIndex(({ unit }) => unit === "time_ms");
    if (time < 0) {
      whole.push(draw(table, isNarrowed && badge("Whole recording")));
      continue;
    }
    const columns = table.columns.with(time, { title: "Start", ...table.columns[time] });
    const chosen = table.rows.filter((row) => !clock || !range || holds(clock, range, Number(row[time])));
    if (panel.view === "events") chosen.sort((a, b) => Number(a[time]) - Number(b[time]));
    timed.push(draw({ ...table, columns, rows: chosen }));
  }
  return range ? [...timed, ...whole] : [...whole, ...timed];
}

/** @type {(bundle: Bundle, panel: Panel) => Child[]} */
export function panelParts(bundle, panel) {
  const clock = panel.file || panel.view === "info" ? undefined : bundle.clock;
  const range = chosenRange(clock);
  const scene = { bundle, panel, clock, range };
  const chosen = chosenFigures(scene);
  const isNarrowed = Boolean(chosen || range);
  const isPerSecond = fieldOf(panel, "per") === "second";
  const summary = panel.summary.filter(
    ({ key }) => !TEXT_ONLY.includes(key) && !(isPerSecond && key.startsWith("duration_ms")),
  );
  const roots = tableOf(panel, "roots");
  const hasStacks = Boolean(panel.profile?.series.length || panel.baseline?.series.length);
  return [
    clock && timeline(bundle, clock, panel.view),
    figures(chosen ?? summary, range && !chosen && badge("Whole recording")),
    warnings(panel.warnings),
    hasStacks && panel.profile && stacksCard(panel, panel.profile, range, roots && "Retained by"),
    roots && heapCards(panel, roots),
    breakdown(scene, isNarrowed),
    tableCards(scene, isNarrowed),
    panel.advice && h("p", { class: "dim" }, prose(panel.advice)),
    clock && range && command(reportCommand(bundle, clock, panel.view, range)),
  ];
}
