// The small parts that every page has: cards, figures, warnings, commands and controls.

import { fill, h } from "./dom.js";
import { capitalised, format, printable } from "./format.js";
import { icon } from "./icons.js";

/** @import { Field, Report, Unit, Value } from "./bundle.js" */
/** @import { Child } from "./dom.js" */

/** @typedef {(label: string, choices: string[][], chosen: string, choose: (value: string) => void) => HTMLElement} Chooser
 *   each choice is a value and its text */

/** @type {(title: Child, tools: Child[], ...body: Child[]) => HTMLElement} */
export const card = (title, tools, ...body) =>
  h("section", { class: "card" }, h("header", {}, title && h("h2", {}, title), ...tools), ...body);

/** @type {(text: string) => HTMLElement} */
export const badge = (text) => h("span", { class: "badge" }, text);

/** @type {(...text: Child[]) => HTMLElement} */
export const dim = (...text) => h("span", { class: "dim" }, ...text);

/** @type {(text: string) => HTMLElement} */
export const empty = (text) => h("p", { class: "empty" }, text);

/**
 * A long name or URL, which may wrap behind its punctuation.
 * @type {(text: string) => (Node | string)[]}
 */
export const wrapping = (text) =>
  printable(text)
    .split(/(?<=[.,<+/&])(?=\p{L})/u)
    .flatMap((part, i) => (i ? [h("wbr"), part] : part));

/**
 * Text in which `this` is code.
 * @type {(text: string) => (Node | string)[]}
 */
export const prose = (text) =>
  printable(text)
    .split(/(?<![\w`])`([^`]+)`/)
    .map((part, i) => (i % 2 ? h("code", {}, part) : part));

/** @type {(value: Value, unit: Unit) => HTMLElement} */
export function change(value, unit) {
  const text = format(value, unit, true);
  return h("span", { class: text[0] === "+" ? "grew" : text[0] === "−" ? "shrank" : "dim" }, text);
}

/** @type {(fields: Field[]) => HTMLElement} */
function figure([{ key, title, value, unit, is_change }, after, delta, noise]) {
  const [from, by] = [Number(value), Number(delta?.value)];
  const share =
    from > 0 && Math.abs(by) > from / 2000 && unit !== "percent" && ` (${format((100 * by) / from, "percent", true)})`;
  const growth =
    delta && h("small", {}, change(delta.value, unit), share, noise && `, noise ${format(noise.value, unit)}`);
  const shown = after
    ? [dim(`${format(value, unit)} → `), format(after.value, after.unit), growth]
    : format(value, unit, is_change);
  return h("div", {}, h("dt", {}, title), h("dd", { "data-key": key, "data-value": String(value) }, shown));
}

/**
 * The fields that have a title and a value: short ones as tiles, and long ones as a list below them.
 * @type {(fields: Field[], note?: Child) => HTMLElement | false}
 */
export function figures(fields, note) {
  /** @type {Field[][]} */
  const groups = [];
  for (const field of fields) {
    if (field.joint) groups.at(-1)?.push(field);
    else groups.push([field]);
  }
  const shown = groups.filter((group) => group[0].title && group.some((field) => field.value !== null));
  const isLong = (/** @type {Field[]} */ [{ value }]) => typeof value === "string" && value.length > 16;
  const lists = { tiles: shown.filter((group) => !isLong(group)), facts: shown.filter(isLong) };
  const parts = Object.entries(lists).map(
    ([kind, list]) => list.length > 0 && h("dl", { class: kind }, list.map(figure)),
  );
  return shown.length > 0 && h("div", { class: "figures card" }, note, parts);
}

/** @type {(list: Report["warnings"]) => HTMLElement[]} */
export const warnings = (list) =>
  list.map(({ code, message }) =>
    h(
      "p",
      { class: "notice", role: "note" },
      icon("warning"),
      h("span", {}, prose(`${capitalised(message)}. `), dim(`[${code}]`)),
    ),
  );

/**
 * A command line, with a button that copies it.
 * @type {(line: string) => HTMLElement}
 */
export function command(line) {
  const code = h("code", {}, printable(line));
  const button = h("button", { class: "quiet", "aria-label": "Copy the command", onclick: copy }, icon("copy"));
  async function copy() {
    try {
      await navigator.clipboard.writeText(printable(line));
      fill(button, icon("check"));
    } catch {
      getSelection()?.selectAllChildren(code); // the browser forbids it, but the user may
    }
  }
  return h("div", { class: "command" }, code, button);
}

/**
 * Each entry is some keys, with spaces between them, and what they do.
 * @type {(entries: string[][]) => HTMLDialogElement}
 */
export function keyList(entries) {
  const rows = entries.map(([keys, what]) =>
    h(
      "div",
      {},
      h(
        "dt",
        {},
        keys.split(" ").map((key) => h("kbd", {}, key)),
      ),
      h("dd", {}, what),
    ),
  );
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": "Keys", onclick: () => dialog.close() },
    h("h2", {}, "Keys"),
    h("dl", { class: "facts" }, rows),
  );
  return dialog;
}

/** @type {Chooser} */
export function segments(label, choices, chosen, choose) {
  const buttons = choices.map(([value, text]) =>
    h(
      "button",
      { "aria-pressed": value === chosen, "data-focus": `${label} ${text}`, onclick: () => choose(value) },
      text,
    ),
  );
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/** @type {Chooser} */
export function select(label, choices, chosen, choose) {
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, printable(text)));
  return h(
    "select",
    { "aria-label": label, "data-focus": label, onchange: (event) => choose(event.target.value) },
    options,
  );
}

/** @type {(text: string, hint: string, isOn: boolean, turn: (isOn: boolean) => void) => HTMLElement} */
export const toggle = (text, hint, isOn, turn) =>
  h("button", { "aria-pressed": isOn, title: hint, "data-focus": text, onclick: () => turn(!isOn) }, text);

/** @type {(label: string, text: string, typed: (text: string) => void) => HTMLElement} */
export const searchBox = (label, text, typed) =>
  h("input", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    value: text,
    spellcheck: "false",
    oninput: (event) => typed(event.target.value),
  });

/**
 * Finds the text as it is, in any letter case. Between slashes it is a regular expression too.
 * @type {(query: string) => (text: string) => boolean}
 */
export function matcher(query) {
  const lower = query.trim().toLowerCase();
  if (/^\/.+\/$/.test(lower)) {
    try {
      const pattern = new RegExp(query.trim().slice(1, -1), "i");
      return (text) => pattern.test(text) || text.toLowerCase().includes(lower);
    } catch {
      // It may be half typed.
    }
  }
  return (text) => text.toLowerCase().includes(lower);
}
