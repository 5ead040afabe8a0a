// The doctor's findings, worst first, each with a link to its evidence; and what else it checked.

import { fieldOf, recordsOf, tableOf } from "../lib/bundle.js";
import { h } from "../lib/dom.js";
import { capitalised, counted, printable } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import * as state from "../lib/state.js";
import { command, dim, prose } from "../lib/widgets.js";

/** @import { Report } from "../lib/bundle.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Place } from "./places.js" */

/**
 * Where a finding's evidence is, if its command names no view that the page has.
 * @type {Record<string, string[]>}
 */
const VIEWS = {
  "cpu-hotspot": ["cpu"],
  "allocation-pressure": ["alloc", "gc"],
  boxing: ["alloc"],
  "loh-churn": ["alloc", "gc"],
  "induced-gc": ["gc"],
  "long-gc-pauses": ["gc"],
  "heap-growth": ["leaks", "gc"],
  "native-memory-growth": ["memory"],
  "threadpool-starvation": ["waits", "wall", "threads", "threadpool"],
  "lock-contention": ["contention", "wall"],
  deadlock: ["locks", "threads", "contention", "wall"],
  "exception-storm": ["exceptions"],
  "jit-warmup": ["jit", "cpu"],
  "async-overhead": ["cpu", "alloc"],
  waiting: ["waits", "wall", "requests"],
  "slow-queries": ["database"],
  "repeated-queries": ["database"],
  "cpu-throttled": ["counters", "cpu"],
  "memory-limit": ["memory", "gc"],
  "costly-pattern": ["cpu"],
  "debug-build": ["cpu", "info"],
  "recording-quality": ["info"],
};

/** @type {(finding: Record<string, string>, places: Place[]) => {href: string, title: string} | undefined} */
function evidenceOf({ id, command: line = "", culprit = "" }, places) {
  const words = line.split(/\bclrlens report /)[1]?.split(" ") ?? [];
  const views = [...words.slice(1), ...(VIEWS[id] ?? []), "counters"];
  const place = views.map((view) => places.findLast(({ panel }) => panel?.view === view)).find(Boolean);
  if (!place?.panel) return undefined;
  const isFrame = place.panel.profile?.frames.some(([name]) => name === culprit) ?? false;
  const href = state.link({ panel: place.id, q: isFrame && culprit, fold: isFrame, mark: culprit }, ["theme"]);
  return { href, title: place.title };
}

/** @type {(finding: Record<string, string>, places: Place[]) => HTMLElement | undefined} */
function evidenceLink(finding, places) {
  const { href, title } = evidenceOf(finding, places) ?? {};
  return href ? h("a", { class: "button primary", href }, `See it in ${title}`, icon("arrow")) : undefined;
}

/**
 * A link from outside cannot know the panels. It says `evidence=N` for that of finding N, which this resolves.
 * @type {(doctor: Report | undefined, places: Place[]) => void}
 */
export function resolveEvidence(doctor, places) {
  const index = state.get("evidence");
  const finding = index && recordsOf(tableOf(doctor, "findings"))[Number(index)];
  if (finding) history.replaceState(null, "", evidenceOf(finding, places)?.href ?? state.link({ finding: index }, []));
}

/** @type {(finding: Record<string, string>, index: number, all: Record<string, string>[], link: Child, mark?: Child) => HTMLElement} */
export function findingCard(finding, index, all, link, mark) {
  const { id, severity, title, culprit, evidence, callers, advice } = finding;
  const causes = all.filter((other) => other.id === finding.caused_by);
  const parts = Object.entries({
    Evidence: evidence,
    "What to do": advice,
    "Called from": callers,
    "Follows from": (causes.find((other) => culprit && other.culprit === culprit) ?? causes[0])?.title,
  }).map(([name, text]) => text && h("div", {}, h("dt", {}, name), h("dd", {}, prose(text))));
  const onclick = () => state.note({ finding: details.open ? "none" : index });
  /** @type {HTMLDetailsElement} */
  const details = h(
    "details",
    {
      class: `finding ${severity}`,
      "data-id": id,
      name: "finding",
      open: String(index) === (state.get("finding") || "0"),
    },
    h(
      "summary",
      { onclick },
      h("span", { class: "severity" }, severity === "info" ? "note" : severity),
      h("strong", {}, prose(title), mark),
      culprit && h("code", {}, printable(culprit)),
    ),
    h("dl", {}, parts),
    h("div", { class: "actions" }, link, finding.command && command(finding.command)),
  );
  return details;
}

/** @type {(doctor: Report) => boolean} */
const hasPassed = (doctor) => recordsOf(tableOf(doctor, "checks")).some(({ result }) => result === "passed");

/** @type {(doctor: Report) => HTMLElement | false} */
function checkList(doctor) {
  const checks = recordsOf(tableOf(doctor, "checks"));
  const count = (/** @type {string} */ wanted) =>
    `${checks.filter(({ result }) => result === wanted).length} ${wanted}`;
  const items = checks.map(({ id, result, detail }) => {
    const sign = icon(result === "passed" ? "check" : result === "found" ? "warning" : "dash");
    return h(
      "li",
      { "data-result": result },
      sign,
      h("b", {}, id),
      dim(prose(detail ? `${result}: ${detail}` : result)),
    );
  });
  const summary = h(
    "summary",
    {},
    `${counted(checks.length, "check")}: ${["found", "passed", "not checked"].map(count).join(", ")}`,
  );
  return (
    checks.length > 0 &&
    h(
      "details",
      { class: "checks", open: hasPassed(doctor) && !tableOf(doctor, "findings")?.rows.length },
      summary,
      h("ul", {}, items),
    )
  );
}

/** @type {(doctor: Report | undefined) => number} */
export const problemCount = (doctor) =>
  recordsOf(tableOf(doctor, "findings")).filter(({ severity }) => severity !== "info").length;

/** @type {(doctor: Report, places: Place[]) => HTMLElement} */
export function findings(doctor, places) {
  const cards = recordsOf(tableOf(doctor, "findings")).map((finding, index, all) =>
    findingCard(finding, index, all, evidenceLink(finding, places)),
  );
  const verdict = h(
    "p",
    { class: hasPassed(doctor) ? "verdict healthy" : "verdict" },
    icon(hasPassed(doctor) ? "check" : "dash"),
    capitalised(printable(String(fieldOf(doctor, "verdict") ?? ""))),
  );
  return h("section", { class: "card" }, !problemCount(doctor) && verdict, cards, checkList(doctor));
}
