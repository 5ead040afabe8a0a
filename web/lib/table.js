// Any table of a report: it sorts, filters, and shows more rows on request.

import { columnOf } from "./bundle.js";
import { barChart } from "./chart.js";
import { cssPercent, fill, h, keepingFocus } from "./dom.js";
import { counted, format, printable } from "./format.js";
import * as state from "./state.js";
import { card, change, dim, empty, matcher, searchBox, wrapping } from "./widgets.js";

/** @import { Column, Table, Value } from "./bundle.js" */
/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} TableOptions
 * @property {number} [rows]  how many to show at first
 * @property {string} [query]  a filter that something else has a box for
 * @property {string} [marked]  rows with this text stand out
 * @property {Child} [note]  beside the title
 * @property {Child} [legend]  likewise
 * @property {Record<string, (value: Value, row: Value[]) => Child>} [cells]  by column: draws it, in place of its unit
 */

const BLOCKS = " ▁▂▃▄▅▆▇█";
const FIRST_ROWS = 12;
const MORE_ROWS = 100;

/** @type {(column: Column) => boolean} */
const isNumeric = ({ unit }) => unit !== "text";

/** @type {(value: Value) => boolean} */
const isLong = (value) => typeof value === "string" && value.length > 36;

/** @type {(percent: number) => HTMLElement} */
export const shareBar = (percent) =>
  h(
    "span",
    { class: "share", style: { "--share": cssPercent(Math.min(percent / 100, 1)) } },
    format(percent, "percent"),
  );

/** @type {(path: string) => HTMLElement} */
const steps = (path) =>
  h(
    "ol",
    { class: "path" },
    path.split(" -> ").map((step) => h("li", {}, wrapping(step))),
  );

/**
 * An event's fields, which come as JSON. Numbers stay as they were written, because some have 64 bits.
 * @type {(json: string) => Child}
 */
const fields = (json) =>
  [...json.matchAll(/"((?:[^"\\]|\\.)*)":("(?:[^"\\]|\\.)*"?|[^,{}[\]"]+|\[[^{\]]*\]|)/g)].map(([, name, value]) =>
    h("span", { class: "field" }, dim(`${printable(name)}=`), `${printable(value)} `),
  );

/** @type {(value: Value, column: Column) => Child} */
function cell(value, column) {
  if (column.is_change) return change(value, column.unit);
  if (typeof value === "number" && column.unit === "percent") return shareBar(value);
  if (typeof value !== "string")
    return value || (value === 0 && column.unit === "id")
      ? format(value, column.unit)
      : dim(format(value, column.unit));
  if (column.key === "trace_id") return h("code", { class: "id", title: printable(value) }, printable(value));
  if (column.is_path) return steps(value);
  if (column.key === "sparkline")
    return h(
      "span",
      { class: "spark" },
      barChart(
        [...value].map((block) => BLOCKS.indexOf(block)),
        8,
      ),
    );
  const text = column.key === "fields" ? fields(value) : isLong(value) ? wrapping(value) : printable(value);
  return value.length < 160 ? text : h("div", { class: "clamped", tabindex: 0 }, text);
}

/**
 * Numbers descend and text ascends.
 * @type {(a: Value, b: Value) => number}
 */
const compare = (a, b) => (typeof a === "string" && typeof b === "string" ? a.localeCompare(b) : Number(b) - Number(a));

/**
 * What is not known comes last.
 * @type {(table: Table, rows: Value[][], order: string) => Value[][]}
 */
function sorted(table, rows, order) {
  const index = columnOf(table, order.replace(/^-/, ""));
  const sign = order.startsWith("-") ? -1 : 1;
  if (index < 0 || table.is_tree) return rows;
  return [...rows].sort(
    (a, b) => Number(a[index] === null) - Number(b[index] === null) || sign * compare(a[index], b[index]),
  );
}

/** @type {(query: string) => (row: Value[]) => boolean} */
function rowMatcher(query) {
  const matches = matcher(query);
  return (row) => row.some((value) => value !== null && matches(String(value)));
}

/**
 * The table without a card. Its order is in the state, as `NAME.sort`.
 * @type {(table: Table, options?: TableOptions) => HTMLElement}
 */
export function tableBody(table, options = {}) {
  const root = h("div", { class: "table", "data-table": table.name });
  const sortKey = `${table.name}.sort`;
  const shown = table.columns.flatMap((column, index) =>
    column.title !== undefined && table.rows.some((row) => row[index] !== null) ? [{ column, index }] : [],
  );
  const depth = table.is_tree ? columnOf(table, "depth") : -1;
  const indented = shown.find(({ column }) => !isNumeric(column))?.column;
  const rows = options.query ? table.rows.filter(rowMatcher(options.query)) : table.rows;
  const isMarked = options.marked ? rowMatcher(options.marked) : () => false;
  // Columns of long text share the room that is left. Without any, the last column has it.
  const long = shown.filter(({ index }) => table.rows.some((row) => isLong(row[index])));
  const roomy = (long.length ? long : shown.slice(-1)).map(({ column }) => column);
  let limit = options.rows ?? FIRST_ROWS;

  /** @type {(column: Column) => HTMLElement} */
  function heading(column) {
    const order = state.get(sortKey);
    const isDescending = (order === column.key) === isNumeric(column);
    const direction = order.replace(/^-/, "") === column.key ? (isDescending ? "descending" : "ascending") : null;
    const onclick = () => {
      state.note({ [sortKey]: order === column.key ? `-${column.key}` : column.key });
      keepingFocus(draw);
    };
    const kind = isNumeric(column) ? "number" : !roomy.includes(column) && "short";
    const title = column.title || (column.unit === "percent" ? "Share" : "");
    const button = h(
      "button",
      { onclick, "aria-label": `Sort by ${title || column.key}`, "data-focus": `${sortKey} ${column.key}` },
      title,
    );
    return h("th", { scope: "col", class: kind, "aria-sort": direction }, table.is_tree ? title : button);
  }

  /** @type {(row: Value[]) => HTMLElement} */
  function line(row) {
    const cells = shown.map(({ column, index }) => {
      const style = depth >= 0 && column === indented ? { "padding-left": `${12 + 12 * Number(row[depth])}px` } : null;
      const kind = isNumeric(column) ? "number" : isLong(row[index]) && "long";
      return h(
        "td",
        { class: kind, style },
        options.cells?.[column.key]?.(row[index], row) ?? cell(row[index], column),
      );
    });
    return h(
      "tr",
      { class: isMarked(row) ? "marked" : row[columnOf(table, "significant")] === false && "noise" },
      cells,
    );
  }

  function showMore() {
    limit += MORE_ROWS;
    keepingFocus(draw);
  }

  function draw() {
    const left = rows.length - limit;
    const head = h(
      "thead",
      {},
      h(
        "tr",
        {},
        shown.map(({ column }) => heading(column)),
      ),
    );
    const body = h("tbody", {}, sorted(table, rows, state.get(sortKey)).slice(0, limit).map(line));
    const remarks = [
      left > 0 &&
        h(
          "button",
          { onclick: showMore, "data-focus": `${table.name} more` },
          `Show ${Math.min(left, MORE_ROWS)} more`,
        ),
      left > 0 && `${limit} of ${counted(rows.length, "row")}. `,
      table.dropped && `The page leaves out ${counted(table.dropped, "other row")}.`,
    ].filter(Boolean);
    const none = empty(options.query ? "No row matches." : "None.");
    fill(
      root,
      rows.length ? h("div", { class: "scrolls" }, h("table", {}, head, body)) : none,
      remarks.length > 0 && h("footer", {}, remarks),
    );
  }
  draw();
  return root;
}

/**
 * The table in a card, with a box for a filter if it is long. That is in the state, as `NAME.filter`.
 * @type {(table: Table, options?: TableOptions) => HTMLElement}
 */
export function tableCard(table, options = {}) {
  const key = `${table.name}.filter`;
  const body = h("div", {}, tableBody(table, { ...options, query: state.get(key) }));
  const filter = (/** @type {string} */ query) => {
    state.note({ [key]: query });
    fill(body, tableBody(table, { ...options, query }));
  };
  const hasBox = table.rows.length > 5 || Boolean(state.get(key));
  return card(table.title, [options.note, options.legend, hasBox && searchBox("Filter", state.get(key), filter)], body);
}
