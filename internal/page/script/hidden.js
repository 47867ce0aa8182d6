// The ways in which pages hide things, beyond `display` and `visibility`.

import { nearest, parentOf } from "./dom.js";
import { rarities } from "./sheets.js";

export const FULLY_VISIBLE = { opacityProperty: true, visibilityProperty: true };

/** Whether a box is cut down to nothing, as collapsed panels and text for screen readers are.
 * @param {Element} el @param {CSSStyleDeclaration} style */
export function isClipped(el, style) {
  const overflow = style.overflow;
  if (overflow === "visible" || el === document.body || el === document.documentElement) return false;
  return (
    ((el.clientHeight <= 1 || style.maxHeight === "0px") && style.overflowY !== "visible") ||
    (el.clientWidth <= 1 && style.overflowX !== "visible")
  );
}

/** Whether an element's own text is drawn as nothing. @param {Element} el @param {CSSStyleDeclaration} style */
export function isInkless(el, style) {
  if (!rarities.inkless) return false;
  if (Number.parseFloat(style.fontSize) < 1 || style.getPropertyValue("-webkit-text-security") !== "none") return true;
  if (Number.parseFloat(style.textIndent) < -999) return true;
  const clear = /^(rgba\(.*,|.*\/) 0(\.0[01]\d*)?\)$/.test(style.webkitTextFillColor) && style.textShadow === "none";
  return clear && !nearest(el, (up) => getComputedStyle(up).backgroundClip === "text");
}

/** Whether a box is shrunk to nothing, cut away, or put where no scrolling reaches.
 * @param {Element} el @param {CSSStyleDeclaration} style */
export function isBanished(el, style, position = style.position) {
  let displaced = position !== "static";
  if (rarities.shrunk) {
    const { transform } = style;
    if (/^matrix\((0, 0,|[^,]+, [^,]+, 0, 0,)/.test(transform) || /(^| )0( |$)/.test(style.scale)) return true;
    if (Number(style.opacity) < 0.02 || style.filter.includes("opacity(0)")) return true;
    if (/^(inset\((50|100)%\)|circle\(0(px|%)?( at .*)?\))$/.test(style.clipPath)) return true;
    displaced ||= transform !== "none" || Number.parseFloat(style.marginLeft) < -999;
  }
  if (!displaced) return false;
  if (position !== "static" && /^rect\(([01]px,? ?){4}\)$/.test(style.clip)) return true;
  const box = el.getBoundingClientRect();
  if (!box.width || !box.height) return false; // only an anchor for its children
  const before = box.right <= 0 || box.bottom <= 0;
  if (position === "fixed" && !(/** @type {HTMLElement} */ (el).offsetParent)) {
    return before || box.left >= innerWidth || box.top >= innerHeight;
  }
  if (!before) return false;
  let [left, top] = [0, 0];
  for (let up = parentOf(el); up; up = parentOf(up)) {
    left += Math.abs(up.scrollLeft);
    top += up.scrollTop;
    if (style.direction === "rtl") left += up.scrollWidth - up.clientWidth;
    if (up.scrollHeight > up.clientHeight && getComputedStyle(up).flexDirection === "column-reverse") return false;
  }
  return box.right + left <= 0 || box.bottom + top <= 0;
}

/** Whether a positioned box is drawn although `clipper` cuts away its other content.
 * @param {Element} el @param {string} position @param {Element} clipper */
export function escapes(el, position, clipper) {
  if (position !== "fixed" && position !== "absolute") return false;
  const anchor = /** @type {HTMLElement} */ (el).offsetParent;
  return !anchor || !clipper.contains(anchor);
}

/** @param {Element} el */
export function isForScreenReaders(el) {
  const style = getComputedStyle(el);
  return style.position === "absolute" && el.checkVisibility() && (isClipped(el, style) || isBanished(el, style));
}

/** Whether a person could see the element, with scrolling. The walk decides the same from the top down.
 * @param {Element} el */
export function isShown(el) {
  if (!el.checkVisibility(FULLY_VISIBLE)) return false;
  /** @type {[Element, string][]} */
  const positioned = [];
  return !nearest(el, (up) => {
    const style = getComputedStyle(up);
    const boxed = style.display !== "inline" && style.display !== "contents";
    if (boxed && isClipped(up, style) && !positioned.some(([inner, position]) => escapes(inner, position, up))) {
      return true;
    }
    if (style.position !== "static") positioned.push([up, style.position]);
    return boxed && isBanished(up, style);
  });
}
