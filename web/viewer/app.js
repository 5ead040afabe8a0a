// The page around the panels: its heading, its menu and its keys.

import { BUNDLE_VERSION, fieldOf } from "../lib/bundle.js";
import { fill, h, keepingFocus } from "../lib/dom.js";
import { format, printable } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import * as state from "../lib/state.js";
import { applyTheme, themeButton, toggleTheme } from "../lib/theme.js";
import { badge, dim, empty, keyList, warnings } from "../lib/widgets.js";
import { findings, problemCount, resolveEvidence } from "./findings.js";
import { panelParts } from "./panel.js";
import { placesOf } from "./places.js";
import { chosenRange } from "./range.js";
import { stacksCard } from "./stacks.js";
import { timeline } from "./timeline.js";

/** @import { Bundle, Report } from "../lib/bundle.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Place } from "./places.js" */

// The state that outlasts a change of panel.
const SHARED = ["from", "to", "theme", "fold", "colour"];

const KEYS = [
  ["[ ]", "Previous and next panel"],
  ["/", "Search or filter; /like this/ is a regular expression"],
  ["f", "Go to the flame graph: the arrows move, Enter and Backspace zoom, and c shows callers"],
  ["r", "Go to the timeline: the arrows move the range, and with Shift its end"],
  ["Esc", "Undo the zoom, and then the range"],
  ["t", "Light or dark"],
  ["?", "This list"],
];

/** @type {(bundle: Bundle) => Child} */
function facts({ panels, clock, is_redacted }) {
  const info = panels.find(({ view }) => view === "info") ?? panels.find((panel) => fieldOf(panel, "pid"));
  const [runtime, pid] = [fieldOf(info, "runtime"), fieldOf(info, "pid")];
  const time = fieldOf(info, "start_utc") ?? fieldOf(info, "time_utc");
  const texts = [
    runtime && String(runtime).replace(/^(?=\d)/, ".NET "),
    pid && `pid ${pid}`,
    time && `${String(time).slice(0, 19).replace("T", " ")} UTC`,
    clock && format(clock.end_ms - clock.origin_ms, "ms"),
  ];
  return [
    ...texts.filter(Boolean).map((text) => h("span", { class: "fact" }, printable(String(text)))),
    is_redacted && badge("Redacted"),
  ];
}

/** @type {(bundle: Bundle, places: Place[], current: Place) => HTMLElement[]} */
const menu = (bundle, places, current) =>
  places.flatMap((place, i) => {
    const problems = place.panel ? 0 : problemCount(bundle.doctor);
    const attributes = {
      href: state.link({ panel: place.id }, SHARED),
      "aria-current": place === current && "page",
      "data-focus": `menu ${place.id}`,
    };
    const entry = h("a", attributes, place.title, problems > 0 && h("span", { class: "count" }, problems));
    return place.group && place.group !== places[i - 1]?.group ? [h("h2", {}, place.group), entry] : [entry];
  });

/** @type {(bundle: Bundle, doctor: Report, places: Place[]) => Child[]} */
function overview(bundle, doctor, places) {
  const { clock } = bundle;
  const { panel, title } = places.find((place) => place.panel?.profile?.series.length) ?? {};
  return [
    findings(doctor, places),
    clock && timeline(bundle, clock, ""),
    panel?.profile && stacksCard(panel, panel.profile, panel.file ? null : chosenRange(clock), title),
    warnings(doctor.warnings),
  ];
}

/**
 * What is wrong with the recording itself holds for each of its panels.
 * @type {(bundle: Bundle, place: Place, places: Place[]) => Child[]}
 */
function contents(bundle, { title, about, panel }, places) {
  const info = bundle.panels.find(({ view }) => view === "info");
  const heading = h("div", { class: "heading" }, h("h1", {}, title), about && dim(about));
  if (!panel) return [heading, ...(bundle.doctor ? overview(bundle, bundle.doctor, places) : [])];
  return [heading, info && panel !== info && !panel.file && warnings(info.warnings), ...panelParts(bundle, panel)];
}

/** @type {(main: HTMLElement, help: HTMLDialogElement, turn: (step: number) => void) => void} */
function listenToKeys(main, help, turn) {
  /** @type {(selector: string) => void} */
  const focus = (selector) => /** @type {HTMLElement | null} */ (main.querySelector(selector))?.focus();
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    "[": () => turn(-1),
    "]": () => turn(1),
    "/": () => focus("input[type=search]"),
    f: () => focus(".flame"),
    r: () => focus(".plot"),
    t: toggleTheme,
    "?": () => help.showModal(),
    Escape: () => state.go(state.get("zoom") ? { zoom: null } : { from: null, to: null }),
  };
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const isChord = event.metaKey || event.ctrlKey !== event.altKey; // both together are AltGr, which types [ and ]
    if (isTyping && (key === "Enter" || (key === "Escape" && !target.value))) target.blur();
    if (!actions[key] || isTyping || isChord || help.open) return;
    event.preventDefault();
    actions[key]();
  });
}

/**
 * Fills `root` with the page, and keeps it in step with the address.
 * @type {(bundle: Bundle, root: HTMLElement) => void}
 */
export function showBundle(bundle, root) {
  if (bundle.bundle > BUNDLE_VERSION) {
    fill(root, empty(`This was made by ${bundle.tool}, and needs the viewer of that release.`));
    return;
  }
  const places = placesOf(bundle);
  const [nav, main, help] = [h("nav", { "aria-label": "Panels", hidden: places.length < 2 }), h("main"), keyList(KEYS)];
  let shown = places[0];
  resolveEvidence(bundle.doctor, places);

  function draw() {
    const place = places.find(({ id }) => id === state.get("panel")) ?? places[0];
    applyTheme();
    keepingFocus(() => {
      fill(nav, menu(bundle, places, place));
      fill(main, ...contents(bundle, place, places));
    });
    document.title = `${printable(bundle.title)} · ${place.title} · clrlens`;
    if (place !== shown) scrollTo(0, 0);
    shown = place;
  }

  listenToKeys(main, help, (step) =>
    state.go({ panel: places[(places.indexOf(shown) + step + places.length) % places.length].id }, SHARED),
  );
  state.onChange(draw);

  const helpButton = h(
    "button",
    { class: "quiet push", "aria-label": "Keys", title: "Keys (?)", onclick: () => help.showModal() },
    icon("keys"),
  );
  const brand = h("span", { class: "brand", title: bundle.tool }, icon("lens"), "clrlens");
  const bar = h(
    "header",
    { class: "bar" },
    !state.isFramed && brand,
    h("strong", {}, printable(bundle.title)),
    facts(bundle),
    helpButton,
    !state.isFramed && themeButton(),
  );
  fill(root, bar, h("div", { class: "columns" }, nav, main), help);
  draw();
}
