// Code editors and terminals take their input through a field that is a mere caret, and draw the text beside it.

import { memo, nearest } from "./dom.js";

/** The layer in which a field's text is drawn, if it is such a field. Screen readers are kept off that layer. */
const layerOf = memo((/** @type {Element} */ field) => {
  const host = hostOf(field);
  const size = (/** @type {Element} */ layer) =>
    layer.clientWidth > 0.4 * (host?.clientWidth ?? 0) ? layer.textContent.length : -1;
  const layers = [...(host?.querySelectorAll("[aria-hidden=true]:has(> div)") ?? [])].filter(
    (layer) => size(layer) >= 0,
  );
  return layers.sort((a, b) => size(b) - size(a))[0] ?? null;
});

/** The box that draws a field. @param {Element} field */
export function hostOf(field) {
  let steps = 0;
  const host = nearest(field.parentElement, (up) => ++steps > 3 || (up.clientWidth > 2 && up.clientHeight > 2));
  return steps > 3 || host === document.body ? null : host;
}

/** @param {Element} el */
export function isConduit(el) {
  const candidate =
    el.localName === "textarea" ? el.clientWidth <= 2 || el.clientHeight <= 2 : /** @type {any} */ (el).editContext;
  return !!candidate && el.ariaHidden !== "true" && el.checkVisibility() && !!layerOf(el);
}

/** The lines that are drawn, which are those near the viewport. Editors reuse them in any order. @param {Element} field */
export function drawnLines(field) {
  const lines = [...(layerOf(field)?.children ?? [])].map((line) => ({ line, top: line.getBoundingClientRect().top }));
  return lines
    .sort((a, b) => a.top - b.top)
    .map(({ line }) => line.textContent.replaceAll("\u00a0", " "))
    .join("\n");
}
