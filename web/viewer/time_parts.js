// Where a request's time went, as one bar beside the figures.

import { columnOf } from "../lib/bundle.js";
import { cssPercent, h } from "../lib/dom.js";
import { format } from "../lib/format.js";

/** @import { Table, Value } from "../lib/bundle.js" */
/** @import { TableOptions } from "../lib/table.js" */

// A column, its name, and the timeline's row whose colour it has.
const PARTS = [
  ["cpu_ms", "CPU", "cpu"],
  ["gc_ms", "GC", "gc"],
  ["lock_ms", "Locks", "contention"],
  ["database_ms", "Database", "database"],
  ["other_wait_ms", "Other wait", "rest"],
];

/**
 * A table that shows such parts gets the bar in front of them. Any other stays as it is.
 * @type {(table: Table) => {table: Table} & Pick<TableOptions, "cells" | "legend">}
 */
export function withTimeParts(table) {
  const parts = PARTS.map(([key, name, colour]) => ({ name, colour, index: columnOf(table, key) })).filter(
    ({ index }) => table.columns[index]?.title,
  );
  if (parts.length < 2) return { table };
  /** @type {(row: Value[]) => number} */
  const sumOf = (row) => parts.reduce((sum, { index }) => sum + Number(row[index]), 0);

  /** @type {(sum: Value, row: Value[]) => HTMLElement} */
  function bar(sum, [, ...row]) {
    const pieces = parts.map(({ name, colour, index }) =>
      h("i", {
        class: `of-${colour}`,
        title: `${name}: ${format(row[index], "ms")}`,
        style: { width: cssPercent(Number(row[index]) / (Number(sum) || 1)) },
      }),
    );
    return h("span", { class: "parts" }, pieces);
  }

  return {
    table: {
      ...table,
      columns: [{ key: "parts", title: "", unit: "ms" }, ...table.columns],
      rows: table.rows.map((row) => [sumOf(row), ...row]),
    },
    cells: { parts: bar },
    legend: parts.map(({ name, colour }) => h("span", { class: "key dim" }, h("i", { class: `of-${colour}` }), name)),
  };
}
