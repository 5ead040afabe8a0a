// The frame around the hub's pages: which page an address means, the menu, the keys, and signing in.

import { fill, h, keepingFocus } from "../lib/dom.js";
import { printable } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import * as state from "../lib/state.js";
import { badge, command, dim, keyList } from "../lib/widgets.js";
import { agentsPage } from "./agents.js";
import { comparePage, mergePage, viewerPage } from "./analyses.js";
import { isAdmin, resumeSession, session, signIn, signOut } from "./api.js";
import { auditPage } from "./audit.js";
import { field, form } from "./forms.js";
import { profilesPage } from "./history.js";
import { orderPage } from "./orders.js";
import { button, problem } from "./parts.js";
import { profilePage } from "./profile.js";
import { schedulesPage } from "./schedules.js";
import { servicePage, servicesPage } from "./services.js";
import { acceptDrops, uploadPage } from "./upload.js";

/** @import { Page } from "./parts.js" */

const THEME = "clrlens theme";

const MENU = [
  { key: "s", path: "/services", title: "Services" },
  { key: "p", path: "/profiles", title: "Profiles" },
  { key: "c", path: "/compare", title: "Compare" },
  { key: "m", path: "/merge", title: "Merge" },
  { key: "u", path: "/upload", title: "Upload", isForAdmins: true },
  { key: "a", path: "/agents", title: "Agents", group: "Fleet" },
  { key: "h", path: "/schedules", title: "Schedules" },
  { key: "l", path: "/audit", title: "Audit log", isForAdmins: true },
];

/** @type {[RegExp, (subject: string) => Promise<Page>][]} */
const ROUTES = [
  [/^\/services$/, servicesPage],
  [/^\/services\/(.+)$/, servicePage],
  [/^\/profiles$/, profilesPage],
  [/^\/profiles\/(\d+)$/, profilePage],
  [/^\/profiles\/(\d+)\/viewer$/, viewerPage],
  [/^\/compare$/, comparePage],
  [/^\/merge$/, mergePage],
  [/^\/upload$/, uploadPage],
  [/^\/agents$/, agentsPage],
  [/^\/agents\/orders\/(\d+)$/, orderPage],
  [/^\/schedules$/, schedulesPage],
  [/^\/audit$/, auditPage],
];

const [nav, main] = [h("nav", { "aria-label": "Pages" }), h("main", { tabindex: -1 })];
const menu = () => MENU.filter(({ isForAdmins }) => !isForAdmins || isAdmin());
let [draws, shownPath] = [0, ""];

/** @type {(path: string) => Promise<Page>} */
async function load(path) {
  const entry = MENU.find((entry) => entry.path === path);
  if (entry && !menu().includes(entry))
    return { title: entry.title, body: [problem("this page needs an administrator's token")] };
  for (const [pattern, page] of ROUTES) {
    const match = pattern.exec(path);
    if (match) return page(decodeURIComponent(match[1] ?? ""));
  }
  return { title: "Not found", body: [problem("the hub has no page at this address")] };
}

async function draw() {
  if (!session) return;
  const [path, turn] = [state.path().length > 1 ? state.path() : "/services", ++draws];
  main.ariaBusy = "true";
  /** @type {Page} */
  const page = await load(path).catch((error) => ({
    title: error.status === 404 ? "Not found" : "This page cannot be shown",
    tools: [error.mayPass && button("Try again", draw)],
    body: [problem(error)],
  }));
  if (turn !== draws || !session) return;
  const entries = menu().map(({ path: to, title, group }) => [
    group && h("h2", {}, group),
    h("a", { href: `#${to}`, "aria-current": path.startsWith(to) && "page", "data-focus": to }, title),
  ]);
  const tools = h("div", { class: "buttons push" }, ...(page.tools ?? []));
  const heading = h("div", { class: "heading" }, h("h1", {}, printable(page.title)), dim(page.about), tools);
  keepingFocus(() => {
    fill(nav, entries);
    fill(main, heading, ...page.body);
  });
  main.ariaBusy = null;
  main.dataset.path = path;
  document.title = `${printable(page.title)} · clrlens hub`;
  if (path !== shownPath) scrollTo(0, 0);
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
  shownPath = path;
}

// It belongs to the person, and not to the address that they pass on.
function toggleTheme() {
  const theme = localStorage.getItem(THEME) ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  localStorage.setItem(THEME, (document.documentElement.dataset.theme = theme === "dark" ? "light" : "dark"));
}

function showKeys() {
  const dialog = keyList([
    ...menu().map(({ key, title }) => [key, title]),
    ["/", "Filter"],
    ["← →", "In a chart: go from profile to profile. Enter opens it"],
    ["t", "Light or dark"],
    ["?", "This list"],
  ]);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

/** @type {(event: KeyboardEvent) => void} */
function onKey(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select");
  if (!session || isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog"))
    return;
  /** @type {Record<string, (() => unknown) | undefined>} */
  const keys = {
    ...Object.fromEntries(menu().map(({ key, path }) => [key, () => location.assign(`#${path}`)])),
    "/": () => /** @type {HTMLElement | null} */ (main.querySelector("input[type=search], select"))?.focus(),
    t: toggleTheme,
    "?": showKeys,
  };
  if (keys[event.key]) event.preventDefault();
  keys[event.key]?.();
}

const brand = () => h("a", { class: "brand", href: "#/services" }, icon("lens"), "clrlens hub");

/** @type {(reason?: string) => void} */
function showSignIn(reason) {
  const account = h("input", { autocomplete: "username", value: "clrlens hub", hidden: true }); // for password managers
  const token = field("Token", "token", { type: "password", required: true, autocomplete: "current-password" });
  const card = h(
    "section",
    { class: "card" },
    brand(),
    h("h1", {}, "Sign in"),
    reason && problem(reason),
    form("stacked", [account, token], [h("button", { class: "primary" }, "Sign in")], (values) => signIn(values.token)),
    dim("To make a token, run this on the hub's machine, with the hub's --data if it has one:"),
    command("clrlens hub token new --role admin"),
  );
  fill(document.body, h("main", { class: "sign-in" }, card));
  document.title = "Sign in · clrlens hub";
  token.querySelector("input")?.focus();
}

/** @type {(who: {name: string, role: string}) => void} */
function showFrame({ name, role }) {
  /** @type {(label: string, key: string, sign: "keys" | "theme", onclick: () => void) => HTMLElement} */
  const tool = (label, key, sign, onclick) =>
    h("button", { class: "quiet", "aria-label": label, title: `${label} (${key})`, onclick }, icon(sign));
  const bar = h(
    "header",
    { class: "bar" },
    brand(),
    h("span", { class: "push who" }, printable(name)),
    badge(role === "admin" ? "administrator" : role),
    tool("Keys", "?", "keys", showKeys),
    tool("Light or dark", "t", "theme", toggleTheme),
    button("Sign out", () => signOut().catch((error) => main.prepend(problem(error))), "quiet"),
  );
  fill(nav);
  fill(main);
  delete main.dataset.path;
  fill(document.body, bar, h("div", { class: "columns" }, nav, main));
  draw();
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
addEventListener("session", (event) =>
  session ? showFrame(session) : showSignIn(/** @type {CustomEvent} */ (event).detail),
);
addEventListener("keydown", onKey);
state.onChange(draw);
acceptDrops();
resumeSession();
