// Light and dark. The system's choice holds until the state has one.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import * as state from "./state.js";

// Call this whenever the page is drawn.
export function applyTheme() {
  document.documentElement.dataset.theme = state.get("theme");
}

export function toggleTheme() {
  const theme = state.get("theme") || (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  state.go({ theme: theme === "dark" ? "light" : "dark" });
}

/** @type {() => HTMLElement} */
export const themeButton = () =>
  h(
    "button",
    { class: "quiet", "aria-label": "Light or dark", title: "Light or dark (t)", onclick: toggleTheme },
    icon("theme"),
  );
