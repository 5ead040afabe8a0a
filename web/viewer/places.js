// The entries of the page's menu.

import { fieldOf } from "../lib/bundle.js";
import { capitalised, printable } from "../lib/format.js";

/** @import { Bundle, Panel } from "../lib/bundle.js" */

/** @typedef {{id: string, title: string, group: string, about?: string, panel?: Panel}} Place  findings have no panel */

// A view, its group, its title and what it tells, in the menu's order.
const KNOWN = [
  ["overview", "Threads", "Dump", "The process when it was dumped."],
  ["threads", "Threads", "Threads", "Where each thread is."],
  ["locks", "Threads", "Held locks", "Who holds what, and who waits for it."],
  ["async", "Threads", "Async", "What each unfinished async method awaits."],
  ["cpu", "Time", "CPU", "Where the CPU time goes."],
  ["wall", "Time", "Wall time", "Where threads spend their time, running or waiting."],
  ["contention", "Time", "Locks", "Time spent blocked on locks."],
  ["waits", "Time", "Waits", "Time spent blocked on tasks and wait handles."],
  ["requests", "Work", "Requests", "Latency by route, and where the time went."],
  ["database", "Work", "Database", "Commands by statement."],
  ["exceptions", "Work", "Exceptions", "What is thrown, and from where."],
  ["alloc", "Memory", "Allocations", "Bytes allocated, by stack and by type."],
  ["gc", "Memory", "GC", "Garbage collections, and how long they paused the app."],
  ["heap", "Memory", "Heap", "What is alive, and what keeps it so."],
  ["leaks", "Memory", "Leaks", "Where memory piles up."],
  ["memory", "Memory", "Process memory", "The heap, and everything else that is resident."],
  ["threadpool", "Runtime", "Thread pool", "How the pool grew and shrank, and why."],
  ["jit", "Runtime", "JIT", "What was compiled during the recording."],
  ["counters", "Runtime", "Counters", "Each counter's range and trend."],
  ["events", "Runtime", "Events", "The raw events."],
  ["info", "Runtime", "Recording", "What was recorded, and of which process."],
];

/** @type {(view: string) => number} */
const rankOf = (view) => KNOWN.findIndex(([known]) => known === view);

/** @type {(panel: Panel, suffix: string) => Omit<Place, "id">} */
function describe(panel, suffix) {
  if (panel.before && panel.after) {
    const [of, per] = [String(fieldOf(panel, "of")), fieldOf(panel, "per")];
    const title = panel.view === "diff" ? `${KNOWN[rankOf(of)]?.[2] ?? capitalised(of)}, before and after` : panel.view;
    return {
      group: "",
      title: printable(title),
      about: printable(`${panel.before} → ${panel.after}, per ${per}.`),
      panel,
    };
  }
  if (rankOf(panel.view) < 0 || (panel.view === "overview" && !panel.file))
    return { group: "", title: printable(capitalised(panel.title ?? panel.view)), panel };
  const [, group, title, about] = KNOWN[rankOf(panel.view)];
  return { group, title: title + suffix, about: printable(panel.file ? `${about} From ${panel.file}.` : about), panel };
}

/** @type {(bundle: Bundle) => Place[]} */
export function placesOf({ panels, doctor }) {
  const rank = (/** @type {Panel} */ panel) => (panel.before ? -1 : rankOf(panel.view));
  const places = [...panels]
    .sort((a, b) => rank(a) - rank(b))
    .map((panel) => {
      const alike = panels.filter(({ view }) => view === panel.view);
      const number = alike.indexOf(panel) + 1;
      return {
        id: panel.view + (number > 1 ? `-${number}` : ""),
        ...describe(panel, alike.length > 1 ? ` ${number}` : ""),
      };
    });
  return doctor ? [{ id: "", title: "Findings", group: "" }, ...places] : places;
}
