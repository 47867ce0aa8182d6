// An entry is an element as it was shown. It is checked against the page each time it is used.

import { clip, holds, Refusal, tidy } from "./dom.js";
import { accessibleName, contentText, givenName } from "./names.js";
import { controlsIn, isControlRole, roleOf } from "./roles.js";
import { compareRow, findRow, piecesOf, twinRow } from "./rows.js";

/** @typedef {object} Entry
 * @property {number} id
 * @property {Element} el
 * @property {string} role
 * @property {string} name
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

/** A longer name is cut, and the text follows in full. @param {string} role */
export const longestName = (role) => (isRoleless(role) ? 120 : 300);

/** @param {Element} el @param {string} role */
export function nameOf(el, role) {
  if (!isRoleless(role)) return accessibleName(el, role);
  const text = controlsIn(el, 1, true).length ? piecesOf(el, 1)[0] : contentText(el);
  return text || givenName(el) || tidy(el.getAttribute("title") ?? "");
}

/** Returns the element's entry, or a new one if the element is no longer what that one showed.
 * @param {Element} el @param {string} role @param {string} name */
export function entryFor(el, role, name) {
  const old = latest.get(el);
  if (old?.role === role && old.name === name && entries.has(old.id)) {
    if (!old.row || compareRow(old.row, el) === "same") return old;
  }
  /** @type {Entry} */
  const entry = { id: ++lastID, el, role, name, row: undefined, twinned: false };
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

/** Throws unless the entry's element still is what was shown. @param {Entry} entry */
export function verify(entry) {
  const { el, role, name, row } = entry;
  if (!el.isConnected) throw new Refusal("stale_ref", "is no longer in the page; take a new snapshot");
  const displayed = el.checkVisibility({ visibilityProperty: true }); // what is hidden has no name to compare
  const renamed = displayed && (nameOf(el, role) !== name || (isControlRole(role) && roleOf(el) !== role));
  const verdict = renamed ? "other" : row ? compareRow(row, el) : "same";
  if (verdict === "same") return;
  const now = currentEntry(el);
  if (row && entry.twinned && !now.twinned) {
    if (holds(row.el, el)) now.row = twinRow(row.el, row.kind, el);
    now.twinned = true;
  }
  const context = now.row ? ` in ${quote(clip(now.row.pieces.join(" "), 120))}` : "";
  const why = `is not what you were shown: the page has made it ${notation(now)}${context}`;
  throw new Refusal(
    "stale_ref",
    `${why}. Use that ref if you mean it, or take a new snapshot`,
    verdict === "unsure" ? 1200 : 0,
  );
}
