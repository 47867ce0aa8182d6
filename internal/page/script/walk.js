// The walk that turns a document into lines, in reading order.

import { reaction } from "./clickable.js";
import { clip, collapse, denoise, isFrame, labelsOf, memo, shadowOf, someChild, tidy, UNDRAWN } from "./dom.js";
import { escapes, FULLY_VISIBLE, isBanished, isClipped, isForScreenReaders, isShown } from "./hidden.js";
import { suspect, watch } from "./index.js";
import { FRAME, Lines, LONG_LINE } from "./lines.js";
import { accessibleName, contentText, fieldValue, givenName, labelText } from "./names.js";
import { entryFor, nameOf, notation, quote } from "./refs.js";
import { controlsIn, FIELDS, isControlRole, roleOf } from "./roles.js";
import { hint, LONG_VALUE, scrolled, statesOf } from "./states.js";

/** What an element takes over from its ancestors.
 * @typedef {object} Context
 * @property {string} cursor
 * @property {Element | null} clipper the box that cuts everything here away
 * @property {boolean} named whether a control's name has given the text already
 * @property {string} items what the children react to, as their list listens for them
 * @property {boolean} floating in a fixed box or a dialog
 * @property {number} top of the nearest scrolling box, within the viewport
 * @property {number} bottom */

/** Controls that pages hide and draw anew, usually in their label. @param {Element} el */
const isRestyled = (el) =>
  el.matches("input:is([type=checkbox],[type=radio],[type=file],[type=range],[role],:focus),select");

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
  /** Elements that are not skipped, as something in them is near. @type {Set<Element>} */
  needed = new Set();
  /** How many options of a select are listed. */
  options = 25;
  /** Whether something was left out. */
  partial = false;
  /** @type {Context} */
  context = { cursor: "auto", clipper: null, named: false, items: "", floating: false, top: 0, bottom: innerHeight };

  /** @param {Element | null} root */
  run(root) {
    if (root) this.element(root, this.context);
    this.out.end();
    return this;
  }

  /** @param {number} top @param {number} bottom @param {Context} at */
  distance(top, bottom, at) {
    return Math.max(at.top - bottom, top - at.bottom, -bottom, top - this.context.bottom, at.floating ? -1 : 0);
  }

  /** @param {Element} el @param {Context} at */
  element(el, at) {
    const tag = el.localName;
    const out = this.out;
    if (UNDRAWN.has(tag)) return;
    if (tag === "br") return out.edge();
    const box = this.measured ? el.getBoundingClientRect() : null;
    if (box && (box.width || box.height)) {
      let distance = this.distance(box.top, box.bottom, at);
      if (distance > this.margin && box.top < 0)
        distance = this.distance(box.top, box.top + Math.max(box.height, el.scrollHeight), at);
      if (distance > this.margin && !out.joined && !this.needed.has(el)) {
        this.partial = true;
        return out.end();
      }
      out.distance = distance;
    }

    const style = getComputedStyle(el);
    const display = style.display;
    if (display === "none") return;
    const role = roleOf(el, tag);
    const block = display !== "inline" && display !== "contents";
    let visible = display === "contents" ? style.visibility === "visible" : el.checkVisibility(FULLY_VISIBLE);
    if (!visible && display !== "contents") {
      if (!el.checkVisibility()) return;
      // A child can undo `visibility`, but not `opacity`.
      if (style.opacity === "0" && !(role && isRestyled(el))) return;
      visible = style.visibility === "visible";
    }
    if (el.hasAttributes() && isMuted(el)) return;

    let scroll = "";
    if (block) {
      const position = style.position;
      if (position !== "static") {
        if (isBanished(el, style) && !(role && isRestyled(el))) return;
        if (at.clipper && escapes(el, position, at.clipper)) at = { ...at, clipper: null };
        if (position === "fixed" && box)
          at = { ...at, floating: box.height < 0.9 * innerHeight || !!role, top: 0, bottom: innerHeight };
      }
      if (style.overflow !== "visible" && tag !== "html" && !(role && isRestyled(el))) {
        if (isClipped(el, style)) at = { ...at, clipper: el };
        else if (tag !== "body" || el.scrollTop || getComputedStyle(document.documentElement).overflow !== "visible")
          scroll = scrolled(el, style);
        if (scroll && box) at = { ...at, top: Math.max(at.top, box.top), bottom: Math.min(at.bottom, box.bottom) };
      }
    }
    if (at.clipper) visible = false;

    const cursor = style.cursor;
    const reacts = role ? "" : at.named ? "" : at.items || reaction(el, cursor === at.cursor ? "" : cursor);
    const items = reacts[0] === ">" ? reacts.slice(1) : "";
    if (cursor !== at.cursor || items !== at.items) at = { ...at, cursor, items };

    const breaks = block && !display.startsWith("inline") && !display.startsWith("ruby") && display !== "math";
    if (display === "table-cell") out.gap = true;
    else if (breaks) out.edge();
    else if (block) out.gap = true;

    /** @type {Context | null} */
    let inside = at;
    if (visible) {
      if (isFrame(el)) return this.frame(el);
      const as = role || (items === "draggable" ? "droppable" : items ? "" : reacts) || (scroll && "scrollable");
      if (as) inside = this.control(el, as, scroll, at);
      else if (tag === "label") inside = this.label(/** @type {HTMLLabelElement} */ (el), at);
      else if (tag === "img" || tag === "svg" || tag === "i") inside = this.image(el, at);
    }
    if (inside && !(block && style.contentVisibility === "hidden")) {
      if (breaks) this.block(el, tag, style, display, inside, visible, box);
      else this.children(el, style, inside, visible, box);
    }

    if (display === "table-cell" && out.joined) out.words(" | ");
    else if (breaks) out.edge();
    else if (block) out.gap = true;
    if (box && breaks) out.distance = this.distance(box.bottom, box.bottom, at);
  }

  /** Walks a block's children, with the Markdown that the block calls for.
   * @param {Element} el @param {string} tag @param {CSSStyleDeclaration} style @param {string} display
   * @param {Context} at @param {boolean} visible @param {DOMRect | null} box */
  block(el, tag, style, display, at, visible, box) {
    const out = this.out;
    const height = () => (box ?? el.getBoundingClientRect()).height;
    const role = el.getAttribute("role");
    const level = /^h[1-6]$/.test(tag) ? +tag[1] : role === "heading" ? Math.min(6, Number(el.ariaLevel) || 2) : 0;
    const row = display === "table-row" && height() <= 200;
    const joins =
      row || level || ((display === "flex" ? style.flexDirection[0] === "r" : role === "row") && height() <= 80);
    const prefix = level > 0 ? `${"#".repeat(level)} ` : row ? "| " : tag === "li" ? bullet(el, style) : "";
    if (prefix && !out.line) out.prefix = prefix;
    if (joins) out.joined++;
    this.children(el, style, at, visible, box);
    if (joins) out.joined--;
    if (prefix) out.prefix = "";
  }

  /** @param {Element} el @param {CSSStyleDeclaration} style @param {Context} at @param {boolean} visible
   * @param {DOMRect | null} box */
  children(el, style, at, visible, box) {
    const root = shadowOf(el);
    if (root) watch(root);
    else if (!el.firstChild && visible) suspect(el);
    const writes = visible && !at.named && !(el.localName === "details" && !el.hasAttribute("open"));
    const tall = !!box && box.height > this.context.bottom;
    someChild(el, (node) => {
      const type = node.nodeType;
      if (type === 1) this.element(/** @type {Element} */ (node), at);
      else if (type === 3 && writes) this.text(/** @type {Text} */ (node), style, at, tall);
      if (this.out.size <= this.budget) return false;
      this.partial = true;
      return true;
    });
  }

  /** @param {Text} node @param {CSSStyleDeclaration} style @param {Context} at
   * @param {boolean} tall whether the parent's box is too tall to say where the text is */
  text(node, style, at, tall) {
    const out = this.out;
    const data = node.data;
    const blank = !/\S/.test(data);
    if (blank && !out.line && data.length < 2) return;
    if (!blank && style.fontSize === "0px") return;
    const kept =
      (!out.line || /\n| {2}|\t/.test(data)) &&
      !out.joined &&
      style.getPropertyValue("white-space-collapse") !== "collapse";
    if (!kept && (blank || (!tall && data.length <= LONG_LINE))) return out.words(blank ? " " : collapse(data), node);

    const rows = kept
      ? denoise(data)
          .replace(/[^\S\n\t]/g, " ")
          .split("\n")
      : [collapse(data)];
    const length = rows.reduce((sum, row) => sum + row.length + 1, 0);
    const box = tall && !blank ? textBox(node) : null;
    let done = 0;
    rows.forEach((row, i) => {
      if (i) out.end();
      for (const piece of row.length > LONG_LINE ? (row.match(/.{1,800}(?: |$)|.{1,800}/gu) ?? []) : [row]) {
        if (box) {
          const [from, to] =
            rows.length > 1
              ? [i / rows.length, (i + 1) / rows.length]
              : [done / length, (done + piece.length) / length];
          out.distance = this.distance(box.top + box.height * from, box.top + box.height * to, at);
          done += piece.length;
        }
        if (box && out.distance > this.margin) this.partial = true;
        else if (out.size > this.budget) return;
        else if (!kept) out.words(piece, node);
        else if (piece) out.write(piece, node);
        if (row.length > LONG_LINE) out.end();
      }
    });
  }

  /** Writes an element that gets a ref. Returns the context for its children, or null if they add nothing.
   * @param {Element} el @param {string} role @param {string} scroll @param {Context} at */
  control(el, role, scroll, at) {
    const out = this.out;
    const name = nameOf(el, role);
    const entry = entryFor(el, role, name);
    this.shown.push(entry);
    const native = el.matches("input,textarea,select,progress,meter,canvas,video,audio");
    const plain = role === "clickable" || role === "draggable";
    if (!native && !plain && !isControlRole(role)) {
      if (role.endsWith("dialog") && this.measured) out.distance = Math.min(out.distance, out.distance ? Infinity : -1);
      out.control(notation(entry, scroll && role !== "scrollable" ? ` scrollable${scroll}` : scroll));
      out.edge();
      return role.endsWith("dialog") ? { ...at, floating: true } : at;
    }

    let states = statesOf(el, role, name, this.options);
    const nests = !native && (el.firstElementChild || shadowOf(el)) && controlsIn(el, 1, plain).length > 0;
    const field = FIELDS.has(role);
    if (!native && !field && !nests && (el.hasAttribute("aria-label") || el.hasAttribute("aria-labelledby"))) {
      const other = plain ? givenName(el) : contentText(el);
      if (/[\p{L}\d]/u.test(other) && !name.toLowerCase().includes(other.toLowerCase())) {
        states += ` ${plain ? "label" : "text"}=${quote(clip(other, 200))}`;
      }
    }
    out.control(notation(entry, name ? states : states + hint(el)));
    if (field) {
      const value = states.includes(" value-follows") ? denoise(fieldValue(el)) : "";
      if (value.length > LONG_VALUE)
        for (const line of value.match(/.{1,1000}/gu) ?? []) out.alone(line.replace(/[^\S\t]/g, " "));
      return nests ? { ...at, named: true } : null;
    }
    if (name.length > (plain ? 120 : 300) || (plain && nests)) return at;
    return nests ? { ...at, named: true } : null;
  }

  /** A label's text is its control's name, and is not said twice. @param {HTMLLabelElement} el @param {Context} at */
  label(el, at) {
    const control = el.control;
    if (!control) return at;
    const role = roleOf(control);
    if (!role) return at;
    if (!isRestyled(control)) {
      if (!isShown(control)) return at;
    } else if (!control.checkVisibility({ visibilityProperty: true }) || isMuted(control)) {
      // The label is all that there is to click.
      if (!control.matches("[type=checkbox],[type=radio],[type=file]") || labelsOf(control)[0] !== el) return at;
      this.control(control, role, "", at);
    }
    const text = labelText(el, control);
    return text.length <= 300 && accessibleName(control, role).includes(text) ? { ...at, named: true } : at;
  }

  /** @param {Element} el @param {Context} at */
  image(el, at) {
    const name = at.named ? "" : givenName(el);
    if (name) this.out.words(` ![${clip(name, 200)}] `, el);
    return at;
  }

  /** @param {Element} el */
  frame(el) {
    if (el.clientWidth <= 1 || el.clientHeight <= 1) return;
    this.out.alone(FRAME + entryFor(el, "iframe", tidy(accessibleName(el, "iframe"))).id);
  }
}

/** Whether the page takes an element out of what is read aloud. A visible twin of text that is only for
 * screen readers stays, or neither would be shown. @param {Element} el */
function isMuted(el) {
  if (el.hasAttribute("inert")) return true;
  if (el.getAttribute("aria-hidden") !== "true") return false;
  return ![el.previousElementSibling, el.nextElementSibling].some(
    (twin) => twin?.textContent && isForScreenReaders(twin),
  );
}

/** @param {Element} item @param {CSSStyleDeclaration} style */
function bullet(item, style) {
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

/** @param {Text} node */
function textBox(node) {
  const range = new Range();
  range.selectNodeContents(node);
  return range.getBoundingClientRect();
}
