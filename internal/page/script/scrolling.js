// Scrolling for programs, which say exactly where to, and ask what came of it.

import { Refusal } from "./dom.js";
import { pageScroller, scrollerFor } from "./scroll.js";
import { selectorOf } from "./selectors.js";
import { frame } from "./settle.js";
import { elementAt, resolve } from "./targets.js";

/** @param {Element} el */
function metricsOf(el) {
  const { tagName: tag, scrollTop, scrollLeft, scrollHeight, scrollWidth, clientHeight, clientWidth } = el;
  return { selector: selectorOf(el), tag, scrollTop, scrollLeft, scrollHeight, scrollWidth, clientHeight, clientWidth };
}

/** Waits until what `read` gives has stood still. @param {() => unknown} read @param {number} frames for how long
 * @param {string} [start] what it gave before a smooth scroll, which can be slow to set off */
async function standstill(read, frames, start) {
  for (let last = "", still = 0, n = 0; still < (last === start ? 30 : frames) && n < 120; n++) {
    await frame();
    const now = JSON.stringify(read());
    [still, last] = [now === last ? still + 1 : 0, now];
  }
}

/** @typedef {{target: import("./targets.js").Target, dx: number, dy: number}} Wheel */

/** @param {Wheel} wheel */
const wheelScroller = ({ target, dx, dy }) => scrollerFor(resolve(target).el, { dx, dy });

export const scrollCalls = {
  /** @param {{target?: import("./targets.js").Target, into?: ScrollIntoViewOptions, to?: ScrollToOptions, by?: ScrollToOptions, behavior: ScrollBehavior}} options */
  async scrollExactly({ target, into, to, by, behavior }) {
    const el = target ? resolve(target).el : pageScroller();
    if (into && !el.checkVisibility()) throw new Refusal("not_visible", "is hidden, so nothing can be scrolled to it");
    const read = () => [el.getBoundingClientRect(), el.scrollTop, el.scrollLeft];
    const start = JSON.stringify(read());
    if (into) el.scrollIntoView({ ...into, behavior });
    else if (to) el.scrollTo({ ...to, behavior });
    else el.scrollBy({ ...by, behavior });
    if (behavior !== "instant") await standstill(read, 4, start);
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
