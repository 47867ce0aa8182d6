// The row around a control: the text that tells one "Delete" from the next.

import { alike, holds, isEditor, isLeaf, memo, nearest, parentOf, someChild, tidy, UNDRAWN } from "./dom.js";
import { fieldValue } from "./names.js";

/** @typedef {object} Row
 * @property {Element} el
 * @property {"row" | "neighbours" | "dialog" | "line"} kind
 * @property {string[]} pieces its text as it was shown
 * @property {string} [key] what its attributes said of its identity */

const PIECES = 24;

/** What a field held before an agent edited it: an agent's own edits do not make a row another.
 * @type {WeakMap<Element, string>} */
const unedited = new WeakMap();
/** Elements that hold something an agent acted on (1) or edited (2). @type {WeakMap<Element, number>} */
const handled = new WeakMap();
/** Rows whose numbers tick, and what each last read. @type {WeakMap<Element, string | true>} */
const ticking = new WeakMap();

/** @param {Element} el @param {boolean} edit */
export function noteHandled(el, edit) {
  if (edit && !unedited.has(el)) unedited.set(el, el.localName === "select" ? "" : tidy(fieldValue(el)));
  nearest(el, (up) => void handled.set(up, Math.max(handled.get(up) ?? 0, edit ? 2 : 1)));
}

/** Adds the texts under `node` to `pieces`. Hidden text counts, so that hovering changes nothing.
 * @param {Node} node @param {string[]} pieces @param {number} limit @returns {boolean} whether it is full */
function gather(node, pieces, limit) {
  let text = "";
  if (node.nodeType === 3) {
    text = /** @type {Text} */ (node).data;
  } else if (node instanceof Element) {
    const tag = node.localName;
    if (UNDRAWN.has(tag) || tag === "select") return false;
    if (tag === "img") {
      text = node.getAttribute("alt") ?? "";
    } else if (tag === "input" || tag === "textarea" || (node.hasAttribute("contenteditable") && isEditor(node))) {
      text = node.matches("[type=hidden],[type=file]") ? "" : (unedited.get(node) ?? fieldValue(node));
    } else if (isLeaf(node)) {
      text = node.textContent ?? "";
    } else {
      return someChild(node, (child) => gather(child, pieces, limit));
    }
  }
  text = tidy(text);
  if (text) pieces.push(text);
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

/** @param {Element} el @param {Row["kind"]} kind */
function read(el, kind) {
  if (kind === "dialog") return piecesOf(el, 3);
  if (kind !== "neighbours") return rowPieces(el);
  /** @type {string[]} */
  const pieces = [];
  let node = el.previousSibling;
  for (; node && pieces.length < 3; node = node.previousSibling) pieces.unshift(...piecesOf(node, 3));
  const before = pieces.length;
  for (node = el.nextSibling; node && pieces.length < before + 3; node = node.nextSibling) gather(node, pieces, 9);
  return pieces;
}

/** @param {Element} el @param {Row["kind"]} kind @returns {Row} */
const rowAt = (el, kind) => ({ el, kind, pieces: read(el, kind) });

/** @param {Element} el */
const isRow = (el) =>
  el.localName === "li" || el.localName === "tr" || /^(row|listitem)$/.test(el.getAttribute("role") ?? "");

/** Rows can read alike and still differ, as in a data-id. @param {Element} el */
function keyOf(el) {
  const keys = el.getAttributeNames().filter((name) => /^data-(.*-)?(id|key)$/.test(name));
  return keys.map((name) => el.getAttribute(name)).join();
}

/** @param {Element} el @param {Row["kind"]} kind @param {Element} control @returns {Row} */
export const twinRow = (el, kind, control) => ({ el, kind, pieces: read(el, kind), key: keyOf(el) + keyOf(control) });

/** Finds the row of a control. `twins` are the nearest controls of the same role and name.
 * @param {Element} el @param {string} role @param {Element[]} twins @returns {Row | null} */
export function findRow(el, role, twins) {
  const own = rowPieces(el).length;
  const saysMore = (/** @type {Element} */ up) => rowPieces(up).length > own;
  if (twins.length) {
    // The row is the most that is this control's alone.
    let top = el;
    for (
      let up = parentOf(el);
      up && !twins.some((twin) => holds(/** @type {Element} */ (up), twin));
      up = parentOf(up)
    ) {
      top = up;
      if (isRow(top) && saysMore(top)) break;
    }
    return twinRow(top, saysMore(top) ? "row" : "neighbours", el);
  }
  const row = nearest(el, isRow);
  if (row) return saysMore(row) ? rowAt(row, "row") : null;
  if (role !== "button" && role !== "clickable") return null;
  const dialog = nearest(el, (up) => up.matches("dialog,[role=dialog],[role=alertdialog]"));
  if (dialog) return rowAt(dialog, "dialog");
  const line = nearest(el, saysMore);
  if (!line || line === document.body) return null;
  const narrow = line.getBoundingClientRect().height < 2.5 * el.getBoundingClientRect().height;
  return narrow ? rowAt(line, "line") : null;
}

/** @param {string[]} some @param {string[]} all */
function isSubsequence(some, all) {
  let found = 0;
  for (const piece of all) if (piece === some[found]) found++;
  return found >= some.length;
}

/** The words of a row, from its first that is not a mere number. @param {string[]} pieces */
const leadWords = (pieces) =>
  pieces
    .join(" ")
    .replace(/^(?:[^\p{L}\s]+\s+)+/u, "")
    .split(" ");

/** Whether only numbers have changed, and only after words that no other row begins with.
 * @param {Row} row @param {string[]} now */
function onlyNumbersMoved(row, now) {
  const masked = (/** @type {string[]} */ pieces) => pieces.join(" ").replace(/[-+−]?\d[\d.,]*/g, "0");
  if (masked(row.pieces) !== masked(now)) return false;
  if (row.kind !== "row") return row.kind !== "neighbours";
  const [was, is] = [leadWords(row.pieces), leadWords(now)];
  const same = was.findIndex((word, i) => word !== is[i]);
  if (same <= 0) return false;
  const lead = was.slice(0, same).join(" ");
  return ![...(row.el.parentElement?.children ?? [])].some(
    (other) =>
      other !== row.el && alike(other, row.el) && leadWords(piecesOf(other, 8)).slice(0, same).join(" ") === lead,
  );
}

/** Says whether a row still is the one that was shown. "unsure" is for numbers that changed once: if they
 * change again by themselves, they are a clock or a price and say nothing about which row it is.
 * @param {Row} row @param {Element} el the control @returns {"same" | "unsure" | "other"} */
export function compareRow(row, el) {
  if (!holds(row.el, el) || (row.key && row.key !== keyOf(row.el) + keyOf(el))) return "other";
  if (row.kind === "line" && handled.has(row.el)) return "same"; // a counter, or a switch beside its state
  const now = read(row.el, row.kind);
  if (now === row.pieces || isSubsequence(row.pieces, now)) return "same";
  if (row.kind !== "neighbours") {
    if (now.length === PIECES && isSubsequence(row.pieces, piecesOf(row.el, 2 * PIECES))) return "same";
    if (now.length > rowPieces(el).length && now[0] === row.pieces[0] && isSubsequence(now, row.pieces)) return "same";
  }
  if (!onlyNumbersMoved(row, now)) return "other";
  const last = ticking.get(row.el);
  const text = now.join(" ");
  if (last === true || handled.get(row.el) === 2) return "same";
  ticking.set(row.el, last !== undefined && last !== text ? true : text);
  return ticking.get(row.el) === true ? "same" : "unsure";
}
