// The row around a control: the text that tells one "Delete" from the next.

import { alike, holds, isEditor, isLeaf, memo, nearest, parentOf, someChild, tidy, UNDRAWN } from "./dom.js";
import { fieldValue } from "./names.js";
import { controlsIn } from "./roles.js";

/** @typedef {object} Row
 * @property {Element} el
 * @property {"row" | "neighbours" | "dialog" | "line" | "headings"} kind the last three are for a control
 *   whose name is unique
 * @property {string[]} pieces its text as it was shown
 * @property {string} [key] what its attributes said of its identity
 * @property {"pointer" | "click" | "edit"} [excuse] what the agent is doing in it
 * @property {string | true} [ticking] what its numbers last read, or that they keep changing */

const PIECES = 24;
/** Starts a piece that is inside a link or button. Those come and go as the pointer moves. */
const ACTION = "\x03";
const AGE = /^(just now|now|.{1,20} ago)$/i;

/** What a field held before an agent edited it. @type {WeakMap<Element, string>} */
const unedited = new WeakMap();

/** @param {Element} field */
export function noteEdit(field) {
  if (!unedited.has(field)) unedited.set(field, tidy(fieldValue(field)));
}

/** Adds the texts under `node` to `pieces`. Hidden text counts, so that hovering changes nothing; so pieces are
 * never shown to an agent.
 * @param {Node} node @param {string[]} pieces @param {number} limit @returns {boolean} whether it is full */
function gather(node, pieces, limit, mark = "") {
  let text = "";
  if (node.nodeType === 3) {
    text = /** @type {Text} */ (node).data;
  } else if (node instanceof Element) {
    const tag = node.localName;
    if (UNDRAWN.has(tag) || tag === "select") return false;
    if (tag === "a" || tag === "button") mark = ACTION;
    if (tag === "img") {
      text = node.getAttribute("alt") ?? "";
    } else if (tag === "input" || tag === "textarea" || (node.hasAttribute("contenteditable") && isEditor(node))) {
      const unwritten = node.matches("[type=hidden],[type=file],[type=checkbox],[type=radio]");
      text = unwritten ? "" : (unedited.get(node) ?? fieldValue(node));
    } else if (isLeaf(node)) {
      text = node.textContent ?? "";
    } else {
      return someChild(node, (child) => gather(child, pieces, limit, mark));
    }
  }
  text = tidy(text);
  if (text) pieces.push(mark + (text.endsWith("o") || text.endsWith("w") ? text.replace(AGE, "ago") : text));
  return pieces.length >= limit;
}

/** @param {Node} node */
export function piecesOf(node, limit = PIECES) {
  /** @type {string[]} */
  const pieces = [];
  gather(node, pieces, limit);
  return pieces;
}

const rowPieces = memo((/** @type {Element} */ el) => piecesOf(el));
const headingsIn = memo((/** @type {Element} */ el) => [...el.querySelectorAll("h1,h2,h3,h4,h5,h6,[role=heading]")]);

/** @param {Element} section @param {Element} control */
function headingsBefore(section, control) {
  const anchor = nearest(control, (up) => section.contains(up)) ?? control;
  return headingsIn(section).filter((h) => h.compareDocumentPosition(anchor) === Node.DOCUMENT_POSITION_FOLLOWING);
}

/** @param {Element} el @param {Row["kind"]} kind @param {Element} control */
function read(el, kind, control) {
  if (kind === "headings")
    return headingsBefore(el, control)
      .slice(-PIECES)
      .map((h) => rowPieces(h).join(" "));
  if (kind !== "neighbours") return rowPieces(el);
  /** @type {string[]} */
  const pieces = [];
  let node = el.previousSibling;
  for (; node && pieces.length < 3; node = node.previousSibling) pieces.unshift(...piecesOf(node, 3));
  const before = pieces.length;
  for (node = el.nextSibling; node && pieces.length < before + 3; node = node.nextSibling) gather(node, pieces, 9);
  return pieces;
}

/** Rows can read alike and still differ, as in a data-id. @param {Element} el */
function keyOf(el) {
  const keys = el.getAttributeNames().filter((name) => /^data-(.*-)?(id|key)$/.test(name));
  return keys.map((name) => el.getAttribute(name)).join();
}

/** @param {Element} el @param {Row["kind"]} kind @param {Element} control @returns {Row} */
export const rowAt = (el, kind, control) => ({
  el,
  kind,
  pieces: read(el, kind, control),
  key: keyOf(el) + keyOf(control),
});

/** @param {Element} el */
const isRow = (el) =>
  el.localName === "li" || el.localName === "tr" || /^(row|listitem)$/.test(el.getAttribute("role") ?? "");

/** Finds the row of a control. `twins` are the nearest controls of the same role and name.
 * @param {Element} el @param {string} role @param {Element[]} twins @returns {Row | null} */
export function findRow(el, role, twins) {
  const saysMore = (/** @type {Element} */ up) =>
    !(up.firstChild === el && up.lastChild === el) && rowPieces(up).length > rowPieces(el).length;
  if (twins.length) {
    // The row is the most that is this control's alone.
    let top = el;
    const shared = (/** @type {Element} */ up) => twins.some((twin) => holds(up, twin));
    for (let up = parentOf(el); up && !shared(up); up = parentOf(up)) {
      top = up;
      if (isRow(top) && saysMore(top)) break;
    }
    return rowAt(top, saysMore(top) ? "row" : "neighbours", el);
  }
  const row = nearest(el, isRow);
  if (row && saysMore(row)) return rowAt(row, "row", el);
  if (role === "link" || role === "text" || role === "option") return null;
  const dialog = role === "button" && nearest(el, (up) => up.matches("dialog,[role=dialog],[role=alertdialog]"));
  if (dialog) return rowAt(dialog, "dialog", el);
  const line = (role === "button" || role === "clickable") && nearest(el, saysMore);
  if (line && line !== document.body && line.getBoundingClientRect().height < 2.5 * el.getBoundingClientRect().height) {
    const ofControls = controlsIn(line, PIECES).reduce((sum, control) => sum + rowPieces(control).length, 0);
    if (rowPieces(line).length > ofControls) return rowAt(line, "line", el);
  }
  const section = nearest(parentOf(el), (up) => headingsBefore(up, el).length);
  return section && rowAt(section, "headings", el);
}

/** The pieces that `all` has beyond `some`, or null if it lacks one. @param {string[]} some @param {string[]} all */
function surplus(some, all) {
  let found = 0;
  const rest = all.filter((piece) => found < PIECES && !(piece === some[found] && ++found));
  return found >= some.length ? rest : null;
}

/** The words of a row, from its first that is not a mere number. @param {string[]} pieces */
const leadWords = (pieces) =>
  pieces
    .join(" ")
    .replace(/^(?:[^\p{L}\s]+\s+)+/u, "")
    .split(" ");

/** Whether the row still begins with words that none of the rows beside it does.
 * @param {Row} row @param {string[]} now */
function keepsItsLead(row, now) {
  const [was, is] = [leadWords(row.pieces), leadWords(now)];
  const same = was.findIndex((word, i) => word !== is[i]);
  const lead = was.slice(0, same < 0 ? was.length : same);
  if (row.kind !== "row" || !lead.length) return false;
  const others = [...(row.el.parentElement?.children ?? [])].filter(
    (other) => other !== row.el && alike(other, row.el),
  );
  if (!others.length) return now[0] === row.pieces[0] && (lead.length > 1 || !/^\d+$/.test(was[1] ?? ""));
  return !others.some((other) => leadWords(piecesOf(other, 8)).slice(0, lead.length).join() === lead.join());
}

const NUMBER = /[-+−]?\d[\d.,]*/g;
/** A number that counts time or money, and so is no id. */
const MEASURE = /\d+([.:]\d+)+|\d+ ?(%|(s|m|secs?|seconds?|mins?|minutes?)\b)/g;

/** Says whether a row still is the one that was shown. "unsure" is for numbers that changed once: if they
 * change again by themselves, they are a clock or a price and say nothing about which row it is.
 * @param {Row} row @param {Element} el the control @returns {"same" | "unsure" | "other"} */
export function compareRow(row, el) {
  if (!holds(row.el, el) || (row.key && row.key !== keyOf(row.el) + keyOf(el))) return "other";
  const now = read(row.el, row.kind, el);
  if (now.length === row.pieces.length && now.every((piece, i) => piece === row.pieces[i])) return "same";
  const added = surplus(
    row.pieces,
    now.length === PIECES && row.kind !== "headings" ? piecesOf(row.el, 2 * PIECES) : now,
  );
  const removed = now[0] === row.pieces[0] && now.length > rowPieces(el).length ? surplus(now, row.pieces) : null;
  if (added && (row.excuse || row.kind === "headings")) return "same";
  if (row.kind !== "neighbours" && (added ?? removed)?.every((piece) => piece[0] === ACTION)) return "same";

  // What the agent's own edit does to a row, and a click to the words beside its own button, as in a counter.
  const unique = row.kind !== "row" && row.kind !== "neighbours";
  if (row.excuse === "edit" ? unique || keepsItsLead(row, now) : row.excuse === "click" && unique) {
    row.pieces = now;
    return "same";
  }

  const [was, is] = [row.pieces.join(" "), now.join(" ")];
  const sameBut = (/** @type {RegExp} */ numbers) => was.replace(numbers, "0") === is.replace(numbers, "0");
  const listed = [row.el.nextElementSibling, row.el.previousElementSibling].some((other) => alike(other, row.el));
  const told = listed && sameBut(NUMBER) && keepsItsLead(row, now);
  if (!told && (listed && !unique ? true : !sameBut(MEASURE))) return "other";
  if (row.ticking !== true) row.ticking = row.ticking !== undefined && row.ticking !== is ? true : is;
  return row.ticking === true ? "same" : "unsure";
}
