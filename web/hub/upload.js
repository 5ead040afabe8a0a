// The page for uploads. A file may be dropped on any page, and goes on being sent while another is shown.

import { fill, h } from "../lib/dom.js";
import { capitalised, format, printable } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import * as state from "../lib/state.js";
import { dim } from "../lib/widgets.js";
import { isAdmin } from "./api.js";
import { field } from "./forms.js";
import { button, linkButton, problem, result } from "./parts.js";
import { transfer } from "./transfer.js";

/** @import { Page } from "./parts.js" */

const rows = h("section", { class: "card uploads", "aria-live": "polite" });

// One file at a time, so that they are compared in the order in which they were given.
let queue = Promise.resolve();

/** @type {(file: File, isAlone: boolean) => void} */
function enqueue(file, isAlone) {
  const labels = Object.fromEntries(["service", "version"].filter(state.get).map((key) => [key, state.get(key)]));
  const [stop, status, bar] = [new AbortController(), dim("Waiting"), h("progress", { max: file.size || 1, value: 0 })];
  const name = h("span", {}, h("b", {}, printable(file.name)), " ", dim(format(file.size, "bytes")));
  const row = h("div", { "data-state": "sending" }, name, bar, status, button("Cancel", cancel, "push"));
  rows.prepend(row);

  function cancel() {
    stop.abort();
    row.remove();
  }

  /** @type {import("./transfer.js").Progress} */
  function progress(sent, obstacle) {
    bar.value = sent;
    const news = sent < file.size ? `${Math.floor((100 * sent) / file.size)}%` : "Examining…";
    fill(status, obstacle ? `${capitalised(printable(obstacle))}. Trying again…` : news);
  }

  queue = queue.then(async () => {
    try {
      const profile = await transfer(file, labels, progress, stop.signal);
      row.dataset.state = "stored";
      fill(row, name, result(profile), linkButton(`#/profiles/${profile.id}`, `Open profile #${profile.id}`, "push"));
      if (!isAlone || !row.isConnected || row.previousSibling) return;
      row.remove();
      location.assign(`#/profiles/${profile.id}`);
    } catch (error) {
      row.dataset.state = "refused";
      fill(row, name, problem(error));
    }
  });
}

/** @type {(files: File[]) => void} */
const send = (files) => files.forEach((file) => enqueue(file, files.length === 1));

export function acceptDrops() {
  /** @type {(event: DragEvent) => boolean} */
  const isWelcome = (event) => isAdmin() && Boolean(event.dataTransfer?.types.includes("Files"));
  addEventListener("dragover", (event) => {
    if (document.body.classList.toggle("dropping", isWelcome(event))) event.preventDefault();
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    document.body.classList.remove("dropping");
    if (!isWelcome(event)) return;
    event.preventDefault();
    if (state.path() !== "/upload") location.assign("#/upload");
    send([...(event.dataTransfer?.files ?? [])]);
  });
  addEventListener("session", () => fill(rows));
}

/** @type {() => Promise<Page>} */
export async function uploadPage() {
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.onchange = () => {
    send([...(picker.files ?? [])]);
    picker.value = "";
  };
  /** @type {(label: string, key: string, placeholder: string) => HTMLElement} */
  const labelField = (label, key, placeholder) =>
    field(label, key, {
      value: state.get(key),
      placeholder,
      oninput: (event) => state.note({ [key]: event.target.value.trim() }),
    });
  const zone = h(
    "section",
    { class: "card blank drop" },
    icon("upload"),
    h("h2", {}, "Drop recordings here"),
    h("p", {}, "A trace (.nettrace, speedscope or folded stacks), a heap snapshot, a dump, or a file of counters."),
    button("Choose files", () => picker.click(), "primary"),
    picker,
    h(
      "div",
      { class: "inline" },
      labelField("File under the service", "service", "the recording's app"),
      labelField("Version", "version", "none"),
    ),
  );
  return { title: "Upload", about: "The hub keeps the file, and says what is wrong and where", body: [zone, rows] };
}
