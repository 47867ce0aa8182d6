// The walk that turns a document into lines, in reading order.

import { reaction } from "./clickable.js";
import { isMuted, isRestyled, writeControl, writeLabel } from "./controls.js";
import { clip, isFrame, isLeaf, memo, nearest, shadowOf, someChild, UNDRAWN } from "./dom.js";
import { escapes, FULLY_VISIBLE, isBanished, isClipped, isInkless } from "./hidden.js";
import { looseBoxes, suspect, watch } from "./index.js";
import { FRAME, Lines } from "./lines.js";
import { accessibleName, givenName } from "./names.js";
import { entryFor } from "./refs.js";
import { isControlRole, roleOf } from "./roles.js";
import { scrolled } from "./states.js";
import { writeText } from "./text.js";

/** What an element takes over from its ancestors.
 * @typedef {object} Context
 * @property {string} cursor
 * @property {Element | null} clipper the box that cuts everything here away
 * @property {boolean} named whether a control's name has given the text already
 * @property {string} items what the children react to, as their list listens for them
 * @property {boolean} floating in a fixed box or a dialog
 * @property {boolean} tall whether the nearest measured box is too tall to say where its content is
 * @property {number} top of the nearest scrolling box, within the viewport
 * @property {number} bottom */

/** Without these, "10³" would read 103, and a price that is struck out would count. */
const INLINE_MARKS = new Map([
  ["sup", ["^"]],
  ["s", ["~~", "~~"]],
  ["del", ["~~", "~~"]],
  ["strike", ["~~", "~~"]],
]);

export class Walk {
  out = new Lines();
  /** @type {import("./refs.js").Entry[]} */
  shown = [];
  /** The walk gives up past this many characters. */
  budget = Infinity;
  /** Whether lines get their distance from the viewport. */
  measured = false;
  /** Boxes further from the viewport are skipped. */
  margin = Infinity;
  /** How many options of a select are listed. */
  options = 25;
  /** Whether something was left out. */
  partial = false;
  /** @type {Context} */
  start = {
    cursor: "auto",
    clipper: null,
    named: false,
    items: "",
    floating: false,
    tall: true,
    top: 0,
    bottom: innerHeight,
  };
  /** Elements that are far away, but hold something near. @type {Set<Element> | null} */
  needed = null;

  /** @param {Element | null} root */
  run(root) {
    if (root) this.element(root, this.start);
    this.out.end();
    return this;
  }

  /** @param {number} top @param {number} bottom @param {Context} at */
  distance(top, bottom, at) {
    return Math.max(at.top - bottom, top - at.bottom, -bottom, top - this.start.bottom, at.floating ? -1 : 0);
  }

  /** Whether nothing in the element is near the viewport. @param {Element} el @param {DOMRect} box @param {Context} at */
  isFar(el, box, at) {
    if (this.out.joined || this.distance(box.top, box.bottom, at) <= this.margin) return false;
    // Content may flow out of the bottom of its box.
    if (box.top < 0 && this.distance(box.top, box.top + Math.max(box.height, el.scrollHeight), at) <= this.margin)
      return false;
    if (!this.needed) {
      const needed = new Set();
      for (const loose of looseBoxes()) {
        const { top, bottom } = loose.getBoundingClientRect();
        if (this.distance(top, bottom, this.start) <= this.margin)
          nearest(loose, (up) => needed.has(up) || !needed.add(up));
      }
      this.needed = needed;
    }
    return !this.needed.has(el);
  }

  /** @param {Element} el @param {Context} at */
  element(el, at) {
    const tag = el.localName;
    const out = this.out;
    if (UNDRAWN.has(tag)) return;
    if (tag === "br") return out.edge();
    const style = getComputedStyle(el);
    const display = style.display;
    if (display === "none") return;
    const boxed = display !== "inline" && display !== "contents";
    let box = this.measured && (boxed || at.tall) ? el.getBoundingClientRect() : null;
    if (box && !box.width && !box.height) box = null;
    if (box && this.isFar(el, box, at)) {
      this.partial = true;
      return out.end();
    }

    const role = roleOf(el, tag);
    let visible = display !== "contents" && el.checkVisibility(FULLY_VISIBLE);
    if (!visible) {
      // A child can undo `visibility`, but not `opacity`.
      if (display !== "contents" && (!el.checkVisibility() || (style.opacity === "0" && !isRestyled(el)))) return;
      visible = style.visibility === "visible";
    }
    if (isMuted(el)) return;
    let scroll = "";
    if (boxed) {
      const entered = this.enterBox(el, style, box, at);
      if (!entered) return;
      [at, scroll] = entered;
    }
    if (at.clipper) visible = false;
    if (box) {
      if (role.endsWith("dialog")) at = { ...at, floating: true };
      const tall = !!scroll || box.height > this.start.bottom;
      if (tall !== at.tall) at = { ...at, tall };
      out.distance = this.distance(box.top, box.bottom, at);
    }

    const cursor = style.cursor;
    const ownsClicks = at.named || isControlRole(role);
    const reacts = ownsClicks ? "" : at.items || reaction(el, cursor === at.cursor ? "" : cursor);
    const items = reacts.startsWith(">") ? reacts.slice(1) : "";
    if (cursor !== at.cursor || items !== at.items) at = { ...at, cursor, items };

    const cell = display === "table-cell" && out.joined > 0;
    const breaks = boxed && !cell && !/^(inline|ruby|math)/.test(display);
    if (breaks) out.edge();
    else if (boxed) out.gap = true;

    /** @type {Context | null} */
    let inside = at;
    if (visible) {
      const as = role || (items === "draggable" ? "droppable" : items ? "" : reacts) || (scroll && "scrollable");
      if (isFrame(el)) return this.frame(el);
      if (as) inside = writeControl(this, el, as, scroll, at);
      else if (tag === "label") inside = writeLabel(this, /** @type {HTMLLabelElement} */ (el), at);
      else if ((tag === "img" || tag === "svg" || tag === "i") && !at.named) this.image(el);
    }
    if (inside && !(boxed && style.contentVisibility === "hidden")) {
      const writes = visible && !inside.named && (tag !== "details" || el.hasAttribute("open"));
      const markdown = breaks ? this.openBlock(el, tag, style, display) : null;
      const [opens, closes] = (writes && !boxed && INLINE_MARKS.get(tag)) || [];
      const marked = opens && isLeaf(el) && el.textContent?.trim();
      if (marked) out.words(opens);
      this.children(el, writes ? style : null, inside);
      if (marked && closes) out.words(closes);
      if (markdown?.joins) out.joined--;
      if (markdown?.prefix) out.prefix = "";
    }

    if (cell) out.words(" | ");
    else if (breaks) out.edge();
    else if (boxed) out.gap = true;
    if (box && breaks) out.distance = this.distance(box.bottom, box.bottom, at);
  }

  /** Works out what a box does to its content: the context, and how far it is scrolled. Null if it hides all.
   * @param {Element} el @param {CSSStyleDeclaration} style @param {DOMRect | null} box @param {Context} at
   * @returns {[Context, string] | null} */
  enterBox(el, style, box, at) {
    const position = style.position;
    if (isBanished(el, style, position) && !isRestyled(el)) return null;
    if (at.clipper && escapes(el, position, at.clipper)) at = { ...at, clipper: null };
    if (position === "fixed" && box) {
      at = { ...at, floating: box.height < 0.9 * this.start.bottom, top: 0, bottom: this.start.bottom };
    }
    if (style.overflow === "visible" || el === document.documentElement || isRestyled(el)) return [at, ""];
    if (isClipped(el, style)) return [{ ...at, clipper: el }, ""];
    // The body's overflow is the viewport's, unless the root has its own.
    if (el === document.body && getComputedStyle(document.documentElement).overflow === "visible") return [at, ""];
    const scroll = scrolled(el, style);
    if (scroll && box) at = { ...at, top: Math.max(at.top, box.top), bottom: Math.min(at.bottom, box.bottom) };
    return [at, scroll];
  }

  /** Starts the Markdown that a block calls for. Low rows, of tables or not, become one line.
   * @param {Element} el @param {string} tag @param {CSSStyleDeclaration} style @param {string} display */
  openBlock(el, tag, style, display) {
    const role = el.getAttribute("role");
    const level = /^h[1-6]$/.test(tag) ? +tag[1] : role === "heading" ? Math.min(6, Number(el.ariaLevel) || 2) : 0;
    const tableRow = display === "table-row" && el.getBoundingClientRect().height <= 200;
    const across = display === "flex" ? style.flexDirection[0] === "r" : role === "row";
    const joins = tableRow || level > 0 || (across && el.getBoundingClientRect().height <= 80);
    const prefix = level > 0 ? `${"#".repeat(level)} ` : tableRow ? "| " : tag === "li" ? bullet(el, style) : "";
    if (prefix && !this.out.line) this.out.prefix = prefix;
    if (joins) this.out.joined++;
    return { joins, prefix };
  }

  /** @param {Element} el @param {CSSStyleDeclaration | null} style null if the element's own text is not to be written
   * @param {Context} at */
  children(el, style, at) {
    const root = shadowOf(el);
    if (root) watch(root);
    if (isLeaf(el) && !(this.measured && at.tall)) {
      const text = style && el.textContent;
      if (text === "") suspect(el);
      else if (style && text && !isInkless(el, style)) writeText(this, text, el, style, at);
      return;
    }
    /** @type {boolean | undefined} */
    let inkless;
    someChild(el, (node) => {
      const type = node.nodeType;
      if (type === 1) {
        this.element(/** @type {Element} */ (node), at);
      } else if (type === 3 && style) {
        const text = /** @type {Text} */ (node).data;
        if (inkless === undefined && text.trim()) inkless = isInkless(el, style);
        if (!inkless) writeText(this, text, node, style, at);
      }
      if (this.out.size <= this.budget) return false;
      this.partial = true;
      return true;
    });
    if (style && !root && !el.firstChild) suspect(el);
  }

  /** @param {Element} el */
  image(el) {
    const name = givenName(el);
    if (name) this.out.words(` ![${clip(name, 200)}] `, el);
    const map = el.getAttribute("usemap")?.slice(1);
    const areas = map ? document.querySelectorAll(`map[name="${CSS.escape(map)}"] area[href]`) : [];
    for (const area of areas) writeControl(this, area, "link", "", this.start);
  }

  /** @param {Element} el */
  frame(el) {
    if (el.clientWidth <= 1 || el.clientHeight <= 1) return;
    this.out.alone(FRAME + entryFor(el, "iframe", accessibleName(el, "iframe")).id);
  }
}

/** @param {Element} item @param {CSSStyleDeclaration} style */
export function bullet(item, style) {
  const list = item.parentElement;
  if (!(list instanceof HTMLOListElement) || style.listStyleType !== "decimal") return "- ";
  return `${ordinals(list).get(item)}. `;
}

const ordinals = memo((/** @type {HTMLOListElement} */ list) => {
  const items = [...list.querySelectorAll(":scope > li")];
  const step = list.reversed ? -1 : 1;
  let n = (list.reversed && !list.hasAttribute("start") ? items.length : list.start) - step;
  return new Map(
    items.map((item) => {
      n = item.hasAttribute("value") ? /** @type {HTMLLIElement} */ (item).value : n + step;
      return [item, n];
    }),
  );
});
