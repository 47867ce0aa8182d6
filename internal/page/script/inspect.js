// Describes elements to programs: where they are, what they have, and whether they can be seen.

import { bringIntoView, fromFrame } from "./aim.js";
import { clip, fold, hitAt, holds, Refusal, shadowOf, tidy } from "./dom.js";
import { isShown } from "./hidden.js";
import { allRoots, queryAll } from "./index.js";
import { accessibleName, contentText } from "./names.js";
import { currentEntry } from "./refs.js";
import { roleOf } from "./roles.js";
import { redact, secretKind, shownAttribute } from "./secrets.js";
import { hostsOf, localSelector, selectorOf } from "./selectors.js";
import { matches, resolve } from "./targets.js";

/** Where a document is in its tab.
 * @typedef {object} Within
 * @property {object[]} chain the frames and hosts around it
 * @property {string} prefix for its selectors
 * @property {number[]} matrix from its viewport to the tab's
 * @typedef {{within: Within, target: import("./targets.js").Target}} OnElement */

/** An element's text with its line breaks. The browser's own leaves out shadow roots. @param {Element} el */
export function drawnText(el) {
  const plain = el instanceof HTMLElement && !shadowOf(el) && !el.querySelector("slot");
  // biome-ignore lint/performance/useDomNodeTextContent: hidden text is not wanted
  return (plain && el.innerText) || contentText(el);
}

/** What a person reads on an element. A field gives its name, and never its value. @param {Element} el */
export function textOf(el, limit = 200) {
  if (el.matches("input,textarea,select")) return accessibleName(el, roleOf(el)).slice(0, limit);
  const text = drawnText(el) || (el.checkVisibility() ? accessibleName(el, roleOf(el)) : el.textContent);
  return tidy(redact(text ?? "").slice(0, 4 * limit + 1000))
    .slice(0, limit)
    .toWellFormed();
}

/** The element's box in the tab's viewport. @param {Element} el @param {Within} within */
export function rectOf(el, { matrix }) {
  const { left, top, right, bottom } = el.getBoundingClientRect();
  const [p, q] = [new DOMPoint(left, top), new DOMPoint(right, bottom)].map((point) =>
    point.matrixTransform(new DOMMatrix(matrix)),
  );
  return new DOMRect(Math.min(p.x, q.x), Math.min(p.y, q.y), Math.abs(q.x - p.x), Math.abs(q.y - p.y));
}

/** @param {Element} el */
export function inViewport(el) {
  const box = el.getBoundingClientRect();
  return box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth;
}

/** @param {Element} el @param {Within} within */
function rootOf(el, within) {
  const host = hostsOf(el).at(-1);
  return host ? `${within.prefix}${selectorOf(host)} >>> #shadow-root` : `${within.prefix}document`;
}

/** @param {Element} el @param {Within} within @param {string} [pierce] */
const chainLink = (el, within, pierce) => ({
  tag: el.tagName,
  id: el.id,
  className: el.getAttribute("class") ?? "",
  selector: localSelector(el),
  root: rootOf(el, within),
  pierce,
});

/** @param {Element} el @param {Within} within @param {string} [pierce] */
const chainTo = (el, within, pierce) => [
  ...within.chain,
  ...hostsOf(el).map((host) => chainLink(host, within, "shadow")),
  chainLink(el, within, pierce),
];

/** The place of a frame's document. @param {Element} frame @param {Within} within @returns {Within} */
export function insideFrame(frame, within) {
  const { a, b, c, d, e, f } = new DOMMatrix(within.matrix).multiply(frameMatrix(frame));
  return {
    chain: chainTo(frame, within, "iframe"),
    prefix: `${within.prefix}${selectorOf(frame)} >>> `,
    matrix: [a, b, c, d, e, f],
  };
}

/** From a frame's viewport to this document's. @param {Element} frame */
export function frameMatrix(frame) {
  const at = (/** @type {number} */ x, /** @type {number} */ y) => fromFrame(frame, { x, y });
  const [origin, across, down] = [at(0, 0), at(1, 0), at(0, 1)];
  const axes = [across.x - origin.x, across.y - origin.y, down.x - origin.x, down.y - origin.y];
  return new DOMMatrix([...axes, origin.x, origin.y].map((n) => n || 0));
}

const STYLES = "display visibility opacity pointerEvents position zIndex overflow overflowX overflowY transform";

/** @param {Element} el */
export const named = (el, prefix = "") => ({ selector: prefix + selectorOf(el), tag: el.tagName, text: textOf(el) });

/** @param {Element} el @param {Within} within */
export const briefly = (el, within) => ({ ...named(el, within.prefix), rect: rectOf(el, within).toJSON() });

/** @param {Element} el @param {Within} within */
function inFull(el, within) {
  const style = /** @type {any} */ (getComputedStyle(el));
  const box = el.getBoundingClientRect();
  const top = hitAt(box.x + box.width / 2, box.y + box.height / 2);
  return {
    ...briefly(el, within),
    root: rootOf(el, within),
    chain: chainTo(el, within),
    id: el.getAttribute("id") ?? "",
    className: el.getAttribute("class") ?? "",
    attrs: Object.fromEntries([...el.attributes].map((a) => [a.name, clip(shownAttribute(el, a), 2000)])),
    viewport: { scrollX, scrollY, innerWidth, innerHeight, devicePixelRatio },
    style: Object.fromEntries(STYLES.split(" ").map((name) => [name, style[name]])),
    visible: isShown(el) && box.width * box.height > 0,
    elementFromCenter: top && {
      ...chainLink(top, within),
      selector: within.prefix + selectorOf(top),
      covers: !holds(el, top),
    },
  };
}

/** The innermost of the elements that hold a text. @param {Element[]} all @param {string} text */
export function innermostWith(all, text) {
  const needle = fold(text);
  const found = all.filter(
    (el) => !el.matches("script,style,textarea") && fold(redact(el.textContent)).includes(needle),
  );
  const parents = new Set(found.map((el) => /** @type {Element | null} */ (el.parentElement)));
  return found.filter((el) => !parents.has(el));
}

export const inspecting = {
  /** @param {OnElement} options */
  element: ({ target, within }) => inFull(resolve(target).el, within),

  /** What it takes to fill an element, or to say what was filled. @param {OnElement} options */
  field({ target, within }) {
    const { el: given } = resolve(target);
    const el = /** @type {HTMLInputElement} */ ((given instanceof HTMLLabelElement && given.control) || given);
    const ticks = el.matches("input[type=checkbox],input[type=radio],[aria-checked]");
    const value = ticks ? (el.checked ?? el.ariaChecked === "true") : (el.value ?? drawnText(el));
    const kind = ticks ? "check" : el.localName;
    return { ...briefly(given, within), kind, value: secretKind(el) ? undefined : value };
  },

  /** @param {{target?: {selector: string}, text?: string, visible?: boolean, limit: number, full?: boolean, within: Within}} options */
  query({ target, text, visible, limit, full, within }) {
    const selector = target?.selector;
    let found = selector ? matches(selector) : queryAll("*");
    if (text) {
      found = selector ? found.filter((el) => fold(textOf(el, 1e5)).includes(fold(text))) : innermostWith(found, text);
    }
    if (visible) found = found.filter((el) => el.getClientRects().length && isShown(el));
    const items = found
      .slice(0, limit)
      .map((el) =>
        full ? inFull(el, within) : { ...briefly(el, within), entry: currentEntry(el).id, shown: isShown(el) },
      );
    return { count: found.length, items };
  },

  /** @param {{limit: number, maxText: number, within: Within}} options */
  shadowRoots({ limit, maxText, within }) {
    const roots = allRoots().filter((root) => root instanceof ShadowRoot);
    const items = roots.slice(0, limit).map((root) => ({
      root: `${within.prefix}${selectorOf(root.host)} >>> #shadow-root`,
      childElementCount: root.childElementCount,
      text: textOf(root.host, maxText),
    }));
    return { count: roots.length, items };
  },

  /** Draws a box that takes no input, and that no snapshot shows.
   * @param {OnElement & {duration: number, color: string, borderWidth: number, fill?: string}} options */
  highlight({ target, within, duration, color, borderWidth, fill }) {
    const { el } = resolve(target);
    for (const [name, value] of Object.entries({ color, fill })) {
      if (value && !CSS.supports("color", value)) {
        throw new Refusal("bad_request", `was not highlighted: ${name} must be a CSS colour, such as #ff3b30`);
      }
    }
    if (!el.checkVisibility()) throw new Refusal("not_visible", "is hidden, so there is nothing to draw a box around");
    if (!inViewport(el)) bringIntoView(el);
    const { x, y, width, height } = el.getBoundingClientRect();
    const box = Object.assign(document.createElement("tabmux-highlight"), { popover: "manual", inert: true });
    box.style.cssText = `all:initial;position:absolute;box-sizing:border-box;pointer-events:none;border:${borderWidth}px solid;
      left:${x + scrollX}px;top:${y + scrollY}px;width:${width}px;height:${height}px`;
    Object.assign(box.style, { borderColor: color, backgroundColor: fill ?? "" });
    document.documentElement.append(box);
    box.showPopover();
    box.animate(null, duration).onfinish = () => box.remove();
    return { ok: true, rect: rectOf(el, within).toJSON() };
  },
};
