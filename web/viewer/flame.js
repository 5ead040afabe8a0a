// The flame graph, with its root at the top. The state's `zoom` is the address of the frame that fills its width.

import { cssPercent, fill, h } from "../lib/dom.js";
import { counted, format, percent } from "../lib/format.js";
import * as state from "../lib/state.js";
import { change, dim, toggle } from "../lib/widgets.js";
import { growthOf, isBeyondNoise, sizeOf } from "./calls.js";

/** @import { Unit } from "../lib/bundle.js" */
/** @import { CallNode, Frame } from "./calls.js" */

/**
 * @typedef {object} Weighing  how to show the weights of one panel
 * @property {Unit} unit
 * @property {boolean} isDiff
 * @property {boolean} isSampled
 * @property {boolean} isHeap  its frames are types that hold each other
 * @property {boolean} isByModule  its colours
 * @property {((frame: Frame) => boolean) | null} matches  the search
 *
 * @typedef {{node: CallNode, row: number, left: number, width: number}} Box  in fractions of the graph's width
 */

const NARROWEST = 0.0015;
const NARROWEST_NAMED = 0.025;
const MOST_BOXES = 6000;
const USUAL_ROWS = 24;
const CALLERS_SHOWN = 3; // above a zoomed frame, and the root

/** @type {(zoomed: CallNode) => Box[]} */
function layOut(zoomed) {
  const callers = [];
  for (let node = zoomed.parent; node; node = node.parent)
    if (callers.length < CALLERS_SHOWN || !node.parent) callers.unshift(node);
  const boxes = [{ node: zoomed, row: callers.length, left: 0, width: 1 }];
  for (const { node, row, left } of boxes) {
    let at = left;
    for (const child of node.children) {
      const width = sizeOf(child.total) / sizeOf(zoomed.total);
      if (!(width >= NARROWEST) || boxes.length >= MOST_BOXES) break;
      boxes.push({ node: child, row: row + 1, left: at, width });
      at += width;
    }
  }
  return [...callers.map((node, row) => ({ node, row, left: 0, width: 1 })), ...boxes];
}

/**
 * How many rows to show until all are asked for: those with names to read, within reason, and all with a match.
 * @type {(boxes: Box[], weighing: Weighing) => number}
 */
function usualRows(boxes, { matches }) {
  const named = boxes.findLast(({ width }) => width >= NARROWEST_NAMED)?.row ?? 0;
  const found = boxes.findLast(({ node }) => node.frame && matches?.(node.frame))?.row ?? 0;
  return Math.max(Math.min(named + 3, USUAL_ROWS), found + 2);
}

/** @type {(text: string) => number} */
const hash = (text) => [...text].reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) % 9973, 7);

/** @type {(node: CallNode, weighing: Weighing) => {tone: string, style: Record<string, string | number>}} */
function colourOf({ frame, total }, { isDiff, isSampled, isByModule }) {
  if (isDiff) {
    const growth = growthOf(total) / (Math.max(total.weight, total.before) || 1);
    const isSame = !growth || (isSampled && !isBeyondNoise(total));
    return {
      tone: isSame ? "same" : growth > 0 ? "more" : "less",
      style: { "--strength": cssPercent(0.2 + 0.8 * Math.abs(growth)) },
    };
  }
  if (frame?.module && isByModule) return { tone: "module", style: { "--hue": (hash(frame.module) * 137) % 360 } };
  return { tone: frame?.kind ?? "other", style: { "--shift": (hash(frame?.name ?? "") % 15) - 7 } };
}

/** @type {(box: Box, zoomed: CallNode, weighing: Weighing) => HTMLElement} */
function drawBox({ node, row, left, width }, zoomed, weighing) {
  const { tone, style } = colourOf(node, weighing);
  const found = weighing.matches && (node.frame && weighing.matches(node.frame) ? "found" : "missed");
  const attributes = {
    class: ["tone", tone, found, node.depth < zoomed.depth && "above"].filter(Boolean).join(" "),
    "data-name": node.frame?.name,
    style: { ...style, left: cssPercent(left), width: cssPercent(width), "--row": row },
  };
  const before = weighing.isDiff ? `${format(node.total.before, weighing.unit)} → ` : "";
  const name = node.frame?.short ?? `All: ${before}${format(node.total.weight, weighing.unit)}`;
  return h("div", attributes, width >= NARROWEST_NAMED && name);
}

/** @type {(node: CallNode, root: CallNode, weighing: Weighing) => HTMLElement[]} */
function describe({ frame, total, self }, root, { unit, isDiff, isSampled }) {
  const share = (/** @type {number} */ weight) =>
    `${format(weight, unit)} (${format(percent(weight, root.total.weight), "percent")})`;
  const figures = isDiff
    ? [
        `${format(total.before, unit)} → ${format(total.weight, unit)}, `,
        change(growthOf(total), unit),
        isSampled && !isBeyondNoise(total) && ", within the noise",
      ]
    : [
        `Total ${share(total.weight)} · self ${share(self.weight)}`,
        isSampled && ` · ${counted(total.count, "sample")}`,
      ];
  return [
    h("strong", {}, frame ? frame.name + frame.parameters : "Everything"),
    h("span", {}, figures, frame?.module && dim(` · ${frame.module}`)),
  ];
}

/** @type {(graph: HTMLElement, weighing: Weighing, button: HTMLElement | false) => HTMLElement} */
function legend(graph, { isDiff, isSampled }, button) {
  const names = {
    user: "Your code",
    framework: ".NET",
    native: "Native and kernel",
    module: "A colour for each module",
    more: "Grew",
    less: "Shrank",
    same: isSampled ? "Within the noise" : "The same",
    found: "Found",
  };
  const keys = Object.entries(names).map(
    ([tone, name]) => graph.querySelector(`.${tone}`) && h("span", {}, h("i", { class: `tone ${tone}` }), name),
  );
  return h(
    "footer",
    {},
    keys,
    h("span", { class: "push" }, isDiff && "Width is both runs together. ", "Click a frame to zoom."),
    button,
  );
}

/** @type {(root: CallNode, weighing: Weighing) => HTMLElement} */
export function flameGraph(root, weighing) {
  const zoomed = root.descend(state.get("zoom"));
  const all = layOut(zoomed);
  const [depth, usual] = [all[all.length - 1].row + 1, usualRows(all, weighing)];
  const boxes = all.filter(({ row }) => row < usual || state.get("deep"));
  const deeper =
    depth > usual && toggle(`All ${depth} rows`, "", Boolean(state.get("deep")), (deep) => state.go({ deep }));
  const elements = new Map(boxes.map((box) => [box.node, drawBox(box, zoomed, weighing)]));
  const nodes = new Map([...elements].map(([node, element]) => [element, node]));
  const tip = h("div", { class: "tip", role: "status", hidden: true });
  let cursor = zoomed;

  /** @type {(node: CallNode | undefined, x?: number) => void} */
  function point(node, x) {
    elements.get(cursor)?.classList.remove("cursor");
    const element = node && elements.get(node);
    tip.hidden = !element;
    if (!element) return;
    cursor = node;
    element.classList.add("cursor");
    if (x === undefined) element.scrollIntoView({ block: "nearest" });
    fill(tip, describe(node, root, weighing));
    const { left, top, bottom } = element.getBoundingClientRect();
    tip.style.left = `${Math.max(8, Math.min((x ?? left) + 12, innerWidth - tip.offsetWidth - 24))}px`;
    tip.style.top = `${bottom + tip.offsetHeight + 16 > innerHeight ? top - tip.offsetHeight - 8 : bottom + 8}px`;
  }

  /** @type {(node: CallNode | undefined) => void} */
  const zoom = (node) => node && state.go({ zoom: node.address });

  /** @type {(event: KeyboardEvent) => void} */
  function onkeydown(event) {
    const level = [...elements.keys()].filter(({ depth }) => depth === cursor.depth);
    const move = (/** @type {CallNode | undefined} */ node) => point(node && elements.has(node) ? node : cursor);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => move(cursor.parent),
      ArrowDown: () => move(cursor.children[0]),
      ArrowLeft: () => move(level[level.indexOf(cursor) - 1]),
      ArrowRight: () => move(level[level.indexOf(cursor) + 1]),
      Enter: () => zoom(cursor),
      Backspace: () => zoom(zoomed.parent),
      c: () => cursor.frame && state.go({ tab: "callers", method: cursor.frame.id }),
    };
    const action = !(event.altKey || event.ctrlKey || event.metaKey) && actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  const attributes = {
    class: "flame",
    tabindex: 0,
    role: "application",
    "aria-label": "Flame graph. The arrow keys move, Enter zooms in, and Escape zooms out.",
    "data-focus": "flame",
    style: { "--rows": boxes[boxes.length - 1].row + 1 },
    onkeydown,
    onclick: (/** @type {any} */ event) => zoom(nodes.get(event.target)),
    onpointermove: (/** @type {any} */ event) => point(nodes.get(event.target), event.clientX),
    onpointerleave: () => point(undefined),
    onblur: () => point(undefined),
  };
  const graph = h("div", attributes, [...elements.values()]);
  return h("div", {}, h("div", { class: "flame-window" }, graph), tip, legend(graph, weighing, deeper));
}
