// An entry is an element as it was shown. It is checked against the page each time it is used.

import { clip, holds, Refusal, someChild, tidy, UNDRAWN } from "./dom.js";
import { isShown } from "./hidden.js";
import { accessibleName, contentText, givenName } from "./names.js";
import { controlsIn, isControlRole, isNamedCell, roleOf } from "./roles.js";
import { compareRow, findRow, rowAt } from "./rows.js";

/** @typedef {object} Entry
 * @property {number} id
 * @property {Element} el
 * @property {string} role
 * @property {string} name
 * @property {string | null} href
 * @property {import("./rows.js").Row | null} [row] undefined until it is looked for
 * @property {boolean} [twinned] whether the row was found with twins in sight */

/** Stands for "[e" in what the daemon gets, so that no page text can pass for a control. */
export const CONTROL = "\x01";

/** @type {Map<number, Entry>} */
const entries = new Map();
/** @type {WeakMap<Element, Entry>} */
const latest = new WeakMap();
let lastID = 0;
let sweepAt = 5000;

/** @param {string} role */
export const isRoleless = (role) => role === "clickable" || role === "draggable" || role === "text";

/** The first text in an element that is shown. @param {Node} node @returns {string} */
function firstWords(node) {
  if (!(node instanceof Element)) return node.nodeType === 3 ? tidy(node.textContent ?? "") : "";
  let text = "";
  const drawn = !UNDRAWN.has(node.localName) && !node.matches("select,textarea");
  if (drawn && (isShown(node) || getComputedStyle(node).display === "contents")) {
    someChild(node, (child) => {
      text = firstWords(child);
      return !!text;
    });
  }
  return text;
}

/** A longer name is cut, and the text follows in full. @param {string} role */
export const longestName = (role) => (isRoleless(role) ? 120 : 300);

/** @param {Element} el @param {string} role */
export function nameOf(el, role) {
  if (!isRoleless(role)) return accessibleName(el, role);
  if (isNamedCell(el)) return givenName(el);
  const text = controlsIn(el, 1, true).length ? firstWords(el) : contentText(el);
  return text || givenName(el) || tidy(el.getAttribute("title") ?? "");
}

/** Returns the element's entry, or a new one if the element is no longer what that one showed.
 * @param {Element} el @param {string} role @param {string} name */
export function entryFor(el, role, name) {
  const old = latest.get(el);
  const href = role === "link" ? el.getAttribute("href") : null;
  if (old?.role === role && old.name === name && old.href === href && entries.has(old.id)) {
    if (!old.row || compareRow(old.row, el) === "same") return old;
  }
  /** @type {Entry} */
  const entry = { id: ++lastID, el, role, name, href, row: undefined, twinned: false };
  entries.set(entry.id, entry);
  latest.set(el, entry);
  return entry;
}

/** Gives rows to the entries of one walk, which are in reading order. @param {Entry[]} shown */
export function bindRows(shown) {
  const controls = shown.filter((entry) => isControlRole(entry.role) || isRoleless(entry.role));
  for (const group of Map.groupBy(controls, (entry) => entry.role + entry.name).values()) {
    group.forEach((entry, i) => {
      if (entry.twinned || (entry.row !== undefined && group.length === 1)) return;
      const twins = [group[i - 1]?.el, group[i + 1]?.el].filter((el) => el && el !== entry.el);
      entry.row = findRow(entry.el, entry.role, twins);
      entry.twinned = twins.length > 0;
    });
  }
  if (entries.size < sweepAt) return;
  for (const [id, entry] of entries) if (!entry.el.isConnected || latest.get(entry.el) !== entry) entries.delete(id);
  sweepAt = 5000 + 2 * entries.size;
}

/** @param {string} text */
export function quote(text) {
  // The escape keeps a name from passing for a control.
  return /["\\\n\t[]/.test(text) ? JSON.stringify(text).replace(/\[(?=[\s\p{Cf}@]*[et]\d)/giu, "\\u005b") : `"${text}"`;
}

/** @param {Entry} entry */
export const notation = (entry, states = "") =>
  `${CONTROL}${entry.id} ${entry.role} ${quote(clip(entry.name, longestName(entry.role)))}${states}]`;

/** The entry under which an element would be shown now. @param {Element} el */
export function currentEntry(el, role = roleOf(el) || latest.get(el)?.role || "text") {
  const entry = entryFor(el, role, nameOf(el, role));
  if (entry.row === undefined) bindRows([entry]);
  return entry;
}

/** Names an element in a message. @param {Element} el */
export const describe = (el) => notation(currentEntry(el));

/** @param {number} id */
export const entryOf = (id) => entries.get(id);

export const allEntries = () => entries.values();

/** Throws unless the entry's element still is what was shown. Trackers rewrite a link under the pointer,
 * so its address counts only before that. @param {Entry} entry */
export function verify(entry, underPointer = false, sameWording = false) {
  const { el, role, name, row } = entry;
  if (!el.isConnected) throw new Refusal("stale_ref", "is no longer in the page; take a new snapshot");
  const displayed = el.checkVisibility({ visibilityProperty: true }); // what is hidden has no name to compare
  const renamed =
    displayed && ((!sameWording && nameOf(el, role) !== name) || (isControlRole(role) && roleOf(el) !== role));
  const relinked = !underPointer && role === "link" && el.getAttribute("href") !== entry.href;
  const verdict = renamed || relinked ? "other" : row ? compareRow(row, el) : "same";
  if (verdict === "same") return;
  const now = currentEntry(el);
  if (row && entry.twinned && !now.twinned) {
    if (holds(row.el, el)) now.row = rowAt(row.el, row.kind, el);
    now.twinned = true;
  }
  const around = now.row && (now.row.kind === "neighbours" ? now.row.el.previousElementSibling : now.row.el);
  const text = around && (now.row?.kind === "headings" ? firstWords(around) : contentText(around));
  const context = text ? ` in ${quote(clip(text, 120))}` : "";
  const why = `is not what you were shown: the page has made it ${notation(now)}${context}`;
  throw new Refusal(
    "stale_ref",
    `${why}. Use that ref if you mean it, or take a new snapshot`,
    verdict === "unsure" ? 1200 : 0,
  );
}
