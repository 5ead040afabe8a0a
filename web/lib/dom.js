// Builds elements. Text only ever becomes a text node, so nothing from a recording can become markup.

/**
 * @typedef {Node | string | number | null | undefined | false} Leaf
 * @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child
 * @typedef {string | number | boolean | null | undefined | Record<string, string | number>} Attribute
 * @typedef {Record<string, Attribute | ((event: any) => unknown)>} Attributes
 *   `onNAME` is a listener, `style` an object of CSS properties, and false, null and undefined are left out
 */

/** @type {(children: Child[]) => (Node | string)[]} */
const nodesOf = (children) =>
  children.flat(2).flatMap((child) => (typeof child === "number" ? String(child) : child || []));

/** @type {<T extends HTMLElement | SVGElement>(element: T, attributes: Attributes, children: Child[]) => T} */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (typeof value !== "object") element.setAttribute(name, String(value));
    else for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, String(setting));
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @type {(tag: keyof SVGElementTagNameMap, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(parent: Element, ...children: Child[]) => void} */
export const fill = (parent, ...children) => parent.replaceChildren(...nodesOf(children));

/**
 * Runs `redraw`, and gives the focus back to the element with the same `data-focus`.
 * @type {(redraw: () => void) => void}
 */
export function keepingFocus(redraw) {
  const key = document.activeElement?.getAttribute("data-focus");
  redraw();
  const successor = key && document.querySelector(`[data-focus="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/** @type {(fraction: number) => string} */
export const cssPercent = (fraction) => `${100 * fraction}%`;
