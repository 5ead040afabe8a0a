// All services, and one service's history.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { dim } from "../lib/widgets.js";
import { get, isAdmin } from "./api.js";
import { filters, historyCard, nameChooser, periodChooser } from "./history.js";
import { profileNowButton } from "./orders.js";
import {
  actions,
  address,
  ago,
  blank,
  figureColumns,
  link,
  linkButton,
  list,
  pill,
  result,
  serviceAddress,
  utc,
} from "./parts.js";
import { trendCard } from "./trend.js";

/** @import { Profile, Query } from "./api.js" */
/** @import { Page } from "./parts.js" */
/** @import { Series, Version } from "./trend.js" */

/** @typedef {{name: string, profiles: number, marked: number, latest: Profile}} Service */

const welcome = () =>
  blank(
    "No service has a profile yet",
    h("p", {}, "An agent records your services on a schedule, and the hub compares each profile with the last."),
    isAdmin() &&
      actions(linkButton("#/upload", "Upload a recording", "primary"), linkButton("#/agents", "Set up an agent")),
  );

/** @type {() => Promise<Page>} */
export async function servicesPage() {
  /** @type {{services: Service[]}} */
  const { services } = await get("services");
  const table = list(
    "services",
    services,
    [
      { title: "Service", value: (s) => s.name, draw: (s) => h("b", {}, link(serviceAddress(s.name), s.name)) },
      { title: "Profiles", unit: "count", value: (s) => s.profiles },
      {
        title: "Marked this week",
        unit: "count",
        value: (s) => s.marked,
        draw: (s) =>
          s.marked
            ? h("a", { href: `${serviceAddress(s.name)}?from=7d&marked=1` }, pill(String(s.marked), "bad"))
            : dim("0"),
      },
      {
        title: "Latest",
        value: (s) => s.latest.time,
        draw: (s) => h("a", { href: `#/profiles/${s.latest.id}` }, ago(s.latest.time)),
      },
      { title: "Version", value: (s) => s.latest.version },
      ...figureColumns((/** @type {Service} */ service) => service.latest),
      { title: "Result", value: (s) => s.latest.verdict, draw: (s) => result(s.latest) },
    ],
    counted(services.length, "service"),
  );
  return { title: "Services", about: "Each with its latest profile", body: [services.length ? table : welcome()] };
}

/** @type {(versions: Version[], query: Query) => HTMLElement} */
const versionsCard = (versions, query) =>
  list(
    "versions",
    versions.toReversed(),
    [
      { title: "Version", value: (v) => v.version },
      { title: "First (UTC)", value: (v) => utc(v.first) },
      { title: "Last (UTC)", value: (v) => utc(v.last) },
      { title: "Profiles", unit: "count", value: (v) => v.profiles },
      {
        title: "",
        value: () => "",
        draw: ({ version }) => actions(linkButton(address("/merge", { ...query, version }), "Merge")),
      },
    ],
    "Versions",
  );

/** @type {(service: string) => Promise<Page>} */
export async function servicePage(service) {
  const query = { ...filters(), service };
  /** @type {[Series, HTMLElement, Series | ""]} */
  const [series, history, ofAllVersions] = await Promise.all([
    get("series", query),
    historyCard("History", query),
    filters().version && get("series", { ...query, version: null }),
  ]);
  const versions = (ofAllVersions || series).versions.map(({ version }) => version);
  const hasPoints = series.points.length > 0;
  return {
    title: service,
    about: counted(
      series.points.reduce((sum, { profiles }) => sum + profiles, 0),
      "profile",
    ),
    tools: [
      periodChooser(),
      nameChooser("version", "All versions", versions),
      hasPoints && linkButton(address("/merge", query), "Merge these"),
      profileNowButton({ service }),
    ],
    body: [hasPoints && trendCard(series), history, series.versions.length > 0 && versionsCard(series.versions, query)],
  };
}
