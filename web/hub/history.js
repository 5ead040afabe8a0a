// Lists of profiles, with their filters and pages. Two that are ticked can be compared.

import { fill, h } from "../lib/dom.js";
import { printable } from "../lib/format.js";
import * as state from "../lib/state.js";
import { card, dim, empty, segments, select, toggle } from "../lib/widgets.js";
import { get } from "./api.js";
import {
  address,
  button,
  clipped,
  figureColumns,
  link,
  linkButton,
  list,
  result,
  serviceAddress,
  utc,
} from "./parts.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Profile, Query } from "./api.js" */
/** @import { Page } from "./parts.js" */

const PERIODS = [
  ["1h", "Hour"],
  ["1d", "Day"],
  ["7d", "Week"],
  ["30d", "30 days"],
  ["", "All"],
];

/**
 * The filters in the address, which have the API's names.
 * @type {() => Record<string, string>}
 */
export const filters = () =>
  Object.fromEntries(["service", "version", "schedule", "agent", "from", "to"].map((key) => [key, state.get(key)]));

/** @type {(key: string) => (value: string) => void} */
const setFilter = (key) => (value) => state.go({ [key]: value, after: null });

export const periodChooser = () => segments("Period", PERIODS, state.get("from"), setFilter("from"));

/** @type {(key: string, all: string, names: string[]) => HTMLElement} */
export function nameChooser(key, all, names) {
  const known = [...new Set([...names, state.get(key)])].filter(Boolean);
  return select(key, [["", all], ...known.map((name) => [name, name])], state.get(key), setFilter(key));
}

/** @type {(after: string | null) => void} */
function turnTo(after) {
  state.go({ after });
  scrollTo(0, 0);
}

/**
 * Buttons for the first and the next page of a list.
 * @type {(next: string | null) => Child}
 */
export const pager = (next) =>
  (next || state.get("after")) &&
  h(
    "footer",
    {},
    state.get("after") && button("Newest", () => turnTo(null)),
    next && button("Older", () => turnTo(next)),
  );

/**
 * The ticks, which outlast a change of page or filter, and the button that goes with them.
 * @type {(profiles: Profile[]) => {box: (profile: Profile) => HTMLElement, status: HTMLElement}}
 */
function picker(profiles) {
  const status = h("span", { class: "push" });
  const picks = () => state.get("pick").split(",").map(Number).filter(Boolean);
  const place = (/** @type {number} */ wanted) => profiles.findIndex(({ id }) => id === wanted);

  function show() {
    const [before, after] = picks().sort((a, b) => (place(a) < 0 || place(b) < 0 ? a - b : place(b) - place(a)));
    if (after)
      fill(status, linkButton(address("/compare", { before, after }), `Compare #${before} with #${after}`, "primary"));
    else fill(status, dim(before ? `Tick another to compare it with #${before}` : "Tick two to compare them"));
  }

  /** @type {(id: number, isOn: boolean) => void} */
  function pick(id, isOn) {
    const next = [...picks().filter((other) => other !== id), ...(isOn ? [id] : [])].slice(-2);
    state.note({ pick: next.join(",") });
    for (const box of document.querySelectorAll("input"))
      if (box.name === "pick") box.checked = next.includes(Number(box.value));
    show();
  }

  show();
  return {
    status,
    box: ({ id }) =>
      h("input", {
        type: "checkbox",
        name: "pick",
        value: id,
        checked: picks().includes(id),
        "aria-label": `Compare profile ${id}`,
        onchange: (event) => pick(id, event.target.checked),
      }),
  };
}

/** @type {(title: string, query: Query, tools?: Child[]) => Promise<HTMLElement>} */
export async function historyCard(title, query, tools = []) {
  const marked = Boolean(state.get("marked"));
  /** @type {{profiles: Profile[], next: string | null}} */
  const { profiles, next } = await get("profiles", { ...query, marked, after: state.get("after"), limit: 50 });
  const { box, status } = picker(profiles);
  const table = list("profiles", profiles, [
    {
      title: "Profile",
      value: (p) => p.id,
      draw: (p) => h("span", { class: "pick" }, box(p), link(`#/profiles/${p.id}`, `#${p.id}`)),
    },
    { title: "Time (UTC)", value: (p) => p.time, draw: (p) => link(`#/profiles/${p.id}`, utc(p.time)) },
    {
      title: "Service",
      value: (p) => (query.service ? null : p.service),
      draw: (p) => (p.service ? link(serviceAddress(p.service), p.service) : dim("–")),
    },
    { title: "Version", value: (p) => p.version, draw: (p) => clipped(p.version ?? "–") },
    { title: "From", value: (p) => p.agent ?? p.name, draw: (p) => clipped(p.agent ?? p.name) },
    { title: "Length", unit: "ms", value: (p) => p.duration_ms },
    ...figureColumns((/** @type {Profile} */ profile) => profile),
    { title: "Result", value: (p) => p.verdict, draw: result },
  ]);
  const onlyMarked = toggle("Only marked", "Those with a regression or a new finding", marked, (isOn) =>
    state.go({ marked: isOn, after: null }),
  );
  return card(
    title,
    [...tools, onlyMarked, profiles.length > 0 && status],
    profiles.length ? table : empty("No profile matches."),
    pager(next),
  );
}

/** @type {() => Promise<Page>} */
export async function profilesPage() {
  /** @type {{services: {name: string}[]}} */
  const { services } = await get("services");
  const others = ["version", "schedule", "agent", "to"]
    .filter(state.get)
    .map((key) =>
      toggle(printable(`${key}: ${state.get(key)} ×`), "Remove this filter", true, () => setFilter(key)("")),
    );
  const names = services.map(({ name }) => name);
  const tools = [nameChooser("service", "All services", names), periodChooser(), others];
  return { title: "Profiles", about: "Every recording, newest first", body: [await historyCard("", filters(), tools)] };
}
