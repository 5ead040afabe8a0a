// Tables by name that follow the chosen range: of a track, or of the labels of a panel's stacks.

import { lineChart } from "../lib/chart.js";
import { h } from "../lib/dom.js";
import { capitalised, percent, printable } from "../lib/format.js";
import * as state from "../lib/state.js";
import { tableCard } from "../lib/table.js";
import { choiceOf } from "./stacks.js";
import { LABEL, heaviestBy, levelsOverTime, sumBy, total } from "./sums.js";

/** @import { Column, Profile, Value } from "../lib/bundle.js" */
/** @import { Patch } from "../lib/state.js" */
/** @import { Range } from "./range.js" */

/**
 * @param {Profile} profile
 * @param {string} noun  what a label is
 * @param {Range | null} range
 * @param {{failures?: Profile, narrow?: (name: string) => Patch}} options  `narrow` is what a click on a name does
 * @returns {HTMLElement}
 */
export function sumsCard(profile, noun, range, { failures, narrow }) {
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
  /** @type {(value: Value) => HTMLElement | undefined} */
  const name = (value) =>
    narrow && value ? h("a", { href: state.link(narrow(String(value))) }, printable(String(value))) : undefined;
  return tableCard(
    { name: "breakdown", title: `By ${noun}`, columns, rows },
    { marked: state.get("mark"), rows: 8, cells: { name } },
  );
}

/**
 * Of a track whose labels are things that are measured now and then.
 * @type {(profile: Profile, noun: string, range: Range) => HTMLElement}
 */
export function levelsCard(profile, noun, range) {
  /** @type {Column[]} */
  const columns = [
    { key: "name", title: capitalised(noun), unit: "text" },
    { key: "mean", title: "Mean", unit: profile.unit },
    { key: "label", title: "Over the range", unit: "text" },
  ];
  const rows = [...sumBy(profile, { range }, LABEL)].map(([label, { weight, count }]) => [
    profile.labels[label],
    weight / count,
    label,
  ]);
  /** @type {(label: Value) => HTMLElement} */
  const label = (label) =>
    h("span", { class: "spark wide" }, lineChart(levelsOverTime(profile, range.end, Number(label)).slice(range.first)));
  return tableCard(
    { name: "levels", title: "In the range", columns, rows: rows.filter(([name]) => name !== "[others]") },
    { cells: { label } },
  );
}
