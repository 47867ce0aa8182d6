// What follows a control's name.

import { isConduit } from "./conduits.js";
import { clip, denoise, nearest, tidy } from "./dom.js";
import { fieldValue } from "./names.js";
import { quote } from "./refs.js";
import { FIELDS } from "./roles.js";
import { secretKind } from "./secrets.js";

/** Inputs that take a whole value in a fixed form, with an example of it. @type {Record<string, string>} */
export const WHOLE_VALUES = {
  date: "2031-03-09",
  time: "17:45",
  "datetime-local": "2031-03-09T17:45",
  month: "2031-03",
  week: "2031-W10",
  color: "#336699",
  range: "50",
};

/** A longer value follows its control as text, where it can be paged. */
export const LONG_VALUE = 300;

/** @param {Element} el */
export const isDisabled = (el) => el.matches(":disabled") || !!nearest(el, (up) => up.ariaDisabled === "true");

/** @param {Element} el */
export const isReadOnly = (el) => el.matches("input[readonly],textarea[readonly],[aria-readonly=true]");

/** @param {HTMLSelectElement} el */
export const offered = (el) =>
  [...el.options].filter(
    (option) => !option.closest("option[hidden],optgroup[hidden]") && getComputedStyle(option).display !== "none",
  );

/** @param {HTMLSelectElement} el @param {number} limit */
export function optionList(el, limit) {
  const options = offered(el);
  const shown = options.slice(0, limit).map((o) => quote(tidy(o.label)) + (o.matches(":disabled") ? " disabled" : ""));
  if (options.length > limit) shown.push(`${options.length - limit} more: snapshot this ref`);
  return `(${shown.join(", ")})`;
}

/** @param {Element} el @param {string} name @param {number} options how many of a select's options to list */
function fieldStates(el, name, options) {
  let states = "";
  const input = el instanceof HTMLInputElement ? el : null;
  if (input && (input.type === "file" || (input.type in WHOLE_VALUES && input.type !== "range"))) {
    states += ` type=${input.type}`;
  }
  if (secretKind(el)) {
    states += /** @type {HTMLInputElement} */ (el).value ? " secret filled" : " secret";
  } else {
    const value = denoise(fieldValue(el)).replace(/\r/g, "");
    const placeholder = tidy(el.getAttribute("placeholder") ?? el.getAttribute("data-placeholder") ?? "");
    if (value.length > LONG_VALUE) states += " value-follows";
    else if (value.trim()) states += ` value=${quote(value)}`;
    else if (placeholder && placeholder !== name) states += ` placeholder=${quote(clip(placeholder, 80))}`;
  }
  if (isConduit(el)) states += " lines-in-view";
  if (input?.type === "range") states += ` min=${Number(input.min || 0)} max=${Number(input.max || 100)}`;
  if (el instanceof HTMLSelectElement) states += `${el.multiple ? " multiple" : ""} options=${optionList(el, options)}`;
  return isReadOnly(el) ? `${states} readonly` : states;
}

/** @type {Record<string, Record<string, string>>} */
const ARIA_STATES = {
  "aria-checked": { true: " checked", mixed: " mixed" },
  "aria-pressed": { true: " pressed", mixed: " mixed" },
  "aria-selected": { true: " selected" },
  "aria-expanded": { true: " expanded", false: " collapsed" },
  "aria-current": { true: " current", page: " current", step: " current", date: " current" },
  "aria-sort": { ascending: " ascending", descending: " descending" },
  "aria-required": { true: " required" },
  "aria-invalid": { true: " invalid" },
  draggable: { true: " draggable" },
};

/** @param {Element} el @param {string} role @param {string} name @param {number} options */
export function statesOf(el, role, name, options) {
  const tag = el.localName;
  const isField = FIELDS.has(role) || tag === "select" || (tag === "input" && el.matches("[type=file]"));
  let states = isField ? fieldStates(el, name, options) : "";
  const add = (/** @type {string | undefined} */ state) => {
    if (state && state !== ` ${role}` && !states.endsWith(state)) states += state;
  };
  const ticked = el instanceof HTMLInputElement && (el.type === "checkbox" || el.type === "radio");
  if (ticked) add(el.indeterminate ? " mixed" : el.checked ? " checked" : "");
  if (tag === "summary") add(el.parentElement?.hasAttribute("open") ? " expanded" : " collapsed");
  for (const attribute of el.getAttributeNames()) {
    if (attribute === "required") add(" required");
    else if (attribute !== "aria-checked" || !ticked) {
      if (Object.hasOwn(ARIA_STATES, attribute)) {
        const state = ARIA_STATES[attribute][el.getAttribute(attribute) ?? ""];
        if (typeof state === "string") add(state);
      }
    }
  }
  if (role === "link" ? el.ariaDisabled === "true" : isDisabled(el)) add(" disabled");
  if (tag !== "a" && el.matches("input:user-invalid,textarea:user-invalid,select:user-invalid")) {
    const message = secretKind(el) ? "" : /** @type {HTMLInputElement} */ (el).validationMessage;
    add(message ? ` invalid=${quote(clip(tidy(message), 120))}` : " invalid");
  }
  return states;
}

/** A clue to a control that has no name. @param {Element} el */
export function hint(el) {
  const icon = el.querySelector("[class*=icon],i[class],svg[class]");
  const clue = ["name", "href", "data-testid", "id"]
    .map((attribute) => el.getAttribute(attribute))
    .find((value) => value && !/^(#!?|javascript:\W*(void\W*0\W*)?)$/.test(value));
  const text = tidy(clue ?? icon?.getAttribute("class") ?? el.getAttribute("class") ?? "");
  return text ? ` hint=${quote(clip(text, 40))}` : "";
}

/** How far a box is scrolled, or "" if it does not scroll. @param {Element} el @param {CSSStyleDeclaration} style */
export function scrolled(el, style) {
  const share = (/** @type {string} */ overflow, /** @type {number} */ at, /** @type {number} */ room) =>
    (overflow === "auto" || overflow === "scroll") && room > 2 ? `${Math.round((100 * Math.abs(at)) / room)}%` : "";
  const down = share(style.overflowY, el.scrollTop, el.scrollHeight - el.clientHeight);
  if (down) return ` scrolled=${down}`;
  // Every wide code block scrolls sideways, and its text is all shown.
  const across = el.localName !== "pre" && share(style.overflowX, el.scrollLeft, el.scrollWidth - el.clientWidth);
  return across ? ` scrolled-x=${across}` : "";
}
