// Writes controls and labels in a walk.

import { isConduit } from "./conduits.js";
import { clip, denoise, labelledBy, labelsOf, shadowOf, words } from "./dom.js";
import { isForScreenReaders, isShown } from "./hidden.js";
import { accessibleName, contentText, fieldValue, givenName, labelText } from "./names.js";
import { entryFor, isRoleless, longestName, nameOf, notation, quote } from "./refs.js";
import { controlsIn, FIELDS, isControlRole, isNamedCell, roleOf } from "./roles.js";
import { hint, LONG_VALUE, statesOf } from "./states.js";

/** @typedef {import("./walk.js").Walk} Walk @typedef {import("./walk.js").Context} Context */

/** Elements whose children are not drawn. */
const WIDGETS = words("input textarea select progress meter canvas video audio");

/** Controls that pages hide and draw anew, usually in their label. @param {Element} el */
export const isRestyled = (el) =>
  el.matches("input:is([type=checkbox],[type=radio],[type=file],[type=range],[role],:focus),select") || isConduit(el);

/** Whether the page takes an element out of what is read aloud. A visible twin of text that is only for
 * screen readers stays, or neither would be shown. @param {Element} el */
export function isMuted(el) {
  if (el.hasAttribute("inert")) return true;
  if (el.getAttribute("aria-hidden") !== "true") return false;
  const twins = [el.previousElementSibling, el.nextElementSibling];
  return !twins.some((twin) => twin?.textContent && isForScreenReaders(twin));
}

/** Writes an element that gets a ref. Returns the context for its children, or null if they add nothing.
 * @param {Walk} walk @param {Element} el @param {string} role @param {string} scroll @param {Context} at */
export function writeControl(walk, el, role, scroll, at) {
  const name = nameOf(el, role);
  const entry = entryFor(el, role, name);
  walk.shown.push(entry);
  const widget = WIDGETS.has(el.localName);
  const plain = isRoleless(role);
  if (!widget && !plain && !isControlRole(role)) {
    walk.out.control(notation(entry, scroll && role !== "scrollable" ? ` scrollable${scroll}` : scroll));
    walk.out.edge();
    return at;
  }

  let states = statesOf(el, role, name, walk.options);
  const nests = !widget && (el.firstElementChild || shadowOf(el)) && controlsIn(el, 1, plain).length > 0;
  const field = FIELDS.has(role);
  if (!widget && !field && !nests && (el.hasAttribute("aria-label") || el.hasAttribute("aria-labelledby"))) {
    const other = plain ? givenName(el) : contentText(el);
    if (/[\p{L}\d]/u.test(other) && !name.toLowerCase().includes(other.toLowerCase())) {
      states += ` ${plain ? "label" : "text"}=${quote(clip(other, 200))}`;
    }
  }
  walk.out.control(notation(entry, name ? states : states + hint(el)));
  if (field) {
    const value = denoise(fieldValue(el));
    const lines = value.length > LONG_VALUE ? value.match(/.{1,1000}/gu) : null;
    for (const line of lines ?? []) walk.out.alone(line.replace(/[^\S\t]/g, " "));
  } else if (
    !widget &&
    (name.length > longestName(role) || (plain && nests) || (isNamedCell(el) && !name.includes(contentText(el))))
  ) {
    return at;
  }
  return nests ? { ...at, named: true } : null;
}

/** A label's text is its control's name, and is not said twice.
 * @param {Walk} walk @param {HTMLLabelElement} el @param {Context} at */
export function writeLabel(walk, el, at) {
  const control = el.control ?? labelledBy(el);
  const role = control && roleOf(control);
  if (!role) return at;
  if (!isRestyled(control)) {
    if (!isShown(control)) return at;
  } else if (!control.checkVisibility({ visibilityProperty: true }) || isMuted(control)) {
    // The label is all that there is to click.
    if (!control.matches("[type=checkbox],[type=radio],[type=file]") || labelsOf(control)[0] !== el) return at;
    writeControl(walk, control, role, "", at);
  }
  const text = labelText(el, control);
  return text.length <= longestName(role) && accessibleName(control, role).includes(text) ? { ...at, named: true } : at;
}
