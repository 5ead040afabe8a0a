// What the page shows, kept behind the # of its address: so it survives a reload, and Back undoes a step.
// It is `#key=value&...`, or where there are several pages, `#/path?key=value&...`.

/** @typedef {Record<string, string | number | boolean | null>} Patch  an empty, false or null value removes its key */

/** @type {() => string} */
export const path = () => /^#(\/[^?]*)/.exec(location.hash)?.[1] ?? "";

/** @type {() => URLSearchParams} */
const current = () => new URLSearchParams(location.hash.slice(1 + path().length));

/** @type {(key: string) => string} */
export const get = (key) => current().get(key) ?? "";

/**
 * The address of the state with `patch` applied. If `kept` is given, no other keys stay.
 * @type {(patch: Patch, kept?: string[]) => string}
 */
export function link(patch, kept) {
  const state = new URLSearchParams([...current()].filter(([key]) => !kept || kept.includes(key)));
  for (const [key, value] of Object.entries(patch)) {
    if (value || value === 0) state.set(key, value === true ? "1" : String(value));
    else state.delete(key);
  }
  return `#${[path(), String(state)].filter(Boolean).join("?")}`;
}

export const isFramed = parent !== self && location.protocol.startsWith("http");

// So that the address around the frame can hold its state. Only a page of the same server, as the hub's is, hears it.
function tellParent() {
  if (isFramed) parent.postMessage(String(current()), location.origin);
}
addEventListener("popstate", tellParent);

/**
 * Changes the state without a step in the history or a redraw, for a part that has redrawn itself.
 * @type {(patch: Patch) => void}
 */
export function note(patch) {
  history.replaceState(null, "", link(patch));
  tellParent();
}

/**
 * Takes a step, and has the page redrawn before it returns.
 * @type {(patch: Patch, kept?: string[]) => void}
 */
export function go(patch, kept) {
  const next = link(patch, kept);
  if (next !== link({})) history.pushState(null, "", next);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Following a link within the page counts too.
 * @type {(redraw: () => void) => void}
 */
export const onChange = (redraw) => addEventListener("popstate", redraw);
