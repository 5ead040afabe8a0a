// The small parts that several of the hub's pages have.

import { h } from "../lib/dom.js";
import { capitalised, counted, format, printable } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { tableBody, tableCard } from "../lib/table.js";
import { dim, prose } from "../lib/widgets.js";
import { withQuery } from "./api.js";

/** @import { Table, Unit, Value } from "../lib/bundle.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { TableOptions } from "../lib/table.js" */
/** @import { Figures, Profile, Query } from "./api.js" */

/** @typedef {{title: string, about?: Child, tools?: Child[], body: Child[]}} Page */

/**
 * @template Row
 * @typedef {object} ListColumn
 * @property {string} title
 * @property {(row: Row) => Value} value  by which it is sorted and filtered. A column of nothing but null is left out
 * @property {(row: Row) => Child} [draw]
 * @property {Unit} [unit]
 */

/** @type {{key: keyof Figures, title: string, tone: string, spell: (value: number) => string}[]} */
export const FIGURES = [
  { key: "cpu_cores", title: "CPU", tone: "of-cpu", spell: (cores) => `${cores.toFixed(cores < 0.1 ? 3 : 2)} cores` },
  { key: "alloc_bytes_per_second", title: "Allocation", tone: "of-alloc", spell: (n) => `${format(n, "bytes")}/s` },
  { key: "gc_pause_percent", title: "GC pauses", tone: "of-gc", spell: (percent) => format(percent, "percent") },
];

/**
 * Each has a word, a colour and an explanation.
 * @type {Record<string, string[] | undefined>}
 */
export const VERDICTS = {
  regression: ["Regression", "bad", "A method costs more than before, by more than the noise."],
  unchanged: ["Unchanged", "good", "No method costs more than before, beyond the noise."],
  first: ["First", "", "There is no earlier profile of its schedule and service to compare it with."],
  "warm-up": ["Warm-up", "", "This profile, or those before it, caught the app warming up, so it was not judged."],
  "too-few-samples": ["Too few samples", "", "This profile, or those before it, had too few samples to judge by."],
};

/** @type {(path: string, query?: Query) => string} */
export const address = (path, query) => withQuery(`#${path}`, query);

/** @type {(name: string) => string} */
export const serviceAddress = (name) => address(`/services/${encodeURIComponent(name)}`);

/** @type {(href: string, text: string) => HTMLElement} */
export const link = (href, text) => h("a", { href }, printable(text));

/** @type {(id: number) => HTMLElement} */
export const profileLink = (id) => link(`#/profiles/${id}`, `#${id}`);

/** @type {(href: string, text: string, kind?: string) => HTMLElement} */
export const linkButton = (href, text, kind = "") => h("a", { class: `button ${kind}`, href }, text);

/** @type {(text: string, onclick: () => unknown, kind?: string) => HTMLButtonElement} */
export const button = (text, onclick, kind) => h("button", { type: "button", class: kind, onclick }, text);

/** @type {(...buttons: Child[]) => HTMLElement} */
export const actions = (...buttons) => h("div", { class: "buttons" }, ...buttons);

/** @type {(text: string, tone?: string, hint?: string) => HTMLElement} */
export const pill = (text, tone = "", hint) => h("span", { class: `pill ${tone}`, title: hint }, text);

/**
 * On one line, with its end cut off if it is long.
 * @type {(text: string) => HTMLElement}
 */
export const clipped = (text) => h("span", { class: "clipped", title: printable(text) }, printable(text));

/** @type {(labels: Record<string, string>) => HTMLElement} */
export const labelList = (labels) =>
  h(
    "span",
    { class: "labels" },
    Object.entries(labels).map(([key, value]) => h("span", {}, dim(`${printable(key)}=`), printable(value))),
  );

/** @type {(cause: unknown) => HTMLElement} */
export function problem(cause) {
  const text = cause instanceof Error ? cause.message : String(cause);
  // It may begin with a file's name, whose letters must stay as they are.
  const sentence = /^[a-z]+ /.test(text) ? capitalised(text) : text;
  return h("p", { class: "notice problem", role: "alert" }, icon("warning"), h("span", {}, prose(sentence)));
}

/** @type {(title: string, ...body: Child[]) => HTMLElement} */
export const blank = (title, ...body) => h("section", { class: "card blank" }, h("h2", {}, title), ...body);

/** @type {(time: string) => string} */
export const utc = (time) => time.slice(0, 19).replace("T", " ");

/** @type {(seconds: number) => string} */
export function span(seconds) {
  const [size, unit] = Object.entries({ 86400: "d", 3600: "h", 60: "min" }).findLast(
    ([size]) => seconds % Number(size) === 0,
  ) ?? [1, "s"];
  return `${seconds / Number(size)} ${unit}`;
}

/** @type {(time: string | null) => HTMLElement} */
export function ago(time) {
  if (!time) return dim("never");
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const step = [86400, 3600, 60].find((size) => seconds >= size);
  const text = step ? `${span(seconds - (seconds % step))} ago` : "just now";
  return h("time", { datetime: time, title: `${utc(time)} UTC` }, text);
}

/** @type {(verdict: string | null) => Child} */
export function verdictPill(verdict) {
  const [word, tone, hint] = VERDICTS[verdict ?? ""] ?? [];
  return word && pill(word, tone, hint);
}

/** @type {(profile: Profile) => HTMLElement} */
export const result = ({ verdict, culprit, findings, new_findings, severity }) =>
  h(
    "span",
    { class: "result" },
    verdictPill(verdict),
    culprit && h("code", { title: printable(culprit) }, clipped(culprit.replace(/^[\w.]+\.(?=\w+\.\w)/, ""))),
    new_findings > 0
      ? pill(counted(new_findings, "new finding"), severity === "critical" ? "bad" : "wary")
      : findings > 0 && pill(counted(findings, "finding")),
  );

/** @type {<Row>(figuresOf: (row: Row) => Figures) => ListColumn<Row>[]} */
export const figureColumns = (figuresOf) =>
  FIGURES.map(({ key, title, spell }) => ({
    title,
    unit: "number",
    value: (row) => figuresOf(row)[key],
    draw: (row) => (figuresOf(row)[key] === null ? dim("–") : spell(Number(figuresOf(row)[key]))),
  }));

/**
 * Records as one of lib/table.js's tables, whose last, hidden column says which record a row is.
 * With a title it is a card, and has a filter.
 * @type {<Row>(name: string, records: Row[], columns: ListColumn<Row>[], title?: string) => HTMLElement}
 */
export function list(name, records, columns, title) {
  const keys = columns.map((column, i) => column.title.toLowerCase().replace(/\W+/g, "_") || `column_${i}`);
  /** @type {Table} */
  const table = {
    name,
    title,
    columns: [
      ...columns.map((column, i) => ({ key: keys[i], title: column.title, unit: column.unit ?? "text" })),
      { key: "record", unit: "id" },
    ],
    rows: records.map((record, index) => [...columns.map(({ value }) => value(record)), index]),
  };
  /** @type {NonNullable<TableOptions["cells"]>} */
  const cells = {};
  for (const [i, { draw }] of columns.entries())
    if (draw) cells[keys[i]] = (_, row) => draw(records[Number(row.at(-1))]) || "";
  return (title ? tableCard : tableBody)(table, { rows: 100, cells });
}
