// Text fields and selects: making ready to type, setting whole values, reading back.

import { PATIENCE } from "./aim.js";
import { isConduit } from "./conduits.js";
import { clip, focused, fold, holds, isEditor, nearest, parentOf, Refusal, tidy } from "./dom.js";
import { excuse } from "./excuses.js";
import { fieldValue } from "./names.js";
import { describe, quote } from "./refs.js";
import { controlsIn, isControl } from "./roles.js";
import { noteEdit } from "./rows.js";
import { secretKind } from "./secrets.js";
import { hasNews, noteInput } from "./settle.js";
import { isDisabled, isReadOnly, offered, optionList, WHOLE_VALUES } from "./states.js";

/** The control that an element stands for: its label's, or the only one in it that passes `test`.
 * @param {Element} el @param {(el: Element) => boolean} test */
export function standsFor(el, test) {
  if (test(el)) return el;
  if (el instanceof HTMLLabelElement && el.control && test(el.control)) return el.control;
  const inside = controlsIn(el, 20).filter(test);
  return inside.length === 1 ? inside[0] : null;
}

/** @param {Element} el */
const takesText = (el) =>
  isEditor(el) ||
  isConduit(el) ||
  el instanceof HTMLTextAreaElement ||
  (el instanceof HTMLInputElement && !/^(button|submit|reset|image|file|checkbox|radio|hidden)$/.test(el.type));

/** @param {Element} el */
export function textField(el) {
  const field = standsFor(el, takesText) ?? nearest(el, isEditor);
  if (!field) {
    const way = el.matches("select")
      ? "use browser_select_option"
      : el.matches("[type=file]")
        ? "use browser_file_upload"
        : "click it, or type into a textbox";
    throw new Refusal("not_editable", `is not a text field; ${way}`);
  }
  if (isDisabled(field))
    throw new Refusal("not_editable", "is disabled; something else on the page has to enable it", PATIENCE);
  if (isReadOnly(field)) throw new Refusal("not_editable", "is read-only; if it opens a picker, click it", 300);
  return /** @type {HTMLElement} */ (field);
}

/** @param {Element} el */
export function selectField(el) {
  const field = standsFor(el, (e) => e instanceof HTMLSelectElement);
  if (!field) throw new Refusal("bad_request", "is not a native select; click it to open it, then click the option");
  if (isDisabled(field))
    throw new Refusal("not_editable", "is disabled; something else on the page has to enable it", PATIENCE);
  return /** @type {HTMLElement} */ (field);
}

/** Whether what lies over a field is part of it, as a drawn placeholder or a text layer is.
 * @param {Element} field @param {Element | null} hit */
export function decorates(field, hit) {
  let frame = field;
  for (let i = 0; i < 3 && hit && !holds(frame, hit); i++) frame = parentOf(frame) ?? frame;
  if (!hit || frame === document.body || frame === document.documentElement || !holds(frame, hit)) return false;
  const isLayer = (/** @type {Element} */ el) => {
    const { position, backgroundColor } = getComputedStyle(el);
    return position === "fixed" || (position === "absolute" && backgroundColor !== "rgba(0, 0, 0, 0)");
  };
  const layer = nearest(hit, (up) => up === frame || isControl(up) || isLayer(up));
  const tall = Math.max(80, 2 * field.getBoundingClientRect().height);
  return layer === frame && hit.getBoundingClientRect().height <= tall;
}

/** @param {Element} field @returns {"rich" | "whole" | "line" | "lines"} */
export function kindOf(field) {
  if (field instanceof HTMLInputElement) return field.type in WHOLE_VALUES ? "whole" : "line";
  return field instanceof HTMLTextAreaElement && !isConduit(field) ? "lines" : "rich";
}

/** @param {Element} field */
const heldBy = (field) =>
  field instanceof HTMLInputElement || secretKind(field)
    ? /** @type {HTMLInputElement} */ (field).value
    : fieldValue(field);

/** @param {HTMLElement} field */
export function focusField(field) {
  excuse(field, "edit");
  noteEdit(field);
  if (holds(field, focused())) return;
  noteInput();
  field.focus({ preventScroll: true });
}

/** Selects what a field holds. Returns that, for comparing later. @param {Element} field @param {boolean} select */
export function selectContent(field, select) {
  if (select && kindOf(field) !== "rich") /** @type {HTMLInputElement} */ (field).select();
  return heldBy(field);
}

/** Puts text in at once, without the clipboard, and returns what is left to type. An editor with a model of its own
 * takes it all from the event. Any other field learns of it from the last character, whose event is trusted.
 * @param {Element} field @param {string} text */
export function paste(field, text) {
  if (!holds(field, focused())) throw new Refusal("not_accepted", "lost the focus before the text was in; type again");
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true });
  if (kindOf(field) === "rich" && !focused()?.dispatchEvent(event)) return "";
  if (isConduit(field)) return text;
  const area = field instanceof HTMLTextAreaElement ? field : null;
  const fits = area && area.maxLength >= 0 ? text.slice(0, Math.max(0, area.maxLength - area.textLength)) : text;
  const last = [...fits.slice(-2)].pop() ?? "";
  const most = fits.slice(0, fits.length - last.length);
  if (area) {
    area.setRangeText(most, area.selectionStart, area.selectionEnd, "end");
  } else {
    const lines = new DocumentFragment();
    for (const line of most.replace(/^ | (?= |$)/gm, "\u00a0").split("\n"))
      lines.append(document.createElement("br"), line);
    lines.firstChild?.remove();
    getSelection()?.getRangeAt(0).insertNode(lines);
    getSelection()?.collapseToEnd();
  }
  document.execCommand("insertText", false, last);
  return "";
}

/** A script in this world does not meet the setters that frameworks put on the element, so they see a change.
 * @param {Element} field @param {() => void} change */
function commit(field, change) {
  noteInput();
  change();
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {HTMLInputElement} field @param {string} typed */
export function setWhole(field, typed) {
  const trial = Object.assign(document.createElement("input"), { type: field.type });
  const text = typed
    .normalize("NFKC")
    .trim()
    .toUpperCase()
    .replace(/(?<=^|[-T ])\d(?=$|[-:T ])/g, field.type === "range" ? "$&" : "0$&");
  trial.value = text;
  const valid =
    field.type === "range"
      ? text && Number.isFinite(+text)
      : field.type === "color"
        ? /^#[\dA-F]{6}$/.test(text)
        : trial.value || !text;
  if (!valid)
    throw new Refusal("bad_request", `is a ${field.type} field; give its value like ${WHOLE_VALUES[field.type]}`);
  const value = field.type === "range" ? String(+text) : trial.value;
  focusField(field);
  commit(field, () => {
    field.value = value;
  });
  return value;
}

/** @param {HTMLSelectElement} field @param {string[]} wanted
 * @param {boolean} [byValue] whether a value counts for more than a label */
export function choose(field, wanted, byValue) {
  if (wanted.length !== 1 && !field.multiple) throw new Refusal("bad_request", "takes exactly one value");
  const options = offered(field);
  const chosen = wanted.map((value) => {
    /** @type {((option: HTMLOptionElement) => boolean)[]} */
    const tests = [
      (o) => !!byValue && o.value === value,
      (o) => tidy(o.label) === tidy(value),
      (o) => o.value === value,
      (o) => fold(o.label) === fold(value),
      (o) => fold(o.value) === fold(value),
    ];
    const found = tests.map((test) => options.filter(test)).find((some) => some.length) ?? [];
    const usable = found.filter((option) => !option.matches(":disabled"));
    if (!found.length)
      throw new Refusal("not_found", `has no option ${quote(tidy(value))}; it has ${optionList(field, 25)}`, 1000);
    if (!usable.length)
      throw new Refusal("not_editable", `has the option ${quote(tidy(value))} disabled; choose another`);
    if (new Set(usable.map((option) => option.value)).size > 1) {
      throw new Refusal(
        "bad_request",
        `has several options ${quote(tidy(value))}; give one of their values: ${usable.map((o) => quote(tidy(o.value))).join(", ")}`,
      );
    }
    return usable[0];
  });
  focusField(field);
  commit(field, () => {
    field.selectedIndex = -1;
    for (const option of chosen) option.selected = true;
  });
  return options
    .filter((option) => chosen.includes(option))
    .map((option) => tidy(option.label))
    .join(", ");
}

/** Whether a value says the same as what was typed, in the page's own punctuation.
 * @param {string} typed @param {string} value */
function isFormatted(typed, value) {
  if (value.includes("_") && !typed.includes("_")) return false; // a mask that is not filled
  // A sign or a decimal point is no mere punctuation.
  const amount = /^\p{Sc}? ?(-?(?:\d+|\d{1,3}(?:[ ,.]\d{3})+))([.,]\d+)? ?\p{Sc}?$/u.exec(typed);
  if (amount) {
    const number = Number(amount[1].replace(/[ ,.]/g, "") + (amount[2] ?? "").replace(",", "."));
    const readings = [value.replace(/[^-\d.]/g, ""), value.replace(/[^-\d,]/g, "").replace(",", ".")];
    if (readings.some((reading) => reading && Number(reading) === number)) return true;
    if (amount[2] || amount[1][0] === "-") return false;
  }
  const given = typed.replace(/\p{L}/u.test(typed) ? /[\s-]/g : /[\s\p{P}+]/gu, "");
  const held = value.replace(/[\s\p{P}\p{S}]/gu, (sign) => (given.includes(sign) ? sign : ""));
  const countryCode = /^\d{7,}$/.test(given) && value.startsWith("+") && held.endsWith(given);
  return !!given && (given === held || countryCode);
}

/** Compares what a field holds with what it should.
 * @param {Element} field @param {string} expected @param {string} before what it held before */
export function readBack(field, expected, before, appended = "") {
  const at = focused();
  if (!field.isConnected && !(at && takesText(at))) return { outcome: "gone" };
  const now = field.isConnected || !at ? field : at;
  const value = heldBy(now);
  const rich = kindOf(now) === "rich" && !(now instanceof HTMLSelectElement);
  if (rich ? tidy(value) === tidy(expected) : value === expected) return { outcome: "same" };
  // Editors keep only what is near their viewport in the DOM.
  if (
    rich &&
    tidy(value).length > 200 &&
    (tidy(expected).includes(tidy(value)) || (appended && tidy(value).endsWith(tidy(appended))))
  ) {
    return { outcome: "partly" };
  }
  const moved =
    at && at !== now && at instanceof HTMLInputElement && now instanceof HTMLInputElement && now.maxLength > 0;
  const holding = secretKind(now) ? "something else" : quote(clip(value.replace(/[^\P{Cc}\n]/gu, ""), 200));
  if (moved) return { outcome: "spread", holding: describe(at) };
  if (now instanceof HTMLSelectElement) return { outcome: "refused", holding };
  if (isFormatted(fold(expected), fold(value))) return { outcome: "formatted", holding };
  // A field that is empty again may have handed its text on, as one for tags does.
  return { outcome: (value ? value === before : !hasNews()) ? "refused" : "differs", holding };
}
