// The audit log.

import * as state from "../lib/state.js";
import { card } from "../lib/widgets.js";
import { get } from "./api.js";
import { pager } from "./history.js";
import { list, utc } from "./parts.js";

/** @import { Page } from "./parts.js" */

/** @type {() => Promise<Page>} */
export async function auditPage() {
  /** @type {{entries: Record<"time" | "who" | "address" | "action" | "subject", string>[], next: string | null}} */
  const { entries, next } = await get("audit", { after: state.get("after") });
  const table = list("audit", entries, [
    { title: "Time (UTC)", value: (entry) => utc(entry.time) },
    { title: "Who", value: (entry) => entry.who },
    { title: "From", value: (entry) => entry.address },
    { title: "Action", value: (entry) => entry.action },
    { title: "Subject", value: (entry) => entry.subject },
  ]);
  return {
    title: "Audit log",
    about: "Who fetched, changed or triggered what",
    body: [card("", [], table, pager(next))],
  };
}
