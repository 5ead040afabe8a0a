// The schedules, each with its last result or what stands in its way.

import { h } from "../lib/dom.js";
import { counted, printable } from "../lib/format.js";
import { dim } from "../lib/widgets.js";
import { call, get, isAdmin } from "./api.js";
import { ask, choice, field, redraw, removal } from "./forms.js";
import { recordingFields } from "./orders.js";
import { actions, address, ago, blank, button, link, list, profileLink, span, verdictPill } from "./parts.js";

/** @import { Agent } from "./agents.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Page } from "./parts.js" */

/**
 * @typedef {object} Schedule
 * @property {string} name
 * @property {string} target
 * @property {string | null} app
 * @property {string | null} agent
 * @property {number} every_seconds
 * @property {number} duration_seconds
 * @property {string} profile
 * @property {number | null} sample
 * @property {string | null} last_run
 * @property {number | null} last_profile
 * @property {string | null} last_verdict
 * @property {string | null} last_error
 */

/** @type {(agents: Agent[]) => void} */
function askForSchedule(agents) {
  const names = agents.filter(({ role, state }) => role === "agent" && state !== "revoked").map(({ name }) => [name]);
  const fields = [
    field("Name", "name", { required: true }),
    field(
      "Target",
      "target",
      { required: true },
      "Labels, such as service=orders,namespace=prod; or an app's name, or a pid",
    ),
    choice("Agent", "agent", [["", "Any that sees these labels"], ...names]),
    field("Every how many minutes", "minutes", { type: "number", value: 30, min: 1, required: true }),
    recordingFields(),
    field("How many processes each time", "sample", { type: "number", min: 1, placeholder: "all that match" }),
  ];
  ask("New schedule", fields, "Add", async ({ name, target, agent, minutes, seconds, profile, sample }) => {
    const times = { every_seconds: 60 * Number(minutes), duration_seconds: Number(seconds) };
    await call("POST", "schedules", {
      name,
      target,
      profile,
      ...times,
      agent: agent || undefined,
      sample: Number(sample) || undefined,
    });
    redraw();
  });
}

/** @type {(schedule: Schedule) => string} */
const targetOf = ({ target, app, sample }) =>
  `${target}${app && app !== target ? ` (${app})` : ""}${sample ? `, ${sample} at a time` : ""}`;

/** @type {(schedule: Schedule) => Child} */
function lastResult({ last_error, last_profile, last_verdict }) {
  if (last_error) return h("span", { class: "grew" }, printable(last_error));
  return last_profile ? h("span", { class: "result" }, profileLink(last_profile), verdictPill(last_verdict)) : dim("–");
}

/** @type {(schedule: Schedule) => Child} */
const removeButton = ({ name }) =>
  actions(
    removal(
      "Remove",
      name,
      "Its agents stop recording for it. Its profiles stay.",
      `schedules/${encodeURIComponent(name)}`,
    ),
  );

/** @type {(schedules: Schedule[]) => HTMLElement} */
const schedulesCard = (schedules) =>
  list(
    "schedules",
    schedules,
    [
      {
        title: "Schedule",
        value: (s) => s.name,
        draw: (s) => h("b", {}, link(address("/profiles", { schedule: s.name }), s.name)),
      },
      { title: "Target", value: targetOf },
      { title: "Agent", value: (s) => s.agent ?? "any" },
      { title: "When", value: (s) => `${span(s.duration_seconds)} every ${span(s.every_seconds)}` },
      { title: "Records", value: (s) => s.profile },
      { title: "Last run", value: (s) => s.last_run ?? "", draw: (s) => ago(s.last_run) },
      { title: "Last result", value: (s) => s.last_error ?? s.last_verdict ?? "", draw: lastResult },
      { title: "", value: () => (isAdmin() ? "" : null), draw: removeButton },
    ],
    counted(schedules.length, "schedule"),
  );

/** @type {() => Promise<Page>} */
export async function schedulesPage() {
  const [{ schedules }, fleet] = await Promise.all([get("schedules"), isAdmin() && get("agents")]);
  const none = blank(
    "There is no schedule yet",
    h("p", {}, "One schedule covers every process that has its labels, on any agent."),
  );
  return {
    title: "Schedules",
    about: "Each profile is compared with the last of its schedule and service",
    tools: [button("Refresh", redraw), fleet && button("New schedule", () => askForSchedule(fleet.agents), "primary")],
    body: [schedules.length ? schedulesCard(schedules) : none],
  };
}
