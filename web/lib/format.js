// Values for people, in the units of the command line.

/** @import { Unit, Value } from "./bundle.js" */

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @type {(number: number) => string} */
const threeDigits = (number) => (number >= 99.95 ? WHOLE.format(number) : number.toFixed(number >= 9.995 ? 1 : 2));

/** @type {(ms: number) => string} */
function duration(ms) {
  if (ms < 5e-7) return "0";
  if (ms < 0.001) return `${WHOLE.format(ms * 1e6)} ns`;
  if (ms < 0.9995) return `${threeDigits(ms * 1000)} µs`;
  if (ms < 999.5) return `${threeDigits(ms)} ms`;
  if (ms < 600_000) return `${threeDigits(ms / 1000)} s`;
  return ms < 7_200_000 ? `${threeDigits(ms / 60_000)} min` : `${threeDigits(ms / 3_600_000)} h`;
}

/** @type {(bytes: number) => string} */
function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let power = 0;
  for (; bytes >= 1024 && power < units.length - 1; power++) bytes /= 1024;
  return `${power ? threeDigits(bytes) : WHOLE.format(bytes)} ${units[power]}`;
}

/** @type {(number: number) => string} */
function plain(number) {
  if (Number.isInteger(number)) return WHOLE.format(number);
  return number < 0.1 ? number.toPrecision(2) : threeDigits(number);
}

/** @type {Record<Unit, (number: number) => string>} */
const SPELLINGS = {
  text: String,
  id: String,
  count: plain,
  number: plain,
  ms: duration,
  time_ms: (ms) => `${(ms / 1000).toFixed(3)} s`,
  bytes: size,
  percent: (percent) => `${percent.toFixed(1)}%`,
};

/**
 * Control characters, and those that reorder a line, are spelled out.
 * @type {(text: string) => string}
 */
export const printable = (text) =>
  text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });

/** @type {(value: Value, unit: Unit, isChange?: boolean) => string} */
export function format(value, unit, isChange = false) {
  if (value === null) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return printable(value);
  const spelled = SPELLINGS[unit](Math.abs(value));
  const sign = value < 0 ? "−" : isChange && value > 0 ? "+" : "";
  return /[1-9]/.test(spelled) ? sign + spelled : spelled;
}

/** @type {(part: number, whole: number) => number} */
export const percent = (part, whole) => (whole > 0 ? (100 * part) / whole : 0);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(text: string) => string} */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(word: string) => string} */
export const shellWord = (word) => (/^[\w./:=,+@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
