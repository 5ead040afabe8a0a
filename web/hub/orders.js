// "Profile now": asking an agent for one recording, and waiting for it.

import { fill, h } from "../lib/dom.js";
import { capitalised, printable } from "../lib/format.js";
import { call, get, isAdmin } from "./api.js";
import { ask, choice, field, labelled, options, showDialog } from "./forms.js";
import { actions, ago, blank, button, link, linkButton, list, pill, problem, profileLink, span } from "./parts.js";

/** @import { Agent } from "./agents.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Page } from "./parts.js" */

/**
 * @typedef {object} Order
 * @property {number} id
 * @property {string} agent
 * @property {string | null} schedule
 * @property {string} target
 * @property {number} duration_seconds
 * @property {string} profile
 * @property {string} created
 * @property {"waiting" | "recording" | "done" | "failed"} state
 * @property {number | null} result
 * @property {string | null} error
 */

const POLL_MS = 1000;
const TONES = { waiting: "", recording: "wary", done: "good", failed: "bad" };
const PROFILES = [
  ["cpu-sampling", "CPU (the cheapest)"],
  ["cpu-sampling,gc-verbose", "CPU and allocations"],
  ["cpu-sampling,wall,waits", "CPU and waiting"],
  ["cpu-sampling,requests", "CPU and requests"],
];

/**
 * What an order and a schedule both ask for.
 * @type {() => HTMLElement[]}
 */
export const recordingFields = () => [
  field("For how many seconds", "seconds", { type: "number", value: 30, min: 1, max: 3600, required: true }),
  choice("Record", "profile", PROFILES),
];

/** @type {(order: Order) => string} */
const targetOf = ({ target }) => target.replace(/^(?=\d+$)/, "pid ");

/** @typedef {{agent?: string, service?: string}} Scope */

/** @type {(scope: Scope) => Promise<void>} */
async function askForOrder({ agent, service }) {
  /** @type {Agent[]} */
  const agents = (await get("agents")).agents;
  const targets = agents
    .filter(({ name, state }) => state === "online" && name === (agent ?? name))
    .flatMap(({ name, processes }) => processes.map((process) => ({ agent: name, ...process })))
    .filter(({ app, labels }) => !service || (labels?.service ?? app) === service);
  if (!targets.length)
    throw new Error(
      `no connected agent sees ${service ? `a process of ${service}` : "a .NET process"}; start \`clrlens agent run\` beside it`,
    );
  const choices = targets.map(({ agent, app, pid }, i) => [String(i), `${app} (pid ${pid}) on ${agent}`]);
  const fields = [labelled("Process", h("select", { name: "target" }, options(choices))), recordingFields()];
  ask("Profile now", fields, "Record", async ({ target, seconds, profile }) => {
    const { agent, pid } = targets[Number(target)];
    const order = await call("POST", "orders", {
      agent,
      target: String(pid),
      duration_seconds: Number(seconds),
      profile,
    });
    location.assign(`#/agents/orders/${order.id}`);
  });
}

/** @type {(scope: Scope, kind?: string) => Child} */
export function profileNowButton(scope, kind = "primary") {
  const explain = (/** @type {unknown} */ error) =>
    showDialog("Profile now", (close) => [problem(error), actions(button("Close", close))]);
  return isAdmin() && button("Profile now", () => askForOrder(scope).catch(explain), kind);
}

/** @type {(orders: Order[]) => HTMLElement} */
export const ordersCard = (orders) =>
  list(
    "orders",
    orders,
    [
      { title: "Asked", value: (o) => o.created, draw: (o) => ago(o.created) },
      { title: "Agent", value: (o) => o.agent },
      { title: "Target", value: targetOf },
      { title: "Schedule", value: (o) => o.schedule },
      { title: "Length", unit: "number", value: (o) => o.duration_seconds, draw: (o) => span(o.duration_seconds) },
      { title: "State", value: (o) => o.state, draw: (o) => pill(capitalised(o.state), TONES[o.state]) },
      {
        title: "Result",
        value: (o) => o.error ?? "",
        draw: ({ id, result, error, state }) =>
          error
            ? h("span", { class: "grew" }, printable(error))
            : result
              ? profileLink(result)
              : state !== "done" && link(`#/agents/orders/${id}`, "Wait for it"),
      },
    ],
    "Recordings on request",
  );

/** @type {(order: Order) => HTMLElement} */
function standing({ state, agent, error, duration_seconds }) {
  if (state === "failed")
    return blank("There is no recording", problem(error), linkButton("#/agents", "Back to the agents"));
  if (state === "done") return blank("It was recorded, and has since been deleted");
  const title =
    state === "waiting" ? `Waiting for ${printable(agent)} to check in` : `Recording for ${span(duration_seconds)}`;
  return blank(
    title,
    h("progress"),
    h("p", {}, "Its findings open here. If you leave, it goes on, and is listed in Profiles."),
  );
}

/** @type {(id: string) => Promise<Page>} */
export async function orderPage(id) {
  /** @type {Order} */
  let order = await get(`orders/${id}`);
  const root = h("div", { "aria-live": "polite" }, standing(order));

  async function follow() {
    if (!root.isConnected) return;
    try {
      const { state } = order;
      order = await get(`orders/${id}`);
      if (order.state !== state || root.querySelector(":scope > .problem")) fill(root, standing(order));
    } catch (error) {
      fill(root, problem(error));
    }
    if (order.result && root.isConnected) location.replace(`#/profiles/${order.result}`);
    else if (order.state === "waiting" || order.state === "recording") setTimeout(follow, POLL_MS);
  }

  setTimeout(follow);
  return { title: "Profile now", about: printable(`${targetOf(order)} on ${order.agent}`), body: [root] };
}
