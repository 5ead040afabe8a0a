// Line drawings on a square of 16, in the colour of the text.

import { svg } from "./dom.js";

const PATHS = {
  lens: "M7 1.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11M11 11l3.5 3.5M3.8 7.2h1.4l1-2.4l1.6 4.4l1-2h1.4",
  theme: "M13.5 9.5a6 6 0 1 1-7-7a5 5 0 0 0 7 7z",
  keys: "M1.5 4h13v8h-13zM4.5 6.7h.1M8 6.7h.1M11.4 6.7h.1M5 9.5h6",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  check: "M3 8.5l3.2 3.2l6.8-7.4",
  dash: "M4 8h8",
  arrow: "M3 8h10M9 4l4 4l-4 4",
  upload: "M8 10.5v-8M4.5 6L8 2.5L11.5 6M2.5 10.5v3h11v-3",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8h.5",
};

/** @type {(name: keyof typeof PATHS) => SVGElement} */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
