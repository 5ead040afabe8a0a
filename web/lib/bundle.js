// The bundle: all that a page knows. Version 1 only ever gains keys. src/render/bundle.c and src/jobs/page*.c write it.

export const BUNDLE_VERSION = 1;

/**
 * @typedef {"text" | "id" | "count" | "number" | "ms" | "time_ms" | "bytes" | "percent"} Unit
 * @typedef {string | number | boolean | null} Value  null is "not known", which is not zero
 *
 * @typedef {object} Column
 * @property {string} key  as in JSON output
 * @property {string} [title]  none hides the column; an empty one continues the column before
 * @property {Unit} unit
 * @property {boolean} [is_change]
 * @property {boolean} [is_path]  steps, with " -> " between them
 *
 * @typedef {Column & {value: Value, joint?: string}} Field  with a joint, it goes with the field before
 *
 * @typedef {object} Table
 * @property {string} name
 * @property {string} [title]
 * @property {Column[]} columns
 * @property {Value[][]} rows
 * @property {number} [dropped]  how many more rows there were
 * @property {boolean} [is_tree]  rows are depth first, and have a column `depth`
 *
 * @typedef {object} Report
 * @property {string} view
 * @property {string} [title]
 * @property {string} [advice]
 * @property {Field[]} summary
 * @property {Table[]} tables
 * @property {{code: string, message: string}[]} warnings
 *
 * @typedef {"user" | "framework" | "native" | "plain" | "other"} CodeKind
 *
 * @typedef {object} Profile
 * @property {Unit} unit
 * @property {boolean} [is_sampled]
 * @property {number} denominator  of every weight: 1, unless a comparison is per second, request or operation
 * @property {[name: string, short: string, parameters: string, module: string, kind: CodeKind][]} frames
 * @property {number[]} stacks  a caller's stack and a frame for each. They count from 1, and 0 is the empty stack
 * @property {number[][]} series  a stack, a thread and a label, and then any number of: bucket, weight, count
 * @property {[id: number, name: string][]} threads
 * @property {string[]} labels  the type, lock or name that a weight belongs to. The first is ""
 * @property {{stacks: number, threads: number, names: number}} merged  how many light ones were merged to save room
 *
 * @typedef {object} PanelParts
 * @property {string} [file]  unless it is of the bundle's traces
 * @property {Profile} [profile]
 * @property {Profile} [baseline]  the earlier side of a comparison
 * @property {string} [before]  the files of a comparison
 * @property {string} [after]
 * @typedef {Report & PanelParts} Panel
 *
 * @typedef {object} Clock  the first bucket also has all that came before it, and the last all that came after
 * @property {number} origin_ms
 * @property {number} bucket_ms
 * @property {number} buckets
 * @property {number} end_ms
 * @property {number[]} joins_ms  where each further one of `files` begins
 * @property {number} [limit_ms]  the --to with which the page was made
 *
 * @typedef {object} Bundle
 * @property {number} bundle  the version
 * @property {string} tool
 * @property {string} title
 * @property {boolean} [is_redacted]
 * @property {string[]} [files]  the traces
 * @property {Report} [doctor]
 * @property {Clock} [clock]
 * @property {Record<string, Profile | undefined>} [tracks]  profiles without stacks: see analysis/page/tracks.h
 * @property {Panel[]} panels
 */

/** @type {(report: Report | undefined, key: string) => Value} */
export const fieldOf = (report, key) => report?.summary.find((field) => field.key === key)?.value ?? null;

/** @type {(report: Report | undefined, name: string) => Table | undefined} */
export const tableOf = (report, name) => report?.tables.find((table) => table.name === name);

/** @type {(table: Table, key: string) => number} */
export const columnOf = (table, key) => table.columns.findIndex((column) => column.key === key);

/**
 * A table's rows as objects, with every value as text.
 * @type {(table: Table | undefined) => Record<string, string>[]}
 */
export const recordsOf = (table) =>
  table?.rows.map((row) => Object.fromEntries(table.columns.map(({ key }, i) => [key, String(row[i] ?? "")]))) ?? [];
