// Stacks as tables: by method, as a tree, and around one method.

import { fill, h, keepingFocus } from "../lib/dom.js";
import { format, percent } from "../lib/format.js";
import * as state from "../lib/state.js";
import { shareBar, tableBody } from "../lib/table.js";
import { change, dim, empty } from "../lib/widgets.js";
import { CallNode, beyond, byMethod, growthOf, sizeOf } from "./calls.js";

/** @import { Column } from "../lib/bundle.js" */
/** @import { Frame } from "./calls.js" */
/** @import { Weighing } from "./flame.js" */

const HOT_SHARE = 0.5; // a tree opens along the callee that has this much of its caller
const MOST_CHILDREN = 200;
const MOST_OPENED = 300;

/**
 * A method's name, which leads to its callers and callees.
 * @type {(frame: Frame) => HTMLElement}
 */
function methodLink({ id, name, short, parameters, kind }) {
  const attributes = { class: "method", href: state.link({ tab: "callers", method: id }), title: name + parameters };
  return h("a", attributes, h("i", { class: `tone ${kind}` }), h("span", {}, short, dim(parameters)));
}

/** @type {(root: CallNode, weighing: Weighing) => HTMLElement} */
export function methodTable(root, { unit, isDiff, matches }) {
  const methods = byMethod(root.stacks).filter(({ frame }) => !matches || matches(frame));
  if (isDiff) methods.sort((a, b) => Math.abs(growthOf(b.self)) - Math.abs(growthOf(a.self)));
  /** @type {Column[]} */
  const weights = isDiff
    ? [
        { key: "self_before", title: "Self before", unit },
        { key: "self_after", title: "After", unit },
        { key: "self_delta", title: "Change", unit, is_change: true },
        { key: "total_delta", title: "Total change", unit, is_change: true },
      ]
    : [
        { key: "self_percent", title: "Self", unit: "percent" },
        { key: "self", title: "", unit },
        { key: "total_percent", title: "Total", unit: "percent" },
        { key: "total", title: "", unit },
      ];
  const whole = root.total.weight;
  const rows = methods.map(({ frame, self, total }, index) => [
    ...(isDiff
      ? [self.before, self.weight, growthOf(self), growthOf(total)]
      : [percent(self.weight, whole), self.weight, percent(total.weight, whole), total.weight]),
    frame.short + frame.parameters,
    frame.module || null,
    index,
  ]);
  /** @type {Column[]} */
  const columns = [
    ...weights,
    { key: "name", title: "Name", unit: "text" },
    { key: "module", title: "Module", unit: "text" },
    { key: "index", unit: "id" },
  ];
  return tableBody(
    { name: "by-name", columns, rows },
    { rows: 25, cells: { name: (_, row) => methodLink(methods[Number(row.at(-1))].frame) } },
  );
}

/**
 * Opens the way to each match of the search, or else the hot path.
 * @type {(root: CallNode, weighing: Weighing) => Set<CallNode>}
 */
function openedAtFirst(root, { matches }) {
  const open = new Set([root]);
  for (const node of open) {
    const next = matches
      ? node.children.filter(({ stacks, depth }) => stacks.some(({ path }) => path.slice(depth).some(matches)))
      : node.children
          .slice(0, 1)
          .filter((child) => node === root || sizeOf(child.total) >= HOT_SHARE * sizeOf(node.total));
    for (const child of next) if (open.size < MOST_OPENED) open.add(child);
  }
  return open;
}

/** @type {(root: CallNode, whole: number, weighing: Weighing, isUpwards?: boolean) => HTMLElement} */
export function treeTable(root, whole, weighing, isUpwards = false) {
  const title = (weighing.isHeap ? ["Holds", "Held by"] : ["Calls", "Called by"])[Number(isUpwards)];
  const { unit, isDiff, matches } = weighing;
  const open = openedAtFirst(root, weighing);
  const body = h("tbody");

  /** @type {(node: CallNode, indent: number) => HTMLElement[]} */
  function lines(node, indent) {
    const { frame, total, self } = node;
    const isOpen = open.has(node);
    const onclick = () => {
      if (!open.delete(node)) open.add(node);
      keepingFocus(draw);
    };
    const opener = node.children.length
      ? h("button", {
          class: "opener",
          "aria-expanded": isOpen,
          "aria-label": frame?.short,
          "data-focus": `${title} ${node.address}`,
          onclick,
        })
      : h("span", { class: "opener" });
    const numbers = isDiff
      ? [format(total.before, unit), format(total.weight, unit), change(growthOf(total), unit)]
      : [
          shareBar(percent(total.weight, whole)),
          format(total.weight, unit),
          self.weight && !isUpwards ? format(self.weight, unit) : "",
        ];
    const name = h(
      "td",
      { class: "branch" },
      h("div", { style: { "--indent": indent } }, opener, frame && methodLink(frame)),
    );
    const own = h(
      "tr",
      { class: Boolean(frame && matches?.(frame)) && "marked" },
      numbers.map((number) => h("td", { class: "number" }, number)),
      name,
    );
    // A chain of single calls goes nearly straight down, so that a deep tree stays on the screen.
    return [own, ...(isOpen ? childLines(node, indent + (node.children.length === 1 ? 0.4 : 1)) : [])];
  }

  /** @type {(node: CallNode, indent: number) => HTMLElement[]} */
  function childLines({ children }, indent) {
    const shown = children.slice(0, MOST_CHILDREN).flatMap((child) => lines(child, indent));
    const left = children.length - MOST_CHILDREN;
    return left > 0
      ? [...shown, h("tr", {}, h("td", { colspan: 3 }), h("td", {}, dim(`and ${left} smaller ones`)))]
      : shown;
  }

  const draw = () => fill(body, childLines(root, 0));
  draw();
  const titles = isDiff ? ["Before", "After", "Change"] : ["Total", "", isUpwards ? "" : "Self"];
  const head = h(
    "tr",
    {},
    titles.map((text) => h("th", { class: "number" }, text)),
    h("th", {}, title),
  );
  return h("div", { class: "table tree scrolls", "data-table": title }, h("table", {}, h("thead", {}, head), body));
}

/**
 * Of the state's `method`, or else the heaviest that the search finds.
 * @type {(root: CallNode, weighing: Weighing) => HTMLElement}
 */
export function callerTables(root, weighing) {
  const { unit, matches } = weighing;
  const methods = byMethod(root.stacks);
  const method =
    methods.find(({ frame }) => String(frame.id) === state.get("method")) ??
    methods.find(({ frame }) => !matches || matches(frame));
  if (!method) return empty("No method matches.");
  const { frame, self, total } = method;
  const side = (/** @type {boolean} */ isUpwards) => {
    const tree = new CallNode(beyond(root.stacks, frame, isUpwards));
    if (!tree.children.length) return empty(isUpwards ? "Nothing is above it." : "Nothing is below it.");
    return treeTable(tree, root.total.weight, { ...weighing, matches: null }, isUpwards);
  };
  const figures = `Total ${format(total.weight, unit)} · self ${format(self.weight, unit)}${frame.module && ` · ${frame.module}`}`;
  return h(
    "div",
    { class: "callers" },
    h("p", { class: "subject" }, h("code", {}, frame.name + frame.parameters), dim(figures)),
    side(false),
    side(true),
  );
}
