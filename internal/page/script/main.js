// The page script's entry: it runs in an isolated world of every frame, before the page's own scripts.

import { actions } from "./actions.js";
import { fromFrame, throughFrame } from "./aim.js";
import { focused, forgetMemos, Refusal } from "./dom.js";
import { expireExcuses } from "./excuses.js";
import { isShown } from "./hidden.js";
import { adoptClosed, allTagged, changes, heard, suspects } from "./index.js";
import { disarm, INPUT_EVENTS, notePerson, onInput, sincePerson, tell } from "./landing.js";
import { look } from "./look.js";
import { accessibleName } from "./names.js";
import { added } from "./parts.js";
import { onLinkClick, onSubmit, onWindowOpen } from "./popups.js";
import { entryFor, entryOf } from "./refs.js";
import { caller, newlyFilled, redact, secretFields, secretKind, secretSpellings } from "./secrets.js";
import { beginAction, endAction, expectLateWork, frame, nextChange, noteScroll, quiet } from "./settle.js";
import { matches, resolve } from "./targets.js";
import { unveil, veil } from "./veil.js";

/** @param {Event} event */
function onEdit(event) {
  forgetMemos();
  const first = event.composedPath()[0];
  const news = newlyFilled(first instanceof HTMLInputElement ? first : focused());
  if (news) tell(news);
}

/** Adding a listener twice does nothing, and document.open() removes them all. */
function listen() {
  for (const type of INPUT_EVENTS.split(" ")) addEventListener(type, onInput, true);
  addEventListener("wheel", notePerson, { capture: true, passive: true });
  addEventListener("input", onEdit, true);
  addEventListener("click", onLinkClick, true);
  addEventListener("auxclick", onLinkClick, true);
  addEventListener("submit", onSubmit, true);
  addEventListener("tabmux-open", onWindowOpen, true);
  addEventListener("scroll", noteScroll, true);
  addEventListener("scrollend", noteScroll, true);
}

/** @param {number} id */
export function frameElement(id) {
  const el = entryOf(id)?.el;
  if (!el?.isConnected) throw new Refusal("stale_ref", "was in a frame that is gone; take a new snapshot");
  return el;
}

/** What the daemon can call for an answer in JSON. */
const calls = {
  ...actions,
  look,
  quiet,
  frame,
  nextChange,
  // Pages read chosen files in the background, which nothing announces.
  expectLateWork,
  disarm,
  unveil,

  /** @param {{loaded?: boolean}} options `loaded` is for a document that the action itself brought */
  begin({ loaded }) {
    listen();
    beginAction(!!loaded);
  },

  endAction() {
    endAction();
    expireExcuses();
  },

  /** What the guard and the daemon need to know before anything is read or done.
   * @param {{owner?: boolean, hiddenFrames?: boolean}} options */
  survey({ owner, hiddenFrames }) {
    caller.owner = !!owner;
    const allFrames = allTagged("iframe,frame");
    const frames = allFrames.filter((el) => hiddenFrames || (el.clientWidth > 1 && el.clientHeight > 1 && isShown(el)));
    const secret = secretFields(0).find(isShown);
    return {
      born: performance.timeOrigin,
      sincePerson: sincePerson(),
      sizeless: !innerWidth,
      secretNames: secretFields(0).flatMap((field) => [field.name, field.id].filter(Boolean)),
      url: redact(location.href),
      title: redact(document.title),
      type: document.contentType,
      loading: document.readyState === "loading",
      secrets: secretSpellings(0),
      secret: secret ? secretKind(secret) : "",
      frames: frames.map((el) => entryFor(el, "iframe", accessibleName(el, "iframe")).id),
      framed: allFrames.length > 0,
      suspects: suspects.length,
      grown: changes.grown,
    };
  },

  /** @param {null} _ @param {ShadowRoot[]} roots */
  adopt(_, ...roots) {
    roots.forEach(adoptClosed);
  },

  /** @param {number[]} kinds @param {Node[]} nodes */
  hear(kinds, ...nodes) {
    changes.grown = false;
    changes.version += nodes.length;
    for (const [i, node] of nodes.entries()) heard.set(node, kinds[i]);
  },

  /** @param {{selector: string}} options */
  count: ({ selector }) => matches(selector).length,

  born: () => performance.timeOrigin,

  /** @param {{target: import("./targets.js").Target, orHidden?: boolean}} options */
  isShown({ target, orHidden }) {
    if (orHidden && target.selector) return matches(target.selector).length > 0;
    return target.selector ? matches(target.selector).some(isShown) : isShown(resolve(target).el);
  },

  /** @param {{frame: number, x: number, y: number}} options */
  throughFrame: ({ frame, x, y }) => throughFrame(frameElement(frame), { x, y }),

  /** @param {{frame: number, points: {x: number, y: number}[]}} options */
  fromFrame: ({ frame, points }) => points.map((point) => fromFrame(frameElement(frame), point)),

  /** @param {{frames: number[]}} options */
  veil: ({ frames }) => veil(frames.map(frameElement)),

  scrollY: () => Math.round(scrollY),

  viewport() {
    const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
    return {
      x: scrollX,
      y: scrollY,
      width: innerWidth,
      height: innerHeight,
      scrollWidth,
      scrollHeight,
      ratio: devicePixelRatio,
    };
  },

  /** @param {{target: import("./targets.js").Target}} options */
  identify({ target }) {
    const entry = resolve(target);
    const input = entry.el instanceof HTMLInputElement && entry.el.type === "file" ? entry.el : null;
    if (input?.matches(":disabled"))
      throw new Refusal("disabled", "is disabled; something else on the page has to enable it");
    return { id: entry.id, files: !!input, multiple: !!input?.multiple };
  },
};

/** @type {Set<string>} */
const loaded = new Set();

globalThis.tabmux = {
  /** @param {keyof typeof calls} name @param {any[]} args */
  async call(name, ...args) {
    forgetMemos();
    try {
      return { value: await /** @type {Function} */ (calls[name] ?? added[name])(...args) };
    } catch (refusal) {
      if (!(refusal instanceof Refusal)) throw refusal;
      return { refusal: { ...refusal, why: redact(refusal.why) } };
    } finally {
      forgetMemos();
    }
  },
  lacks: (/** @type {string} */ part) => !loaded.has(part) && loaded.add(part),
  // These hand over nodes, not JSON.
  document: () => [document],
  suspects: () => suspects.splice(0, 2000),
  elements: (/** @type {number[]} */ ids) => ids.map((id) => entryOf(id)?.el),
};
listen();
// Nothing else tells early that a link with `download` was followed.
globalThis.navigation?.addEventListener("navigate", (event) => {
  if ("downloadRequest" in event && event.downloadRequest !== null) tell({ type: "download" });
});
