// Checks each input as it lands, before the page sees it, and swallows one that has missed.

import { covered, reaches } from "./aim.js";
import { focused, forgetMemos, hitAt, holds, OVERLAY, Refusal } from "./dom.js";
import { excuse } from "./excuses.js";
import { describe, verify } from "./refs.js";
import { secretKind } from "./secrets.js";
import { noteInput, wantFrame } from "./settle.js";

/** @typedef {object} Watch
 * @property {"click" | "press" | "hover" | "keys" | "through" | "any"} kind "through" is for a document that input must only cross
 * @property {import("./refs.js").Entry} [entry]
 * @property {Element} [el]
 * @property {boolean} [onward] whether keys have gone to the field before
 * @property {boolean} [pastes] whether the clipboard may be pasted
 * @property {string} [wording] of the element, before the pointer came
 * @property {boolean} [landed]
 * @property {boolean} [clicked]
 * @property {boolean} [dropped]
 * @property {Refusal} [refusal] */

/** @type {Watch | null} */
let watching = null;
let lastDriven = -Infinity;

/** Sends the daemon a message, if it listens. @param {Record<string, string | undefined>} message */
export const tell = (message) => globalThis.tabmuxTell?.(JSON.stringify(message));

/** Whether what the page does now may stem from an agent's input. A user activation lasts five seconds. */
export const isDriven = () => performance.now() - lastDriven < 5000;

/** What a name is made of. If only the name changes under the pointer, a style has shown or hidden a part.
 * @param {Element} el */
const wordingOf = (el) =>
  [el.textContent, el.ariaLabel, el.getAttribute("title"), /** @type {any} */ (el).value].join();

/** @param {Watch} watch */
export function arm(watch) {
  if (watch.el?.firstElementChild && watch.entry) watch.wording = wordingOf(watch.el);
  lastDriven = performance.now();
  watching = watch;
}

export function disarm() {
  const { landed = false, clicked = false, dropped = false, refusal = null } = watching ?? {};
  watching = null;
  return { landed, clicked, dropped, refusal };
}

/** Runs `act` when the page's own listeners have had the event. @param {Event} event @param {() => void} act */
export function afterPage(event, act) {
  const done = new AbortController();
  /** @param {Event} seen */
  const last = (seen) => {
    if (seen !== event || (!event.cancelBubble && event.currentTarget !== window)) return;
    done.abort();
    act();
  };
  for (const node of event.composedPath()) node.addEventListener(event.type, last, { signal: done.signal });
}

/** @param {MouseEvent} event */
export function hitBy(event) {
  const first = event.composedPath()[0];
  return hitAt(event.clientX, event.clientY, first instanceof Element ? first : null);
}

/** @param {Watch} watch @param {MouseEvent} event */
function checkPointer(watch, event) {
  const { el, entry, kind } = watch;
  if (kind === "through") throw new Refusal("obstructed", "moved away as the pointer came; try again", 2000);
  if (!el || !entry) return;
  const hit = hitBy(event);
  if (!watch.landed) {
    if (!reaches(el, hit) && !(kind !== "click" && holds(el, hit))) throw covered(el, hit);
    if (kind === "press" && hit && secretKind(hit))
      throw new Refusal("forbidden", "is a secret field, whose value cannot be dragged");
    verify(entry, true, watch.wording === wordingOf(el));
  } else if (event.type === "click" && !watch.clicked && reaches(el, hit)) {
    // A cell may have opened its editor at the press.
    const edited = focused() !== el && holds(el, focused());
    if (!edited && (entry.twinned || entry.role === "button" || entry.role === "link"))
      verify(entry, true, watch.wording === wordingOf(el));
    watch.clicked = true;
  }
}

/** @param {Watch} watch @param {Event} event */
function checkKeys({ el, landed, onward }, event) {
  const at = focused();
  // Enter may well end the field.
  if (!el || event.type === "keyup" || holds(el, at) || (onward && landed)) return;
  // Boxes for one character each hand the focus on, and some fields are rebuilt at every key.
  const full = el instanceof HTMLInputElement && el.maxLength > 0 && el.value.length >= el.maxLength;
  if ((landed || onward) && at instanceof HTMLInputElement && (full || !el.isConnected)) return;
  const where = at && at !== document.body ? ` to ${describe(at)}` : "";
  throw new Refusal(
    "not_editable",
    `lost the focus${where}, so ${landed ? "the rest of the text" : "the text"} was not typed`,
  );
}

let lastPerson = -Infinity;

/** How many milliseconds ago the person last used the document. */
export const sincePerson = () => Math.min(performance.now() - lastPerson, 1e6);

export const isArmed = () => !!watching;

/** @param {Event} event an input that is not an agent's, unless it is a wheel */
export function notePerson(event) {
  if (!event.isTrusted || /** @type {Element} */ (event.target).localName === OVERLAY) return;
  if (event.type !== "wheel") lastPerson = performance.now();
  tell({ type: "person", kind: event.type });
}

/** @param {Event} event */
export function onInput(event) {
  if (!event.isTrusted) return;
  const watch = watching;
  const type = event.type;
  if (!watch) {
    if (type === "pointerdown") lastDriven = -Infinity;
    if (type === "pointerdown" || type === "keydown" || type === "beforeinput") notePerson(event);
    return;
  }
  if (type === "pointermove" && watch.kind !== "hover") return;
  forgetMemos();
  try {
    if (type === "paste" && !watch.pastes)
      throw new Refusal("forbidden", "would paste the person's clipboard, which agents may not; use browser_type");
    if (watch.refusal) throw watch.refusal;
    if (watch.kind === "keys") {
      if (!(event instanceof MouseEvent)) checkKeys(watch, event);
    } else if (event instanceof MouseEvent) {
      checkPointer(watch, event);
    }
  } catch (refusal) {
    if (!(refusal instanceof Refusal)) throw refusal;
    if (watch.kind === "hover") return;
    watch.refusal ??= refusal;
    event.preventDefault();
    event.stopImmediatePropagation();
    return;
  }
  if (!watch.landed) tell({ type: "landed" });
  watch.landed = true;
  watch.dropped ||= type === "drop";
  lastDriven = performance.now();
  noteInput();
  // A click on a button may change the words beside it, but not before it lands.
  if (type === "click" && watch.clicked && watch.el) excuse(watch.el, "click");
  if (event instanceof KeyboardEvent && watch.kind === "any" && /^(Page|Arrow|Home|End| $)/.test(event.key))
    wantFrame(3);
  // The browser's own menus would open on the person's screen, where no agent can use them.
  const opensList =
    type === "mousedown" && hitBy(/** @type {MouseEvent} */ (event))?.closest("select:not([multiple],[size])");
  if (type === "contextmenu" || opensList) {
    afterPage(event, () => {
      event.preventDefault();
      if (opensList instanceof HTMLElement) opensList.focus();
    });
  }
}

export const INPUT_EVENTS =
  "pointermove pointerdown mousedown pointerup mouseup click auxclick dblclick contextmenu drop keydown keypress keyup beforeinput paste";
