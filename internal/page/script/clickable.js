// Elements without a role that react to clicks or drags.

import { alike, labelledBy } from "./dom.js";
import { CLICKS, DRAGS, DROPS, heard } from "./index.js";
import { controlsIn, isNamedCell } from "./roles.js";
import { piecesOf } from "./rows.js";

/** Whether the children are a list of like items, such as the options of a menu. @param {Element} el */
function isList(el) {
  const first = el.firstElementChild;
  if (!first || !alike(first, first.nextElementSibling) || !alike(first, el.lastElementChild)) return false;
  return getComputedStyle(first).display !== "inline" && first.localName !== "td" && !!first.textContent?.trim();
}

/**
 * Says what an element reacts to: "clickable", "draggable", "droppable" or "". For a list that acts for its
 * items, the answer starts with ">" and is meant for them.
 * @param {Element} el @param {string} cursor its cursor, if that differs from its parent's
 */
export function reaction(el, cursor) {
  const listens = heard.get(el) ?? 0;
  const grabs = cursor === "grab" || cursor === "move" || cursor === "all-scroll" || cursor.endsWith("-resize");
  if (el.getAttribute("draggable") === "true") return "draggable";
  if (!listens && !grabs && cursor !== "pointer") {
    if (el.getAttribute("tabindex") === "0") return focusable(el);
    return isNamedCell(el) ? "clickable" : "";
  }
  // A handle between a grid's cells does what the one in its head does.
  if (!el.firstChild && !el.role && el.previousElementSibling?.role === "gridcell") return "";
  if (el === document.body || el === document.documentElement) return "";
  if (el instanceof HTMLLabelElement && (el.control || labelledBy(el))) return "";
  // Frameworks listen for everything at the root of the app.
  const root = listens === (CLICKS | DRAGS | DROPS) && controlsIn(el, 1, true).length;
  if (root && !grabs && cursor !== "pointer") return "";
  if (listens & DROPS) return listens & (CLICKS | DRAGS) && el.firstElementChild && !grabs ? ">draggable" : "droppable";
  if (grabs || listens === DRAGS) return isList(el) ? ">draggable" : "draggable";
  // As one control, a grid would lose which cell has what.
  if (el.querySelector("[role=gridcell] + [role=gridcell]") && el.role !== "row") return "";
  const inside = controlsIn(el, 2, true);
  if (!inside.length) {
    const card = !el.matches("ul,ol") && (alike(el, el.nextElementSibling) || alike(el, el.previousElementSibling));
    const menu = isList(el) && !card;
    if (menu) return ">clickable";
    return cursor === "pointer" || (el.textContent ?? "").length < 400 ? "clickable" : "";
  }
  // A wrapper of one control adds nothing to it.
  if (inside.length === 1 && piecesOf(el).length === piecesOf(inside[0]).length) return "";
  const row = [el.nextElementSibling, el.previousElementSibling].some((s) => s && alike(el, s) && heard.has(s));
  return cursor === "pointer" || row ? "clickable" : "";
}

/** @param {Element} el */
function focusable(el) {
  const text = el.textContent?.trim() ?? "";
  const small = text.length < 100 && el.localName !== "pre" && (text || el.clientHeight > 1);
  return small && !controlsIn(el).length ? "clickable" : "";
}
