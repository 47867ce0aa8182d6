// Which elements are controls, and their roles.

import { isEditor, isLeaf, someChild, words } from "./dom.js";
import { CLICKS, heard } from "./index.js";

/** Controls that are named by their content. */
export const NAMED_BY_CONTENT = words(
  "button link checkbox radio switch tab option menuitem menuitemcheckbox menuitemradio treeitem",
);
/** Controls that have a value. */
export const FIELDS = words("textbox searchbox combobox spinbutton slider progressbar meter");
/** Containers that always get a ref. */
const AREAS = words("dialog alertdialog listbox menu");
/** Containers that get a ref if they have a name. */
const NAMED_AREAS = words("region group radiogroup form list tree grid tabpanel application");

/** @type {Record<string, string>} */
const INPUT_ROLES = {
  button: "button",
  submit: "button",
  reset: "button",
  image: "button",
  file: "button",
  checkbox: "checkbox",
  radio: "radio",
  range: "slider",
  number: "spinbutton",
  search: "searchbox",
};

/** @param {Element} el @param {string} tag */
function nativeRole(el, tag) {
  switch (tag) {
    case "a":
    case "area":
      return el.hasAttribute("href") || el.hasAttribute("xlink:href") ? "link" : "";
    case "button":
      return "button";
    case "summary":
      return el.parentElement?.localName === "details" ? "button" : "";
    case "input": {
      const { type, list } = /** @type {HTMLInputElement} */ (el);
      return list && type !== "range" && type !== "color" ? "combobox" : (INPUT_ROLES[type] ?? "textbox");
    }
    case "body":
      return document.designMode === "on" ? "textbox" : "";
    case "textarea":
      return "textbox";
    case "select": {
      const { multiple, size } = /** @type {HTMLSelectElement} */ (el);
      return multiple || size > 1 ? "listbox" : "combobox";
    }
    case "progress":
      return "progressbar";
    case "meter":
    case "dialog":
    case "canvas":
    case "video":
    case "audio":
    case "form":
      return tag;
    case "ul":
    case "ol":
      return "list";
    case "section":
      return "region";
  }
  return "";
}

/** @param {string} role */
export const isControlRole = (role) => NAMED_BY_CONTENT.has(role) || FIELDS.has(role);

/** The role under which an element gets a ref, or "". @param {Element} el @returns {string} */
export function roleOf(el, tag = el.localName) {
  let role = nativeRole(el, tag);
  if (!el.hasAttributes()) return NAMED_AREAS.has(role) ? "" : role;
  if (!role && el.hasAttribute("contenteditable") && isEditor(el)) role = "textbox";
  const given = el.getAttribute("role");
  if (given) {
    const tokens = given.toLowerCase().split(/\s+/);
    const known = tokens.find((t) => isControlRole(t) || AREAS.has(t) || NAMED_AREAS.has(t));
    // A native control stays usable whatever it is called.
    if (!isControlRole(role) || isControlRole(known ?? "")) role = known ?? "";
  }
  if (NAMED_AREAS.has(role) && !el.hasAttribute("aria-label") && !el.hasAttribute("aria-labelledby")) return "";
  return role;
}

/** A cell with a name of its own is there to be picked, as a calendar's days are. @param {Element} el */
export const isNamedCell = (el) =>
  el.localName === "td" && el.matches("[role=gridcell]:is([aria-label],[aria-labelledby])") && !controlsIn(el).length;

/** Whether the element does something of its own with a click. @param {Element} el */
export const isControl = (el) => isControlRole(roleOf(el)) || el.localName === "select";

/** The displayed controls inside an element, outermost only, up to `limit`.
 * @param {Element} el @param {boolean} listeners whether an element with a click listener counts */
export function controlsIn(el, limit = 1, listeners = false) {
  /** @type {Element[]} */
  const found = [];
  /** @param {Node} node @returns {boolean} */
  const visit = (node) => {
    if (!(node instanceof Element)) return false;
    const counts = isControl(node) || (listeners && (heard.get(node) ?? 0) & CLICKS);
    if (!counts) return !isLeaf(node) && someChild(node, visit);
    if (node.checkVisibility()) found.push(node);
    return found.length >= limit;
  };
  if (!isLeaf(el)) someChild(el, visit);
  return found;
}
