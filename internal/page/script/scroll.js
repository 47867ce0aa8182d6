// Choosing what to scroll, and where a wheel has to be for it.

import { spots } from "./aim.js";
import { hitAt, isFrame, nearest, Refusal } from "./dom.js";
import { queryAll } from "./index.js";
import { selectorOf } from "./selectors.js";
import { frame } from "./settle.js";
import { elementAt, resolve } from "./targets.js";

/** @typedef {{dx: number, dy: number}} Direction */

const pageScroller = () => document.scrollingElement ?? document.documentElement;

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

/** @param {Element} el */
function metricsOf(el) {
  const { tagName: tag, scrollTop, scrollLeft, scrollHeight, scrollWidth, clientHeight, clientWidth } = el;
  return { selector: selectorOf(el), tag, scrollTop, scrollLeft, scrollHeight, scrollWidth, clientHeight, clientWidth };
}

/** Waits until what `read` gives has stood still. @param {() => unknown} read @param {number} frames for how long */
async function standstill(read, frames) {
  for (let last = "", still = 0, n = 0; still < frames && n < 120; n++) {
    await frame();
    const now = JSON.stringify(read());
    [still, last] = [now === last ? still + 1 : 0, now];
  }
}

/** @typedef {{target: import("./targets.js").Target, dx: number, dy: number}} Wheel */

/** @param {Wheel} wheel */
const wheelScroller = ({ target, dx, dy }) => scrollerFor(resolve(target).el, { dx, dy });

/** Scrolling for programs, which say exactly where to. */
export const scrollCalls = {
  /** @param {{target?: import("./targets.js").Target, into?: ScrollIntoViewOptions, to?: ScrollToOptions, by?: ScrollToOptions, behavior: ScrollBehavior}} options */
  async scrollExactly({ target, into, to, by, behavior }) {
    const el = target ? resolve(target).el : pageScroller();
    if (into && !el.checkVisibility()) throw new Refusal("not_visible", "is hidden, so nothing can be scrolled to it");
    if (into) el.scrollIntoView({ ...into, behavior });
    else if (to) el.scrollTo({ ...to, behavior });
    else el.scrollBy({ ...by, behavior });
    const read = () => [el.getBoundingClientRect(), el.scrollTop, el.scrollLeft];
    if (behavior !== "instant") await standstill(read, 4);
    const { scrollWidth: width, scrollHeight: height } = pageScroller();
    const element = target && (into ? { rect: el.getBoundingClientRect().toJSON() } : { scroller: metricsOf(el) });
    return { ok: true, scrollX, scrollY, width, height, ...element };
  },

  /** Where the box under a wheel stands; after one, once it has come to rest. @param {Wheel & {after?: boolean}} wheel */
  async wheelReport(wheel) {
    if (!wheel.after || !wheeled) wheeled = wheelScroller(wheel);
    if (wheel.after) await standstill(() => metricsOf(wheeled), 3);
    return metricsOf(wheeled);
  },

  /** What a wheel would do, by script. @param {Wheel & {manualScroll: boolean}} wheel */
  wheelByScript({ target, dx, dy, manualScroll }) {
    const point = target.point ?? { x: 0, y: 0 };
    const el = elementAt(point);
    const scroller = wheelScroller({ target, dx, dy });
    const before = metricsOf(scroller);
    const init = { deltaX: dx, deltaY: dy, clientX: point.x, clientY: point.y };
    const eventCancelled = !el.dispatchEvent(
      new WheelEvent("wheel", { ...init, bubbles: true, cancelable: true, composed: true }),
    );
    const scrolls = manualScroll && !eventCancelled;
    if (scrolls) scroller.scrollBy({ left: dx, top: dy, behavior: "instant" });
    return {
      ok: true,
      eventCancelled,
      manualScroll: scrolls,
      target: { selector: selectorOf(el), tag: el.tagName },
      scroller: { before, after: metricsOf(scroller) },
    };
  },
};

/** @type {Element} */
let wheeled;
