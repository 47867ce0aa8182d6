// From an element to a CSS selector that finds it again.

import { memo } from "./dom.js";

const ownsID = memo((/** @type {Element} */ el) => {
  const root = /** @type {ParentNode} */ (el.getRootNode());
  return !!el.id && root.querySelectorAll(`#${CSS.escape(el.id)}`).length === 1;
});

/** Each child's step. One pass serves all rows of a long table. */
const stepsIn = memo((/** @type {ParentNode} */ parent) => {
  /** @type {Map<Element, string>} */
  const steps = new Map();
  for (const [tag, all] of Map.groupBy(parent.children, (child) => CSS.escape(child.localName))) {
    for (const [i, child] of all.entries()) steps.set(child, all.length > 1 ? `${tag}:nth-of-type(${i + 1})` : tag);
  }
  return steps;
});

/** A selector within the element's own document or shadow root. @param {Element} el @returns {string} */
export function localSelector(el) {
  if (ownsID(el)) return `#${CSS.escape(el.id)}`;
  const parent = el.parentNode;
  const step = (parent && stepsIn(parent).get(el)) ?? el.localName;
  if (parent instanceof ShadowRoot) return `:host > ${step}`;
  return parent instanceof Element && el !== document.body ? `${localSelector(parent)} > ${step}` : step;
}

/** The hosts of the shadow roots around an element, outermost first. @param {Element} el @returns {Element[]} */
export function hostsOf(el) {
  const root = el.getRootNode();
  return root instanceof ShadowRoot ? [...hostsOf(root.host), root.host] : [];
}

/** @param {Element} el */
export const selectorOf = (el) => [...hostsOf(el), el].map(localSelector).join(" >>> ");
