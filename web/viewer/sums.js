// Sums over a profile's series: by time, by thread, by label and by stack.

/** @import { Profile } from "../lib/bundle.js" */
/** @import { Range } from "./range.js" */

/**
 * @typedef {{weight: number, count: number}} Sum
 * @typedef {{range?: Range | null, thread?: number, label?: number}} Choice  a thread or a label by its index, or -1
 */

export const [STACK, THREAD, LABEL] = [0, 1, 2];
const CELLS = 3;

/** @type {(profile: Profile, choice: Choice, keyOf: (series: number[], bucket: number) => number) => Map<number, Sum>} */
function sum(profile, { range, thread = -1, label = -1 }, keyOf) {
  const sums = new Map();
  for (const series of profile.series) {
    if ((thread >= 0 && series[THREAD] !== thread) || (label >= 0 && series[LABEL] !== label)) continue;
    for (let at = CELLS; at < series.length; at += 3) {
      if (range && (series[at] < range.first || series[at] >= range.end)) continue;
      const key = keyOf(series, series[at]);
      let found = sums.get(key);
      if (!found) sums.set(key, (found = { weight: 0, count: 0 }));
      found.weight += series[at + 1] / profile.denominator;
      found.count += series[at + 2];
    }
  }
  return sums;
}

/** @type {(profile: Profile, choice: Choice, facet: number) => Map<number, Sum>} */
export const sumBy = (profile, choice, facet) => sum(profile, choice, (series) => series[facet]);

/** @type {(profile: Profile, choice: Choice, facet: number) => [number, Sum][]} */
export const heaviestBy = (profile, choice, facet) =>
  [...sumBy(profile, choice, facet)].sort((a, b) => b[1].weight - a[1].weight);

/** @type {(profile: Profile | undefined, choice: Choice) => Sum} */
export const total = (profile, choice) => (profile && sum(profile, choice, () => 0).get(0)) ?? { weight: 0, count: 0 };

/** @type {(profile: Profile, buckets: number, label?: number) => Sum[]} */
export function overTime(profile, buckets, label) {
  const sums = sum(profile, { label }, (_, bucket) => bucket);
  return Array.from({ length: buckets }, (_, bucket) => sums.get(bucket) ?? { weight: 0, count: 0 });
}

/**
 * The mean of each bucket, or null where nothing was measured.
 * @type {(profile: Profile, buckets: number, label?: number) => (number | null)[]}
 */
export const levelsOverTime = (profile, buckets, label) =>
  overTime(profile, buckets, label).map(({ weight, count }) => (count ? weight / count : null));
