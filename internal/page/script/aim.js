// Finds a point at which a pointer really hits an element, scrolling if need be.

import { hostOf, isConduit } from "./conduits.js";
import { hitAt, holds, isFrame, labelsOf, nearest, parentOf, Refusal, someChild } from "./dom.js";
import { isShown } from "./hidden.js";
import { CLICKS, heard, queryAll } from "./index.js";
import { describe } from "./refs.js";
import { controlsIn, isControl, isNamedCell } from "./roles.js";
import { isScrolling, unfinished, wantFrame } from "./settle.js";

/** @typedef {{x: number, y: number}} Point */

/** How long a target gets to become usable, in milliseconds. */
export const PATIENCE = 2000;

/** What can be clicked for an element: itself, or its labels. @param {Element} el @returns {Element[]} */
function surfaces(el) {
  if (isConduit(el)) return [hostOf(el) ?? el];
  if (!("labels" in el)) return [el];
  // A field that is a mere caret is drawn by its parent.
  const wide = (/** @type {Element} */ box) => box.getBoundingClientRect().width > 2;
  const caret =
    el.matches("input:not([type=checkbox],[type=radio],[type=file]),textarea") && el.checkVisibility() && !wide(el);
  return [(caret && nearest(el, wide)) || el, el, ...labelsOf(el)].slice(caret ? 0 : 1);
}

/** The image that an area of a map lies on. @param {Element} el */
const mappedImage = (el) =>
  el instanceof HTMLAreaElement &&
  document.querySelector(`img[usemap="#${CSS.escape(el.closest("map")?.name ?? "")}"]`);

/** @param {HTMLAreaElement} area @param {DOMRect} image */
function areaBox(area, image) {
  const n = area.coords
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(Number);
  if (n.length < 3) return image;
  const [xs, ys] = [0, 1].map((axis) =>
    n.length === 3 ? [n[axis] - n[2], n[axis] + n[2]] : n.filter((_, i) => i % 2 === axis),
  );
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return new DOMRect(image.x + x, image.y + y, Math.max(...xs) - x, Math.max(...ys) - y);
}

/** Whether a pointer event on `hit` counts as one on `el`, and on no other control.
 * @param {Element} el @param {Element | null} hit */
export function reaches(el, hit) {
  if (!hit) return false;
  const own = surfaces(el);
  const first = nearest(hit, (up) => own.includes(up) || isControl(up) || isFrame(up));
  if (first && own.includes(first)) return true;
  // A button that is only a picture lies under a clear file input.
  if (hit.matches("input[type=file]") && getComputedStyle(hit).opacity === "0" && hit.parentElement?.contains(el))
    return true;
  // A wrapper stands for its only control, and words in a link for the link.
  if (first && holds(el, first)) return controlsIn(el, 2).length === 1 && fills(first, el);
  if (first && holds(first, el)) return !isControl(el);
  // A restyled checkbox lies under the picture of one.
  const parent = el.parentElement;
  const ticks = el.matches("input[type=checkbox],input[type=radio]");
  return (
    ticks &&
    !!parent &&
    parent.contains(hit) &&
    !first &&
    controlsIn(parent, 2).length === 1 &&
    fills(hit, parent, 0) &&
    parent.clientHeight < 80
  );
}

/** @param {Element} inner @param {Element} outer */
function fills(inner, outer, share = 0.5) {
  const [a, b] = [inner.getBoundingClientRect(), outer.getBoundingClientRect()];
  return a.width * a.height >= share * b.width * b.height;
}

/** The boxes of an element, or of its content if it has none. @param {Node} node @returns {DOMRect[]} */
function boxesOf(node) {
  const image = node instanceof HTMLAreaElement && mappedImage(node);
  if (image) return [areaBox(node, image.getBoundingClientRect())];
  const range = new Range();
  if (!(node instanceof Element)) range.selectNodeContents(node);
  const all = (node instanceof Element ? node : range).getClientRects();
  const boxes = [...all].filter((box) => box.width > 1 && box.height > 1);
  if (!boxes.length) someChild(node, (child) => boxes.push(...boxesOf(child)) > 8);
  return boxes.slice(0, 8);
}

const SPOTS = [0.5, 0.25, 0.75, 0.04, 0.96];

/** Points of a box that are in the viewport, the middle first. @param {DOMRect} box @returns {Generator<Point>} */
export function* spots(box) {
  const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
  const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
  if (width < 1 || height < 1) return;
  for (const down of SPOTS) {
    for (const across of SPOTS) yield { x: Math.floor(left + width * across), y: Math.floor(top + height * down) };
  }
}

/** @param {Element} el */
export function bringIntoView(el, block = /** @type {ScrollLogicalPosition} */ ("center")) {
  const boxed = nearest(mappedImage(el) || el, (up) => up.getClientRects().length);
  boxed?.scrollIntoView({ block, inline: block === "center" ? "center" : "nearest", behavior: "instant" });
  wantFrame();
}

/** Throws while the element is on the move. @param {Element} el */
export function checkStill(el) {
  if (isScrolling() || nearest(el, (up) => unfinished(up.getAnimations(), false).length)) {
    throw new Refusal("timeout", "keeps moving; wait until the page is at rest", 2.5 * PATIENCE);
  }
}

/** The refusal for an element that lies under `cover`. @param {Element} el @param {Element | null} cover */
export function covered(el, cover) {
  if (!cover) return new Refusal("obstructed", "is outside the viewport, and scrolling does not bring it in", PATIENCE);
  if (holds(el, cover)) {
    return new Refusal(
      "obstructed",
      `is filled by other controls, such as ${describe(nearest(cover, isControl) ?? cover)}; use one of those`,
    );
  }
  if (holds(cover, el)) {
    return new Refusal(
      "obstructed",
      "takes no pointer input at the moment; something else on the page may need closing first",
      PATIENCE,
    );
  }
  const top = nearest(cover, (up) => holds(parentOf(up) ?? up, el)) ?? cover;
  const dialogs = queryAll("dialog,[role=dialog],[role=alertdialog]").filter((d) => holds(top, d) && isShown(d));
  return new Refusal("obstructed", `is covered by ${describe(dialogs.at(-1) ?? top)}; close that first`, PATIENCE);
}

/** Whether a click on `hit` goes first to a part of `el` with a listener of its own, such as a closing cross.
 * @param {Element} el @param {Element | null} hit */
const listensInside = (el, hit) =>
  !!hit &&
  holds(el, hit) &&
  (nearest(hit, (up) => up === el || (heard.get(up) ?? 0) & CLICKS) !== el ||
    (isNamedCell(el) && getComputedStyle(hit).cursor !== getComputedStyle(el).cursor));

/** @param {Element} el @param {(hit: Element | null) => boolean} accepts
 * @returns {Point & {scrolled: boolean}} */
export function findPoint(el, accepts) {
  const drawn = surfaces(el).filter((s) => getComputedStyle(s).visibility === "visible" && boxesOf(s).length);
  if (!drawn.length)
    throw new Refusal("not_visible", "is hidden; open what holds it, or take a new snapshot", PATIENCE);
  /** @type {Element | null} */
  let cover = null;
  const place = () =>
    drawn
      .map((surface) => surface.getBoundingClientRect())
      .map((b) => `${b.x},${b.y}`)
      .join();
  const before = place();
  for (const block of /** @type {const} */ ([null, "center", "end", "start"])) {
    for (const surface of drawn) {
      if (block) bringIntoView(surface, block);
      /** @type {Point | undefined} */
      let shared;
      for (const box of boxesOf(surface)) {
        for (const point of spots(box)) {
          const hit = hitAt(point.x, point.y);
          if (!accepts(hit)) {
            if (block) cover ??= hit;
          } else if (listensInside(surface, hit)) {
            shared ??= point;
          } else {
            return { ...point, scrolled: place() !== before };
          }
        }
      }
      if (shared) return { ...shared, scrolled: place() !== before };
    }
  }
  bringIntoView(drawn[0]);
  throw covered(el, cover);
}

/** Carries a point of a frame's viewport over to this document's. @param {Element} frame @param {Point} point */
export function fromFrame(frame, point) {
  const el = /** @type {HTMLElement} */ (frame);
  const style = getComputedStyle(el);
  // Flat transforms map the middle of a box to the middle of its bounds, so only their turn and scale are needed.
  let matrix = new DOMMatrix().scale(el.currentCSSZoom);
  nearest(el, (up) => {
    const { transform, rotate, scale } = getComputedStyle(up);
    const turn = /^\S+$/.test(rotate) && rotate !== "none" ? `rotate(${rotate}) ` : "";
    const grow = scale === "none" ? "" : `scale(${scale.split(" ").slice(0, 2)}) `;
    const { a, b, c, d } = new DOMMatrix(turn + grow + (transform === "none" ? "" : transform));
    matrix = new DOMMatrix([a, b, c, d, 0, 0]).multiply(matrix);
  });
  const { x, y } = matrix.transformPoint({
    x: point.x + el.clientLeft + Number.parseFloat(style.paddingLeft) - el.offsetWidth / 2,
    y: point.y + el.clientTop + Number.parseFloat(style.paddingTop) - el.offsetHeight / 2,
  });
  const box = el.getBoundingClientRect();
  return { x: box.x + box.width / 2 + x, y: box.y + box.height / 2 + y };
}

/** Like findPoint, for a given point inside a frame. @param {Element} frame @param {Point} inner */
export function throughFrame(frame, inner) {
  checkStill(frame);
  let point = fromFrame(frame, inner);
  if (hitAt(point.x, point.y) === frame) return { ...point, scrolled: false };
  // The frame may be larger than what scrolls it, so it is the point that goes to the middle of each scroller.
  nearest(parentOf(frame), (up) => {
    const page = up === document.scrollingElement;
    if (!page && !/auto|scroll/.test(getComputedStyle(up).overflow)) return;
    const box = page ? new DOMRect(0, 0, innerWidth, innerHeight) : up.getBoundingClientRect();
    const left = point.x < box.left || point.x >= box.right ? point.x - box.x - box.width / 2 : 0;
    up.scrollBy({ top: point.y - box.y - box.height / 2, left, behavior: "instant" });
    point = fromFrame(frame, inner);
  });
  wantFrame();
  const hit = hitAt(point.x, point.y);
  if (hit !== frame) throw covered(frame, hit);
  return { ...point, scrolled: true };
}
