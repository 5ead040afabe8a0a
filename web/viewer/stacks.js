// The card that explores a panel's stacks: the flame graph or a table, and the controls that they share.

import { fieldOf } from "../lib/bundle.js";
import { fill, h } from "../lib/dom.js";
import { counted, format, percent } from "../lib/format.js";
import * as state from "../lib/state.js";
import { card, empty, matcher, searchBox, segments, select, toggle } from "../lib/widgets.js";
import { callerTables, methodTable, treeTable } from "./call_tables.js";
import { CallNode, folded, inverted, sizeOf, stacksOf } from "./calls.js";
import { flameGraph } from "./flame.js";
import { LABEL, THREAD, heaviestBy } from "./sums.js";

/** @import { Panel, Profile } from "../lib/bundle.js" */
/** @import { Frame } from "./calls.js" */
/** @import { Weighing } from "./flame.js" */
/** @import { Range } from "./range.js" */
/** @import { Choice } from "./sums.js" */

const TABS = [
  ["", "Flame graph"],
  ["names", "By name"],
  ["tree", "Tree"],
  ["callers", "Callers"],
];

// Elsewhere the framework's frames only hide who asked. In a comparison they also differ with what the JIT has inlined.
const UNFOLDED = ["cpu", "wall", "stacks"];

const COLOURS = [
  ["", "Colour by kind"],
  ["module", "Colour by module"],
];

/** @type {(profile: Profile, range: Range | null) => Choice} */
export const choiceOf = (profile, range) => ({
  range,
  thread: profile.threads.findIndex(([id]) => String(id) === state.get("thread")),
  label: state.get("label") ? profile.labels.indexOf(state.get("label")) : -1,
});

/**
 * What the labels of a view's stacks are.
 * @type {(view: string) => string}
 */
export const labelNoun = (view) =>
  view === "contention" ? "lock" : view === "alloc" || view === "exceptions" ? "type" : "kind";

/** @type {(profile: Profile, choice: Choice) => HTMLElement | false} */
function threadChoice(profile, choice) {
  const sums = new Map(heaviestBy(profile, { ...choice, thread: -1 }, THREAD));
  const choices = [...new Set([...sums.keys(), ...profile.threads.keys()])].map((index) => {
    const [id, name] = profile.threads[index];
    return [
      String(id),
      `${[name, id].filter(Boolean).join(" ")} · ${format(sums.get(index)?.weight ?? 0, profile.unit)}`,
    ];
  });
  const all = ["", `All ${choices.length} threads`];
  return (
    choices.length > 1 && select("Thread", [all, ...choices], state.get("thread"), (thread) => state.go({ thread }))
  );
}

/** @type {(profile: Profile, noun: string) => HTMLElement | false} */
function labelChoice(profile, noun) {
  const choices = heaviestBy(profile, {}, LABEL).flatMap(([label]) =>
    label ? [[profile.labels[label], profile.labels[label]]] : [],
  );
  const all = ["", `All ${noun}s`];
  return (
    choices.length > 1 &&
    select(`Only one ${noun}`, [all, ...choices], state.get("label"), (label) => state.go({ label }))
  );
}

/** @type {(query: string) => Weighing["matches"]} */
function frameMatcher(query) {
  if (!query.trim()) return null;
  const matches = matcher(query);
  /** @type {Map<Frame, boolean>} */
  const verdicts = new Map();
  return (frame) => {
    if (!verdicts.has(frame))
      verdicts.set(frame, [frame.name + frame.parameters, frame.name, frame.short].some(matches));
    return Boolean(verdicts.get(frame));
  };
}

/** @type {(profile: Profile) => HTMLElement | false} */
function mergedNote({ merged }) {
  const parts = Object.entries({ call: merged.stacks, thread: merged.threads, name: merged.names }).flatMap(
    ([noun, count]) => (count ? counted(count, noun) : []),
  );
  return (
    parts.length > 0 &&
    h("footer", {}, `To keep the page small, the lightest ${parts.join(" and ")} are merged. The totals are whole.`)
  );
}

/**
 * @param {Panel} panel
 * @param {Profile} profile  the panel's
 * @param {Range | null} range
 * @param {string} [title]
 * @returns {HTMLElement}
 */
export function stacksCard(panel, profile, range, title) {
  const isDiff = Boolean(panel.baseline);
  const choice = isDiff ? {} : choiceOf(profile, range);
  const isHeap = panel.view === "heap" || fieldOf(panel, "of") === "heap";
  const tab = state.get("tab");
  const isTree = tab !== "names" && tab !== "callers";
  const all = stacksOf(panel, choice);
  const hasCode = profile.frames.some(([, , , module, kind]) => module && kind === "user");
  const fold = state.get("fold") || (title || !UNFOLDED.includes(panel.view) ? "1" : "0");
  const isFolded = hasCode && fold === "1";
  const isInverted = isTree && Boolean(state.get("invert"));
  const stacks = isFolded ? folded(all) : all;
  const root = new CallNode(isInverted ? inverted(stacks) : stacks);
  const body = h("div");
  const found = h("output", { class: "dim push", "aria-label": "Found" });

  function draw() {
    const matches = frameMatcher(state.get("q"));
    const weighing = {
      unit: profile.unit,
      isDiff,
      isHeap,
      isSampled: Boolean(profile.is_sampled),
      isByModule: state.get("colour") === "module",
      matches,
    };
    const hit = matches && new CallNode(root.stacks.filter(({ path }) => path.some(matches))).total;
    fill(
      found,
      hit &&
        (sizeOf(hit)
          ? `${format(hit.weight, profile.unit)} · ${format(percent(hit.weight, root.total.weight), "percent")}`
          : "No match"),
    );
    found.dataset.value = String(hit?.weight ?? "");
    if (!stacks.length) fill(body, empty("Nothing in this selection."));
    else if (tab === "names") fill(body, methodTable(root, weighing));
    else if (tab === "callers") fill(body, callerTables(root, weighing));
    else fill(body, tab === "tree" ? treeTable(root, root.total.weight, weighing) : flameGraph(root, weighing));
  }
  draw();

  const search = (/** @type {string} */ q) => {
    state.note({ q, method: null });
    draw();
  };
  const tools = [
    segments("Show", isHeap ? TABS.with(-1, ["callers", "Holders"]) : TABS, tab, (next) => state.go({ tab: next })),
    !isDiff && threadChoice(profile, choice),
    !isDiff && labelChoice(profile, labelNoun(panel.view)),
    !tab && !isDiff && hasCode && select("Colour", COLOURS, state.get("colour"), (colour) => state.go({ colour })),
    hasCode &&
      toggle("My code", "Only your frames, and what the innermost of them called", isFolded, (on) =>
        state.go({ fold: Number(on), zoom: null }),
      ),
    isTree &&
      toggle("Invert", "Start from where the stacks end", isInverted, (invert) => state.go({ invert, zoom: null })),
    !tab && state.get("zoom") && h("button", { onclick: () => state.go({ zoom: null }) }, "Reset zoom"),
    found,
    searchBox("Search", state.get("q"), search),
  ];
  return card(title, tools, body, mergedNote(profile));
}
