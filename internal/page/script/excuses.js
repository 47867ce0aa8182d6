// While an agent acts in a row, some changes to that row are its own doing and leave the refs there good.

import { nearest } from "./dom.js";
import { allEntries } from "./refs.js";
import { compareRow } from "./rows.js";

/** @typedef {import("./rows.js").Row} Row */

/** The excused rows, each with its control and the number of actions that the excuse lasts.
 * @type {Map<Row, {el: Element, actions: number}>} */
const excused = new Map();

/** @param {Element} target @param {NonNullable<Row["excuse"]>} excuse "click" is for the target's own row */
export function excuse(target, excuse) {
  const around = new Set();
  nearest(target, (up) => !around.add(up));
  for (const { el, row } of allEntries()) {
    if (!row || !around.has(row.el) || (excuse !== "edit" && (el !== target || row.excuse === "edit"))) continue;
    if (!el.isConnected || compareRow(row, el) !== "same") continue;
    row.excuse = excuse;
    // A page learns of an edit only when the next action takes the focus away.
    excused.set(row, { el, actions: excuse === "edit" ? 2 : 1 });
  }
}

export function expireExcuses() {
  for (const [row, held] of excused) {
    if (held.el.isConnected) compareRow(row, held.el);
    if (--held.actions > 0) continue;
    row.excuse = undefined;
    excused.delete(row);
  }
}
