// Choosing what to scroll, and where a wheel has to be for it.

import { spots } from "./aim.js";
import { hitAt, isFrame, nearest } from "./dom.js";
import { queryAll } from "./index.js";

/** @typedef {{dx: number, dy: number}} Direction */

export const pageScroller = () => document.scrollingElement ?? document.documentElement;

/** @param {Element} el @param {Direction} direction */
function scrolls(el, { dy }) {
  const room = dy ? el.scrollHeight - el.clientHeight : el.scrollWidth - el.clientWidth;
  if (room <= 2) return false;
  const overflow = (/** @type {Element} */ of) => getComputedStyle(of)[dy ? "overflowY" : "overflowX"];
  if (el === pageScroller()) return true;
  if (el === document.body && overflow(document.documentElement) === "visible") return false;
  return /auto|scroll/.test(overflow(el));
}

/** The box that scrolls for `el`. Without one: that of an open dialog, the page, or else the largest.
 * @param {Element | undefined} el @param {Direction} direction */
export function scrollerFor(el, direction) {
  const around = (/** @type {Element | null} */ start) => nearest(start, (up) => scrolls(up, direction));
  if (el) return around(el) ?? pageScroller();
  const middle = hitAt(innerWidth / 2, innerHeight / 2);
  const floating = nearest(middle, (up) => getComputedStyle(up).position === "fixed");
  if (!floating && scrolls(pageScroller(), direction)) return pageScroller();
  const area = (/** @type {Element} */ box) => box.clientWidth * box.clientHeight;
  return (
    around(middle) ??
    queryAll("*")
      .filter((box) => scrolls(box, direction))
      .sort((a, b) => area(b) - area(a))[0] ??
    pageScroller()
  );
}

/** A point at which a wheel turns this box and no other. @param {Element} scroller @param {Direction} direction */
export function wheelPoint(scroller, direction) {
  const page = scroller === pageScroller();
  for (const point of spots(page ? new DOMRect(0, 0, innerWidth, innerHeight) : scroller.getBoundingClientRect())) {
    const hit = hitAt(point.x, point.y);
    if (
      hit &&
      (nearest(hit, (up) => isFrame(up) || up.matches("input[type=number]:focus") || scrolls(up, direction)) ??
        pageScroller()) === scroller
    )
      return point;
  }
  return null;
}

/** @param {Element} scroller @param {Direction} direction */
export function position(scroller, { dy }) {
  const [at, size, all] = dy
    ? [scroller.scrollTop, scroller.clientHeight, scroller.scrollHeight]
    : [scroller.scrollLeft, scroller.clientWidth, scroller.scrollWidth];
  return { at: Math.round(at), size, room: Math.max(0, all - size) };
}
