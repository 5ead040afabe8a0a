// The agents, what they see, and how their last recording went.

import { h } from "../lib/dom.js";
import { capitalised, counted, printable, shellWord } from "../lib/format.js";
import { command, dim } from "../lib/widgets.js";
import { call, get, isAdmin } from "./api.js";
import { ask, choice, field, redraw, removal, showDialog } from "./forms.js";
import { ordersCard, profileNowButton } from "./orders.js";
import { actions, address, ago, blank, button, link, list, pill, profileLink } from "./parts.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Page } from "./parts.js" */

/**
 * @typedef {object} Agent
 * @property {string} name
 * @property {"agent" | "enrolment"} role
 * @property {"new" | "online" | "offline" | "revoked"} state
 * @property {string | null} last_seen
 * @property {string | null} version
 * @property {{pid: number, app: string, labels: Record<string, string> | null}[]} processes
 * @property {number | null} last_profile
 * @property {string | null} last_error
 */

const TONES = { new: "", online: "good", offline: "bad", revoked: "" };
const KINDS = [
  ["", "One agent"],
  ["yes", "Many agents, which enrol under their own names"],
];

/** @type {(token: string) => void} */
function showToken(token) {
  const hub = new URL(".", location.href).href.replace(/\/$/, "");
  showDialog("The token is shown only this once", (close) => [
    h("p", {}, "Run this beside your services:"),
    command(`CLRLENS_TOKEN=${shellWord(token)} clrlens agent run --hub ${shellWord(hub)}`),
    actions(button("Done", close)),
  ]);
}

const askForAgent = () =>
  ask(
    "New agent",
    [field("Name", "name", { required: true }), choice("The token is for", "enrol", KINDS)],
    "Make its token",
    async ({ name, enrol }) => {
      showToken((await call("POST", "agents", { name, enrol: Boolean(enrol) })).token);
      redraw();
    },
  );

/** @type {(agent: Agent) => string} */
const apps = ({ processes }) => [...new Set(processes.map(({ app }) => app))].join(", ");

/** @type {(agent: Agent) => Child} */
function agentActions({ name, role, state }) {
  const consequence =
    role === "enrolment"
      ? "This token, and every agent that enrolled with it, stops working. Their profiles stay."
      : "Its token stops working. Its profiles stay.";
  return actions(
    state === "online" && profileNowButton({ agent: name }, ""),
    state !== "revoked" && removal("Revoke", name, consequence, `agents/${encodeURIComponent(name)}`),
  );
}

/** @type {(agents: Agent[]) => HTMLElement} */
const agentsCard = (agents) =>
  list(
    "agents",
    agents,
    [
      {
        title: "Agent",
        value: (a) => a.name,
        draw: (a) => h("b", {}, link(address("/profiles", { agent: a.name }), a.name)),
      },
      {
        title: "State",
        value: (a) => a.state,
        draw: ({ role, state }) =>
          role === "enrolment" && state !== "revoked" ? pill("Enrols others") : pill(capitalised(state), TONES[state]),
      },
      { title: "Last seen", value: (a) => a.last_seen, draw: (a) => ago(a.last_seen) },
      { title: "Release", value: (a) => a.version },
      { title: "Sees", value: (a) => apps(a) || null },
      {
        title: "Last result",
        value: (a) => a.last_error ?? "",
        draw: ({ last_error, last_profile }) =>
          last_error
            ? h("span", { class: "grew" }, printable(last_error))
            : last_profile
              ? profileLink(last_profile)
              : dim("–"),
      },
      { title: "", value: () => (isAdmin() ? "" : null), draw: agentActions },
    ],
    counted(agents.length, "agent"),
  );

/** @type {() => Promise<Page>} */
export async function agentsPage() {
  const [{ agents }, { orders }] = await Promise.all([get("agents"), get("orders")]);
  const none = blank(
    "There is no agent yet",
    h("p", {}, "An agent runs beside your services, and only connects out, to this hub."),
  );
  return {
    title: "Agents",
    about: "They record on a schedule, or when you ask",
    tools: [
      button("Refresh", redraw),
      isAdmin() && button("New agent", askForAgent),
      agents.length > 0 && profileNowButton({}),
    ],
    body: [agents.length ? agentsCard(agents) : none, orders.length > 0 && ordersCard(orders)],
  };
}
