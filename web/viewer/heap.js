// A heap's types, beside the paths that keep the chosen one alive.

import { columnOf, tableOf } from "../lib/bundle.js";
import { h } from "../lib/dom.js";
import { printable, shellWord } from "../lib/format.js";
import * as state from "../lib/state.js";
import { tableBody, tableCard } from "../lib/table.js";
import { card, command, empty, wrapping } from "../lib/widgets.js";

/** @import { Panel, Table, Value } from "../lib/bundle.js" */

/** @type {(panel: Panel, roots: Table) => HTMLElement | undefined} */
export function heapCards(panel, roots) {
  const types = tableOf(panel, "types");
  if (!types?.rows.length) return undefined;
  const [nameColumn, typeColumn] = [columnOf(types, "name"), columnOf(roots, "type")];
  const chosen = state.get("type") || String(types.rows[0][nameColumn]);

  /** @type {(short: Value, row: Value[]) => HTMLElement} */
  function typeLink(short, row) {
    const type = String(row[nameColumn]);
    return h(
      "a",
      { href: state.link({ type }), "aria-current": type === chosen, "data-focus": `type ${type}` },
      wrapping(String(short)),
    );
  }

  const paths = roots.rows.filter((row) => row[typeColumn] === chosen);
  const holders = card(
    ["What holds ", h("code", {}, printable(chosen))],
    [],
    paths.length
      ? tableBody({ ...roots, rows: paths, dropped: 0 })
      : empty("The page has paths only for the larger types."),
    h(
      "footer",
      {},
      "These are the heaviest of the shortest paths. For all:",
      command(`clrlens report ${shellWord(panel.file ?? "FILE")} roots --type ${shellWord(chosen)}`),
    ),
  );
  return h(
    "div",
    { class: "pair" },
    tableCard(types, { rows: 15, marked: state.get("mark"), cells: { short_name: typeLink } }),
    holders,
  );
}
