// One view's panel. Whatever cannot follow the chosen range says that it is of the whole recording.

import { tableOf } from "../lib/bundle.js";
import { h } from "../lib/dom.js";
import { capitalised, percent } from "../lib/format.js";
import * as state from "../lib/state.js";
import { tableCard } from "../lib/table.js";
import { badge, command, figures, prose, warnings } from "../lib/widgets.js";
import { heapCards } from "./heap.js";
import { chosenRange, holds, lengthMs, reportCommand } from "./range.js";
import { choiceOf, labelNoun, stacksCard } from "./stacks.js";
import { LABEL, heaviestBy, sumBy, total } from "./sums.js";
import { timeline } from "./timeline.js";

/** @import { Bundle, Clock, Column, Field, Panel, Profile, Table, Unit, Value } from "../lib/bundle.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Range } from "./range.js" */

/** @typedef {{bundle: Bundle, panel: Panel, clock?: Clock, range: Range | null}} Scene */

/**
 * The views that have a track in place of stacks: the keys of its count and weight in the summary, and its names.
 * @type {Record<string, {count: string, weight?: string, noun: string} | undefined>}
 */
const TRACKED = {
  gc: { count: "count", weight: "pause_total_ms", noun: "generation" },
  requests: { count: "requests", noun: "route" },
  database: { count: "commands", weight: "total_ms", noun: "statement" },
  events: { count: "events", noun: "event" },
};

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

/**
 * Sums by name, for a range: of a track, or of the labels of a panel's stacks.
 * @type {(profile: Profile, noun: string, range: Range | null, failures?: Profile) => Table}
 */
function breakdown(profile, noun, range, failures) {
  const choice = { ...choiceOf(profile, range), label: -1 };
  const whole = total(profile, choice).weight;
  const failed = new Map(
    failures && [...sumBy(failures, { range }, LABEL)].map(([label, { count }]) => [failures.labels[label], count]),
  );
  const isTimed = profile.unit === "ms";
  /** @type {Column[]} */
  const columns = [
    { key: "percent", title: "Share", unit: "percent" },
    { key: "total", title: isTimed ? "Time" : capitalised(profile.unit), unit: profile.unit },
    { key: "count", title: isTimed ? "Count" : undefined, unit: "count" },
    { key: "mean_ms", title: isTimed ? "Mean" : undefined, unit: "ms" },
    { key: "failed", title: failures && "Failed", unit: "count" },
    { key: "name", title: capitalised(noun), unit: "text" },
  ];
  const rows = heaviestBy(profile, choice, LABEL).map(([label, { weight, count }]) => {
    const name = profile.labels[label];
    return [percent(weight, whole), weight, count, count ? weight / count : null, failed.get(name) ?? 0, name || null];
  });
  return { name: "breakdown", title: `By ${noun}`, columns, rows };
}

/** @type {(scene: Scene, isNarrowed: boolean) => Table | undefined} */
function breakdownOf({ bundle, panel, range }, isNarrowed) {
  const [tracked, track] = [TRACKED[panel.view], bundle.tracks?.[panel.view]];
  if (tracked && track && (range || panel.view === "events"))
    return breakdown(track, tracked.noun, range, panel.view === "requests" ? bundle.tracks?.failed : undefined);
  if (!isNarrowed || !panel.profile || panel.profile.labels.length < 2) return undefined;
  return breakdown(panel.profile, labelNoun(panel.view), range);
}

/**
 * Those that follow the range come first, and otherwise the long lists in the order of time come last.
 * @type {(scene: Scene, isNarrowed: boolean) => HTMLElement[]}
 */
function tableCards({ panel, clock, range }, isNarrowed) {
  const shownElsewhere = tableOf(panel, "roots") ? ["types", "roots"] : [];
  const tables = panel.tables.filter(
    ({ name, rows }) => !shownElsewhere.includes(name) && (rows.length || panel.tables.length === 1),
  );
  const options = { marked: state.get("mark"), rows: tables.length === 1 && !panel.profile ? 50 : undefined };
  const timeOf = (/** @type {Table} */ { columns }) => columns.findIndex(({ unit }) => unit === "time_ms");
  const [timed, others] = [tables.filter((table) => timeOf(table) >= 0), tables.filter((table) => timeOf(table) < 0)];
  const whole = others.map((table) => tableCard(table, { ...options, note: isNarrowed && badge("Whole recording") }));
  if (!clock || !range) return [...whole, ...timed.map((table) => tableCard(table, options))];
  const chosen = timed.map((table) => ({
    ...table,
    rows: table.rows.filter((row) => holds(clock, range, Number(row[timeOf(table)]))),
  }));
  return [...chosen.map((table) => tableCard(table, options)), ...whole];
}

/** @type {(bundle: Bundle, panel: Panel) => Child[]} */
export function panelParts(bundle, panel) {
  const clock = panel.file || panel.view === "info" ? undefined : bundle.clock;
  const range = chosenRange(clock);
  const scene = { bundle, panel, clock, range };
  const chosen = chosenFigures(scene);
  const isNarrowed = Boolean(chosen || range);
  const byName = breakdownOf(scene, isNarrowed);
  const roots = tableOf(panel, "roots");
  const hasStacks = Boolean(panel.profile?.series.length || panel.baseline?.series.length);
  return [
    clock && timeline(bundle, clock, panel.view),
    range && !chosen && h("p", {}, badge("Whole recording")),
    figures(chosen ?? panel.summary.filter(({ key }) => !TEXT_ONLY.includes(key))),
    warnings(panel.warnings),
    roots && heapCards(panel, roots),
    hasStacks && panel.profile && stacksCard(panel, panel.profile, range, roots && "What retains it"),
    byName && tableCard(byName, { marked: state.get("mark"), rows: 8 }),
    tableCards(scene, isNarrowed),
    panel.advice && h("p", { class: "dim" }, prose(panel.advice)),
    clock && range && command(reportCommand(bundle, clock, panel.view, range)),
  ];
}
