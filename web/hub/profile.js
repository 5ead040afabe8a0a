// One profile: what changed, what is wrong, and where it came from.

import { h } from "../lib/dom.js";
import { capitalised, format, printable } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { card, empty, warnings } from "../lib/widgets.js";
import { findingCard } from "../viewer/findings.js";
import { apiUrl, get, isAdmin } from "./api.js";
import { removal } from "./forms.js";
import {
  FIGURES,
  VERDICTS,
  address,
  labelList,
  link,
  linkButton,
  pill,
  serviceAddress,
  utc,
  verdictPill,
} from "./parts.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Profile } from "./api.js" */
/** @import { Page } from "./parts.js" */

/** @typedef {{measure: string, method: string, message: string}} Regression */

/** @type {(kind: string, entries: Child[][]) => HTMLElement} */
const terms = (kind, entries) =>
  h(
    "dl",
    { class: kind },
    entries.map(([name, value]) => Boolean(value) && h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/** @type {(profile: Profile) => HTMLElement} */
function factsCard(profile) {
  const { name, kind, bytes, duration_ms, agent, schedule, uploaded_by, labels } = profile;
  const tiles = terms("tiles", [
    ...FIGURES.map(({ key, title, spell }) => [title, profile[key] !== null && spell(Number(profile[key]))]),
    ["Length", duration_ms && format(duration_ms, "ms")],
    [capitalised(kind), format(bytes, "bytes")],
  ]);
  const facts = terms("facts", [
    ["File", printable(name)],
    ["Agent", agent && link(address("/profiles", { agent }), agent)],
    ["Schedule", schedule && link(address("/profiles", { schedule }), schedule)],
    ["Uploaded by", !agent && uploaded_by && printable(uploaded_by)],
    ["Labels", Object.keys(labels ?? {}).length > 0 && labelList(labels)],
  ]);
  return h("section", { class: "figures card" }, tiles, facts);
}

/** @type {(profile: Profile, regressions: Regression[]) => Child} */
function verdictCard({ id, previous, verdict }, regressions) {
  const comparison = (view = "") => address("/compare", { before: previous, after: id, view });
  const rows = regressions.map(({ measure, method, message }) => {
    const text = message.startsWith(method)
      ? [h("code", {}, printable(method)), message.slice(method.length)]
      : printable(message);
    const evidence =
      previous && h("a", { class: "button primary", href: comparison(measure) }, "See the change", icon("arrow"));
    return h("div", { class: "regression" }, h("span", { class: "severity" }, measure), h("p", {}, text), evidence);
  });
  const compare = previous && !rows.length && linkButton(comparison(), "Compare them", "push");
  const title = previous ? ["Since ", link(`#/profiles/${previous}`, `profile #${previous}`)] : "";
  return (
    VERDICTS[verdict] &&
    card(title, [verdictPill(verdict), h("span", { class: "dim" }, VERDICTS[verdict][2]), compare], rows)
  );
}

/** @type {(profile: Profile, findings: Record<string, any>[]) => HTMLElement} */
function findingsCard({ id }, findings) {
  const cards = findings.map(({ new: isNew, ...finding }, index) => {
    const href = address(`/profiles/${id}/viewer`, { at: `evidence=${index}` });
    const evidence = h("a", { class: "button primary", href }, "See the evidence", icon("arrow"));
    return findingCard(
      finding,
      index,
      findings,
      evidence,
      isNew && pill("New", "wary", "The last profiles did not have it"),
    );
  });
  const none = empty("There is no finding. The viewer lists which checks this recording allowed.");
  return card("Findings", [], h("div", { class: "findings" }, cards.length ? cards : none));
}

/**
 * What stands beside a profile's title.
 * @type {(profile: Profile) => Child}
 */
export const whereAndWhen = ({ service, version, time }) => [
  service && link(serviceAddress(service), service),
  printable(`${version ? ` ${version}` : ""}${service || version ? " · " : ""}${utc(time)} UTC`),
];

/** @type {(id: string) => Promise<Page>} */
export async function profilePage(id) {
  /** @type {{profile: Profile, regressions: Regression[], findings: Record<string, any>[], warnings: any[]}} */
  const details = await get(`profiles/${id}`);
  const { profile } = details;
  const consequence = "Its recording and findings are removed for good.";
  return {
    title: `Profile #${id}`,
    about: whereAndWhen(profile),
    tools: [
      linkButton(`#/profiles/${id}/viewer`, "Open the viewer", "primary"),
      linkButton(address("/compare", { after: id }), "Compare with…"),
      h("a", { class: "button", href: apiUrl(`profiles/${id}/file`), download: "" }, "Download"),
      isAdmin() &&
        removal("Delete", `profile #${id}`, consequence, `profiles/${id}`, () => location.replace("#/profiles")),
    ],
    body: [
      verdictCard(profile, details.regressions),
      findingsCard(profile, details.findings),
      factsCard(profile),
      warnings(details.warnings ?? []),
    ],
  };
}
