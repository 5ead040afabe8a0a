// The pages that frame the viewer: of one profile, of a comparison and of a merge. The hub makes each on request.

import { fill, h } from "../lib/dom.js";
import * as state from "../lib/state.js";
import { empty } from "../lib/widgets.js";
import { apiUrl, get, withQuery } from "./api.js";
import { choice, field, form, options } from "./forms.js";
import { filters } from "./history.js";
import { blank, button, link, linkButton, problem, utc } from "./parts.js";
import { whereAndWhen } from "./profile.js";

/** @import { Profile } from "./api.js" */
/** @import { Page } from "./parts.js" */

const VIEWS = [
  ["", "What both have"],
  ["cpu", "CPU"],
  ["wall", "Wall time"],
  ["alloc", "Allocations"],
  ["gc", "GC"],
  ["contention", "Contention"],
  ["exceptions", "Exceptions"],
  ["requests", "Requests"],
];
const DENOMINATORS = [
  ["", "Second, if known"],
  ["run", "Run"],
  ["request", "Request"],
];

/** @type {(text: string) => string} */
function detailOf(text) {
  try {
    return JSON.parse(text).detail;
  } catch {
    return "the hub could not make this page";
  }
}

/**
 * The viewer comes sandboxed, so a document that can be read from here is a refusal. Its state is ours, as `at`.
 * @type {(title: string, url: string) => HTMLElement}
 */
function framed(title, url) {
  const root = h("section", { class: "card framed", "data-state": "waiting" });
  const waiting = empty("The hub is reading the recordings…");
  const frame = h("iframe", { title, src: `${url}#${state.get("at")}`, allow: "clipboard-write *" });
  frame.onload = () => {
    const refusal = frame.contentDocument;
    waiting.remove();
    root.dataset.state = refusal ? "refused" : "shown";
    if (refusal) fill(root, problem(detailOf(refusal.querySelector("pre")?.textContent ?? "")));
  };
  window.onmessage = ({ source, data }) => {
    if (source && source === frame.contentWindow && typeof data === "string") state.note({ at: data });
  };
  root.append(waiting, frame);
  return root;
}

/** @type {(url: string, name: string) => HTMLElement[]} */
const pageTools = (url, name) => [
  h("a", { class: "button", href: url, target: "_blank" }, "Open in a new tab"),
  h(
    "a",
    { class: "button", href: url, download: `${name}.html`, title: "One file, which works offline" },
    "Save the page",
  ),
];

/** @type {(id: string) => Promise<Page>} */
export async function viewerPage(id) {
  const { profile } = await get(`profiles/${id}`);
  const url = apiUrl(`profiles/${id}/report`, { format: "html" });
  return {
    title: `Profile #${id}`,
    about: whereAndWhen(profile),
    tools: [linkButton(`#/profiles/${id}`, "Back to its summary"), pageTools(url, `profile-${id}`)],
    body: [framed("The viewer", url)],
  };
}

/** @type {(profile: Profile) => string[]} */
const described = ({ id, service, name, version, time }) => [
  String(id),
  [`#${id}`, service ?? name, version, utc(time)].filter(Boolean).join(" · "),
];

/** @type {() => Promise<Page>} */
export async function comparePage() {
  const [before, after, view, per] = ["before", "after", "view", "per"].map(state.get);
  /** @type {Profile[]} */
  const recent = (await get("profiles")).profiles;
  const older = [before, after].filter((id) => /^\d+$/.test(id) && !recent.some((p) => p.id === Number(id)));
  const known = [...recent, ...(await Promise.all(older.map(async (id) => (await get(`profiles/${id}`)).profile)))];
  const choices = [["", "Choose a profile"], ...known.map(described)];
  const chooser = form(
    "card inline",
    [
      choice("Before", "before", choices, before),
      choice("After", "after", choices, after),
      choice("View", "view", VIEWS, view),
      choice("Per", "per", DENOMINATORS, per),
    ],
    [
      h("button", { class: "primary" }, "Compare"),
      before && after && button("Swap", () => state.go({ before: after, after: before })),
    ],
    (values) => {
      if (!values.before || !values.after) throw new Error("choose two profiles");
      state.go(values, []);
    },
  );
  const url = before && after && apiUrl("compare", { before, after, view, per, format: "html" });
  const hint = h(
    "p",
    {},
    "These lists have the latest 100. To compare older ones, tick them in ",
    link("#/profiles", "Profiles"),
    ".",
  );
  return {
    title: "Compare",
    about: url ? [link(`#/profiles/${before}`, `#${before}`), " → ", link(`#/profiles/${after}`, `#${after}`)] : "",
    tools: [url && pageTools(url, `compare-${before}-${after}`)],
    body: [chooser, url ? framed("The comparison", url) : blank("Choose any two profiles", hint)],
  };
}

/** @type {() => Promise<Page>} */
export async function mergePage() {
  const query = filters();
  /** @type {[{services: {name: string}[]}, {versions: {version: string}[]} | ""]} */
  const [{ services }, series] = await Promise.all([
    get("services"),
    query.service && get("series", { service: query.service }),
  ]);
  const names = [["", "Choose a service"], ...services.map(({ name }) => [name])];
  const versions = (series ? series.versions : []).map(({ version }) => [version]);
  const chooser = form(
    "card inline",
    [
      choice("Service", "service", names, query.service),
      field("Version", "version", { value: query.version, placeholder: "all", list: "versions" }),
      h("datalist", { id: "versions" }, options(versions)),
      field("From (UTC)", "from", { value: query.from, placeholder: "7d, or 2026-03-01" }),
      field("To (UTC)", "to", { value: query.to, placeholder: "now" }),
    ],
    [h("button", { class: "primary" }, "Merge")],
    (values) => {
      if (!values.service) throw new Error("choose a service");
      state.go(values, []);
    },
  );
  const url = query.service && apiUrl("merge", { ...query, format: "html" });
  const hint = h("p", {}, "The traces of a version or a period become one profile, in which rare costs show too.");
  return {
    title: "Merge",
    about: "Many traces as one. Of more than 50, it takes 50 spread evenly",
    tools: url ? [linkButton(withQuery("#/profiles", query), "List them"), pageTools(url, "merge")] : [],
    body: [chooser, url ? framed("The merged traces", url) : blank("Choose a service", hint)],
  };
}
