// The chosen part of the recording. It is whole buckets, so its sums are exact; the state has it in seconds.

import { shellWord } from "../lib/format.js";
import * as state from "../lib/state.js";

/** @import { Bundle, Clock } from "../lib/bundle.js" */

/** @typedef {{first: number, end: number}} Range  buckets, without `end` */

/** @type {(clock: Clock, edge: number) => number} */
export const edgeMs = (clock, edge) => clock.origin_ms + edge * clock.bucket_ms;

/** @type {(ms: number) => number} */
const seconds = (ms) => Number((ms / 1000).toFixed(9));

/** @type {(clock: Clock, range: Range) => number} */
export const lengthMs = (clock, { first, end }) => Math.min(edgeMs(clock, end), clock.end_ms) - edgeMs(clock, first);

/**
 * Null for the whole recording.
 * @type {(clock: Clock | undefined) => Range | null}
 */
export function chosenRange(clock) {
  if (!clock) return null;
  const edge = (/** @type {string} */ key) => (parseFloat(state.get(key)) * 1000 - clock.origin_ms) / clock.bucket_ms;
  const first = Math.min(Math.max(Math.floor(edge("from") + 1e-6) || 0, 0), clock.buckets - 1);
  const asked = Math.ceil(edge("to") - 1e-6);
  const end = Number.isNaN(asked) ? clock.buckets : Math.min(Math.max(asked, first + 1), clock.buckets);
  return first === 0 && end === clock.buckets ? null : { first, end };
}

/**
 * An end that is the recording's own stays open.
 * @type {(clock: Clock, range: Range | null) => {from: number | null, to: number | null}}
 */
export const rangeState = (clock, range) => ({
  from: range && range.first > 0 ? seconds(edgeMs(clock, range.first)) : null,
  to: range && range.end < clock.buckets ? seconds(edgeMs(clock, range.end)) : null,
});

/** @type {(clock: Clock, range: Range, ms: number) => boolean} */
export const holds = (clock, { first, end }, ms) =>
  (first === 0 || ms >= edgeMs(clock, first)) && (end === clock.buckets || ms < edgeMs(clock, end));

/**
 * The command that gives the figures of a range as text.
 * @type {(bundle: Bundle, clock: Clock, view: string, range: Range) => string}
 */
export function reportCommand({ files = [], is_redacted }, clock, view, range) {
  const [from, to] = [
    edgeMs(clock, range.first),
    range.end < clock.buckets ? edgeMs(clock, range.end) : clock.limit_ms,
  ];
  const options = [
    from && `--from ${seconds(from)}s`,
    to && `--to ${seconds(to)}s`,
    state.get("thread") && `--thread ${shellWord(state.get("thread"))}`,
    is_redacted && "--redact",
  ];
  return ["clrlens report", ...files.map(shellWord), view, ...options.filter(Boolean)].join(" ");
}
