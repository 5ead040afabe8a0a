// Call stacks with weights, and the trees and lists that are made of them. Outside a comparison, `before` is 0.

import { printable } from "../lib/format.js";
import { STACK, sumBy } from "./sums.js";

/** @import { CodeKind, Panel, Profile } from "../lib/bundle.js" */
/** @import { Choice } from "./sums.js" */

/**
 * @typedef {{id: number, name: string, short: string, parameters: string, module: string, kind: CodeKind}} Frame
 * @typedef {{weight: number, count: number, before: number, beforeCount: number}} Weights
 * @typedef {Weights & {path: Frame[]}} Stack  root first
 */

/** @type {Frame} */
const NOT_YOURS = {
  id: -1,
  name: "[not your code]",
  short: "[not your code]",
  parameters: "",
  module: "",
  kind: "other",
};

/** @type {() => Weights} */
const noWeights = () => ({ weight: 0, count: 0, before: 0, beforeCount: 0 });

/** @type {(to: Weights, from: Weights) => void} */
function add(to, from) {
  to.weight += from.weight;
  to.count += from.count;
  to.before += from.before;
  to.beforeCount += from.beforeCount;
}

/** @type {(weights: Weights) => number} */
export const sizeOf = ({ weight, before }) => weight + before;

/** @type {(weights: Weights) => number} */
export const growthOf = ({ weight, before }) => weight - before;

/**
 * Whether a change is more than three standard errors, as `diff` judges it.
 * @type {(weights: Weights) => boolean}
 */
export function isBeyondNoise({ weight, count, before, beforeCount }) {
  const [earlier, later] = [before / (beforeCount || 1), weight / (count || 1)];
  const variance = (earlier || later) ** 2 * (beforeCount || 1) + (later || earlier) ** 2 * (count || 1);
  return Math.abs(weight - before) > 3 * Math.sqrt(variance);
}

/**
 * The chosen stacks of a panel. Both sides of a comparison share their frames.
 * @type {(panel: Panel, choice: Choice) => Stack[]}
 */
export function stacksOf(panel, choice) {
  /** @type {Map<string, Frame>} */
  const known = new Map();
  /** @type {(profile: Profile | undefined, isBefore: boolean) => Stack[]} */
  function read(profile, isBefore) {
    if (!profile) return [];
    const frames = profile.frames.map((texts) => {
      const [name, short, parameters, module] = texts.map(printable);
      const key = [module, name, parameters].join("\0");
      const frame = known.get(key) ?? { id: known.size, name, short, parameters, module, kind: texts[4] };
      known.set(key, frame);
      return frame;
    });
    return [...sumBy(profile, choice, STACK)].map(([leaf, { weight, count }]) => {
      const path = [];
      for (let stack = leaf; stack; stack = profile.stacks[2 * stack - 2])
        path.push(frames[profile.stacks[2 * stack - 1]]);
      path.reverse();
      return isBefore
        ? { path, weight: 0, count: 0, before: weight, beforeCount: count }
        : { path, weight, count, before: 0, beforeCount: 0 };
    });
  }
  return [...read(panel.profile, false), ...read(panel.baseline, true)];
}

/** @type {(stacks: Stack[]) => Stack[]} */
export const inverted = (stacks) => stacks.map((stack) => ({ ...stack, path: [...stack.path].reverse() }));

/**
 * Keeps the user's frames, and what the innermost of them called.
 * @type {(stacks: Stack[]) => Stack[]}
 */
export const folded = (stacks) =>
  stacks.map((stack) => {
    const last = stack.path.findLastIndex((frame) => frame.kind === "user");
    const path = stack.path.filter((frame, depth) => frame.kind === "user" || depth === last + 1);
    return { ...stack, path: last < 0 ? [NOT_YOURS, ...stack.path.slice(-1)] : path };
  });

/**
 * The stacks that have a frame, from behind it: down to its callees, or up through its callers.
 * @type {(stacks: Stack[], frame: Frame, isUpwards: boolean) => Stack[]}
 */
export const beyond = (stacks, frame, isUpwards) =>
  stacks.flatMap((stack) => {
    const at = isUpwards ? stack.path.lastIndexOf(frame) : stack.path.indexOf(frame);
    return at < 0 ? [] : { ...stack, path: isUpwards ? stack.path.slice(0, at).reverse() : stack.path.slice(at + 1) };
  });

/**
 * Each method's own and total weight. One that is on a stack several times counts once.
 * @type {(stacks: Stack[]) => {frame: Frame, self: Weights, total: Weights}[]}
 */
export function byMethod(stacks) {
  const methods = new Map();
  for (const stack of stacks) {
    stack.path.forEach((frame, depth) => {
      let method = methods.get(frame);
      if (!method) methods.set(frame, (method = { frame, self: noWeights(), total: noWeights() }));
      if (method.seenIn !== stack) add(method.total, stack);
      if (depth === stack.path.length - 1) add(method.self, stack);
      method.seenIn = stack;
    });
  }
  return [...methods.values()].sort((a, b) => sizeOf(b.self) - sizeOf(a.self) || sizeOf(b.total) - sizeOf(a.total));
}

// A node finds its children when they are first wanted, so only what is on the screen costs anything.
export class CallNode {
  /** @type {CallNode[] | undefined} */
  #children;

  /**
   * @param {Stack[]} stacks  those that pass through it
   * @param {CallNode} [parent]  the root has neither this nor a frame
   * @param {Frame} [frame]
   */
  constructor(stacks, parent, frame) {
    this.stacks = stacks;
    this.parent = parent;
    this.frame = frame;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.total = noWeights();
    this.self = noWeights();
    for (const stack of stacks) {
      add(this.total, stack);
      if (stack.path.length === this.depth) add(this.self, stack);
    }
  }

  /** @returns {CallNode[]} heaviest first */
  get children() {
    if (!this.#children) {
      const groups = new Map();
      for (const stack of this.stacks) {
        const frame = stack.path[this.depth];
        if (frame && !groups.get(frame)?.push(stack)) groups.set(frame, [stack]);
      }
      this.#children = [...groups].map(([frame, stacks]) => new CallNode(stacks, this, frame));
      this.#children.sort((a, b) => sizeOf(b.total) - sizeOf(a.total));
    }
    return this.#children;
  }

  /** @returns {string} the ids of its frames from the root, for `descend` */
  get address() {
    return this.stacks[0].path
      .slice(0, this.depth)
      .map(({ id }) => id)
      .join(".");
  }

  /**
   * Goes as far towards an address as it can.
   * @param {string} address
   */
  descend(address) {
    /** @type {CallNode} */
    let node = this;
    for (const id of address.split(".")) {
      const child = node.children.find(({ frame }) => String(frame?.id) === id);
      if (!child) break;
      node = child;
    }
    return node;
  }
}
