// Forms and dialogs. A form stays, with the hub's words, until what it asks for has been done.

import { fill, h } from "../lib/dom.js";
import { printable } from "../lib/format.js";
import * as state from "../lib/state.js";
import { dim } from "../lib/widgets.js";
import { call } from "./api.js";
import { actions, button, problem } from "./parts.js";

/** @import { Attributes, Child } from "../lib/dom.js" */

/** @typedef {(values: Record<string, string>) => unknown} Submit  it may throw, or be asynchronous */

/** @type {(label: string, control: HTMLElement, hint?: Child) => HTMLElement} */
export const labelled = (label, control, hint) => h("label", {}, h("span", {}, label), control, hint && dim(hint));

/** @type {(label: string, name: string, attributes?: Attributes, hint?: Child) => HTMLElement} */
export const field = (label, name, attributes = {}, hint) =>
  labelled(label, h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }), hint);

/** @type {(choices: string[][], chosen?: string) => HTMLElement[]} */
export const options = (choices, chosen) =>
  choices.map(([value, text = value]) => h("option", { value, selected: value === chosen }, printable(text)));

/**
 * Each choice is a value and, if that is not to be shown, a text.
 * @type {(label: string, name: string, choices: string[][], chosen?: string, hint?: Child) => HTMLElement}
 */
export const choice = (label, name, choices, chosen, hint) =>
  labelled(label, h("select", { name }, options(choices, chosen)), hint);

/** @type {(kind: string, fields: Child[], buttons: Child[], submit: Submit) => HTMLFormElement} */
export function form(kind, fields, buttons, submit) {
  const complaint = h("div", { class: "complaint" });
  const root = h("form", { class: kind, onsubmit }, ...fields, complaint, actions(...buttons));
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (root.ariaBusy) return;
    root.ariaBusy = "true";
    fill(complaint);
    try {
      await submit(Object.fromEntries([...new FormData(root)].map(([name, value]) => [name, String(value)])));
    } catch (error) {
      fill(complaint, problem(error));
    }
    root.ariaBusy = null;
  }
  return root;
}

/** @type {(title: string, body: (close: () => void) => Child) => void} */
export function showDialog(title, body) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, h("h2", {}, printable(title)));
  dialog.append(h("div", {}, body(dialog.close.bind(dialog))));
  document.body.append(dialog);
  dialog.showModal();
}

/** @type {(title: string, fields: Child[], verb: string, submit: Submit, kind?: string) => void} */
export const ask = (title, fields, verb, submit, kind = "primary") =>
  showDialog(title, (close) =>
    form("stacked", fields, [button("Cancel", close), h("button", { class: kind }, verb)], async (values) => {
      await submit(values);
      close();
    }),
  );

export const redraw = () => state.go({});

/**
 * A button that asks, and then deletes what is at the route.
 * @type {(verb: string, what: string, consequence: string, route: string, then?: () => void) => HTMLElement}
 */
export function removal(verb, what, consequence, route, then = redraw) {
  const remove = () => call("DELETE", route).then(then);
  const onclick = () => ask(`${verb} ${what}?`, [h("p", {}, consequence)], verb, remove, "primary danger");
  return h("button", { class: "danger", "aria-label": printable(`${verb} ${what}`), onclick }, verb);
}
