// The document's half of each action. The daemon sends the input between these steps.

import { bringIntoView, checkStill, findPoint, PATIENCE, reaches, spots } from "./aim.js";
import { isConduit } from "./conduits.js";
import { clip, focused, hitAt, holds, isEditor, isFrame, nearest, Refusal } from "./dom.js";
import { excuse } from "./excuses.js";
import {
  choose,
  decorates,
  focusField,
  kindOf,
  paste,
  readBack,
  selectContent,
  selectField,
  setWhole,
  textField,
} from "./fields.js";
import { arm } from "./landing.js";
import { added } from "./parts.js";
import { describe, entryOf } from "./refs.js";
import { isControl } from "./roles.js";
import { position, scrollerFor, wheelPoint } from "./scroll.js";
import { caller, secretKind } from "./secrets.js";
import { frame, pace, wantFrame } from "./settle.js";
import { isDisabled } from "./states.js";
import { elementAt, resolve } from "./targets.js";

/** @typedef {import("./targets.js").Target} Target */

/** The field that is being edited, what it held, and what it should hold. */
let edit = { field: /** @type {HTMLElement} */ (/** @type {unknown} */ (null)), before: "", expected: "" };
/** @type {{scroller: Element, direction: import("./scroll.js").Direction}} */
let scrolling;

export const actions = {
  /** Waits for nothing: it finds a point on the target, or refuses with the patience that the daemon should have.
   * @param {{target: Target, purpose: "click" | "hover" | "type" | "select" | "drop", traced?: boolean}} options */
  aim({ target, purpose, traced }) {
    const entry = resolve(target);
    const edits = purpose === "type" || purpose === "select";
    const el = purpose === "type" ? textField(entry.el) : purpose === "select" ? selectField(entry.el) : entry.el;
    if (purpose === "click" && isDisabled(el)) {
      throw new Refusal("disabled", "is disabled; something else on the page has to enable it", PATIENCE);
    }
    checkStill(el);
    const kind = purpose === "type" ? kindOf(el) : "";
    const point = findPoint(el, (hit) => {
      if (purpose === "drop" || purpose === "hover") return holds(el, hit) || reaches(el, hit);
      return reaches(el, hit) || (edits && kind !== "rich" && decorates(el, hit));
    });
    if (edits) edit = { field: /** @type {HTMLElement} */ (el), before: "", expected: "" };
    const checks = el instanceof HTMLInputElement && el.maxLength >= 0;
    const at = focused();
    const blurs = !!at && at !== el && (at.matches("input,textarea,select") || isEditor(at)) && window === parent;
    const secret = edits && !!secretKind(el);
    return {
      ...point,
      id: entry.id,
      kind,
      limited: checks,
      blurs,
      frame: isFrame(el),
      pastes: edits && isConduit(el),
      secret,
      name: clip(entry.name, 60),
      hit: traced ? added.named(el) : undefined,
    };
  },

  /** Gives an element the focus, for keys that are meant for it. @param {{target: Target}} options */
  takeFocus({ target }) {
    const el = /** @type {HTMLElement} */ (resolve(target).el);
    el.focus();
    if (el === document.body || el === document.documentElement) /** @type {HTMLElement} */ (focused())?.blur();
    else if (!holds(el, focused()))
      throw new Refusal("not_editable", "does not take the focus; click it, or name a control");
  },

  /** Has the next input checked as it lands. @param {{kind: import("./landing.js").Watch["kind"], id?: number, field?: boolean, onward?: boolean}} options */
  arm({ kind, id, field, onward }) {
    const entry = id ? resolve({ id }) : undefined;
    if (entry) excuse(entry.el, kind === "click" && /^(checkbox|radio|switch)$/.test(entry.role) ? "edit" : "pointer");
    arm({ kind, entry, el: field ? edit.field : entry?.el, onward, pastes: caller.owner });
  },

  /** Where a pressed element is now, if the press has moved it from under the pointer, as a message about the
   * field that lost the focus does. @param {{id: number, x: number, y: number}} options */
  follow({ id, x, y }) {
    const el = entryOf(id)?.el;
    if (!el?.isConnected || reaches(el, hitAt(x, y))) return { x, y };
    return [...spots(el.getBoundingClientRect())].find((point) => reaches(el, hitAt(point.x, point.y))) ?? { x, y };
  },

  /** Names what is at a point. @param {{x: number, y: number, traced?: boolean}} options */
  at({ x, y, traced }) {
    const el = elementAt({ x, y });
    const what = isFrame(el) ? "a frame" : describe(nearest(el, isControl) ?? el);
    return { what, frame: isFrame(el), hit: traced ? added.named(el) : undefined };
  },

  /** Focuses the field, and selects its content unless the text is to be appended. @param {{append: boolean}} options */
  async focus({ append }) {
    focusField(edit.field);
    await pace();
    edit.before = selectContent(edit.field, !append);
    return { filled: edit.before !== "" };
  },

  /** Says whether the page puts work off after a key, as masks do with their caret. @param {{select?: boolean}} options */
  async pace({ select }) {
    const slow = await pace();
    if (select) selectContent(edit.field, true);
    return slow;
  },

  /** @param {{text: string}} options */
  setWhole({ text }) {
    edit.before = selectContent(edit.field, false);
    edit.expected = setWhole(/** @type {HTMLInputElement} */ (edit.field), text);
  },

  /** @param {{text: string}} options */
  paste: ({ text }) => paste(edit.field, text),

  /** @param {{values: string[], byValue?: boolean}} options */
  choose({ values, byValue }) {
    edit.before = selectContent(edit.field, false);
    edit.expected = choose(/** @type {HTMLSelectElement} */ (edit.field), values, byValue);
  },

  /** Without `text`, it compares with the value that was set whole. @param {{text?: string, append?: boolean}} options */
  readBack({ text, append }) {
    const expected = text === undefined ? edit.expected : (append ? edit.before : "") + text;
    return readBack(edit.field, expected, edit.before, append ? text : "");
  },

  /** @param {{target: Target}} options */
  async reveal({ target }) {
    const { el } = resolve(target);
    if (!el.checkVisibility() && getComputedStyle(el).display !== "contents") {
      throw new Refusal("not_visible", "is hidden; open what holds it, or take a new snapshot", PATIENCE);
    }
    const { top, bottom, left, right } = el.getBoundingClientRect();
    const middle = hitAt((left + right) / 2, (top + bottom) / 2);
    if (top < 0 || left < 0 || bottom > innerHeight || right > innerWidth || !holds(el, middle) || window !== parent) {
      bringIntoView(el, bottom - top > innerHeight ? "start" : "center");
      await frame();
    }
    return el.getBoundingClientRect().toJSON();
  },

  /** @param {{target?: Target, dx: number, dy: number}} options */
  aimWheel({ target, ...direction }) {
    const scroller = scrollerFor(target && resolve(target).el, direction);
    scrolling = { scroller, direction };
    let point = wheelPoint(scroller, direction);
    if (!point && target) {
      bringIntoView(scroller);
      point = wheelPoint(scroller, direction);
    }
    return { point, ...position(scroller, direction) };
  },

  /** For a box that no wheel reaches. @param {{dx: number, dy: number}} distance */
  scrollBy({ dx, dy }) {
    scrolling.scroller.scrollBy({ left: dx, top: dy, behavior: "instant" });
  },

  /** Waits for the scrolling to end. @param {{from: number}} options */
  async scrolledTo({ from }) {
    const now = () => position(scrolling.scroller, scrolling.direction);
    for (
      let last = Number.NaN, still = 0, frames = 0;
      frames < 60 && still < (last === from && now().room ? 6 : 1);
      frames++
    ) {
      await frame();
      still = now().at === last ? still + 1 : 0;
      last = now().at;
    }
    wantFrame();
    return now();
  },
};
