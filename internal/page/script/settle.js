// Waits for what an action has set off in the document, and for nothing else.
//
// Timer and animation-frame ids count up across worlds. So taking one before and after an input tells whether
// the page asked for any, without touching the page's own functions.

import { noteAlerts } from "./alerts.js";
import { parentOf } from "./dom.js";
import { allRoots, changes, flushMutations } from "./index.js";
import { piecesOf } from "./rows.js";

/** Counts the ids that others have taken since it was last read. */
class IDs {
  last = 0;
  own = 0;
  /** @param {() => number} take */
  constructor(take) {
    this.take = take;
  }
  read() {
    const id = this.take();
    const others = id - this.last - 1 - this.own;
    [this.last, this.own] = [id, 0];
    return Math.max(0, others);
  }
}

const timerIDs = new IDs(() => {
  const id = setTimeout(() => {});
  clearTimeout(id);
  return id;
});
const frameIDs = new IDs(() => {
  const id = requestAnimationFrame(() => {});
  cancelAnimationFrame(id);
  return id;
});

/** Timers and frames never come in a document that may not run scripts, but events do. */
const scriptless = matchMedia("(scripting: none)");

/** @param {number} ms @returns {Promise<void>} */
export function delay(ms) {
  if (scriptless.matches) {
    return new Promise((resolve) => AbortSignal.timeout(Math.max(0, ms)).addEventListener("abort", () => resolve()));
  }
  timerIDs.own++;
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Resolves after the next frame's callbacks and observers, or soon if the document gets no frames. */
export async function frame() {
  frameIDs.own++;
  await Promise.race([new Promise(requestAnimationFrame), delay(scriptless.matches ? 17 : 100)]);
  await delay(0);
}

/** How often each node has changed between actions. @type {WeakMap<Node, number>} */
const restless = new WeakMap();

const fresh = () => ({
  /** Mutations that are news: not those of a clock or a spinner. */
  news: 0,
  /** `news` when the input's own handlers had run. */
  newsAtInput: 0,
  /** How often each node has changed. @type {Map<Node, number>} */
  touched: new Map(),
  /** Elements that are new or changed. @type {Set<Element>} */
  elements: new Set(),
  /** How many frames to wait for, as they may set off observers or scrolling. */
  frames: 0,
  setTimers: false,
  /** When a script last moved a fade or a slide on. */
  tweened: -Infinity,
  /** @type {Promise<void> | null} */
  handlers: null,
  started: Number(document.timeline.currentTime),
  active: false,
});
let action = fresh();
let lastScroll = -Infinity;
/** @type {Set<() => void>} */
const waiters = new Set();

/** Only a step of an animation has so crooked a value. @param {HTMLElement} el */
const isMidway = (el) =>
  /\.\d{3}/.test(el.style.opacity + (el.style.overflow === "hidden" ? el.style.height : "")) && !!el.textContent.trim();

changes.onMutation = (records) => {
  noteAlerts(records);
  const counts = action.active ? action.touched : restless;
  for (const target of new Set(records.map((record) => record.target)))
    counts.set(target, (counts.get(target) ?? 0) + 1);
  for (const record of action.active ? records : []) {
    const { target } = record;
    if ((restless.get(target) ?? 0) >= 3) continue;
    if (record.attributeName === "style" && isMidway(/** @type {HTMLElement} */ (target)))
      action.tweened = performance.now();
    if ((action.touched.get(target) ?? 0) > 3) continue;
    action.news++;
    const added = [...record.addedNodes].filter((node) => node instanceof Element);
    if (added.length || record.attributeName === "open") wantFrame();
    const el = target instanceof Element ? target : parentOf(target);
    const reveals = record.type !== "attributes" || /^(hidden|open|disabled|style)$/.test(record.attributeName ?? "");
    for (const changed of added.length ? added : el && reveals ? [el] : []) {
      if (action.elements.size < 200) action.elements.add(changed);
    }
  }
  for (const wake of waiters) wake();
};

/** @param {Event} event */
export function noteScroll(event) {
  lastScroll = event.type === "scroll" ? performance.now() : -Infinity;
}

export const isScrolling = () => performance.now() - lastScroll < 40;

export const hasNews = () => action.news > 0;

export const touchedElements = () => [...action.elements].filter((el) => el.isConnected);

/** @param {boolean} loaded whether the frames that the page has asked for so far count */
export function beginAction(loaded) {
  flushMutations();
  action = fresh();
  action.active = true;
  if (!loaded) frameIDs.read();
}

export function endAction() {
  action.active = false;
}

export function expectLateWork() {
  action.setTimers = true;
}

export function wantFrame(count = 1) {
  action.frames = Math.max(action.frames, count);
}

/** Call just before the page handles an input. The timer set here runs before any that the page sets. */
export function noteInput() {
  const current = action;
  if (current.handlers) return;
  timerIDs.read();
  current.handlers = delay(0).then(() => {
    current.setTimers ||= timerIDs.read() > 0;
    current.newsAtInput = current.news;
    current.handlers = null;
  });
}

/** Lets what the input's handlers put off until "right after" happen. Returns whether they put off anything. */
export async function pace() {
  await action.handlers;
  if (action.setTimers) await delay(0);
  const framed = frameIDs.read() > 0;
  if (framed) await frame();
  return framed || action.setTimers;
}

const MOTION =
  /^(transform|translate|scale|rotate|left|right|top|bottom|inset|margin|(max|min)?(width|height)|grid|flex)/i;
const FADE = /^(opacity|visibility|display|clip)/;

/** The running animations that will end, and that move things or, with `fades`, show and hide them.
 * @param {Animation[]} animations @param {boolean} fades */
export function unfinished(animations, fades) {
  return animations.filter((animation) => {
    const effect = animation.effect;
    if (animation.playState !== "running" || !(effect instanceof KeyframeEffect) || effect.pseudoElement) return false;
    if (animation.timeline !== document.timeline || !Number.isFinite(effect.getComputedTiming().endTime)) return false;
    return effect.getKeyframes().some((key) => Object.keys(key).some((p) => MOTION.test(p) || (fades && FADE.test(p))));
  });
}

/** The short animations that the action started on something with content: not ripples. */
function transitions() {
  return unfinished(
    allRoots().flatMap((root) => root.getAnimations()),
    true,
  ).filter((animation) => {
    const effect = /** @type {KeyframeEffect} */ (animation.effect);
    const left = Number(effect.getComputedTiming().endTime) - Number(animation.currentTime);
    const target = effect.target;
    const matters =
      target?.textContent?.trim() || target?.querySelector("slot,input,iframe") || target?.clientWidth === innerWidth;
    return matters && left <= 600 && (animation.pending || Number(animation.startTime) >= action.started);
  });
}

/** Resolves once the document has done what it can do without the network or a long timer.
 * @param {{answered?: boolean}} options whether a request of the action has been answered since the input */
export async function quiet({ answered }) {
  const until = performance.now() + 800;
  await action.handlers;
  for (let framesWithoutNews = 0; performance.now() < until; ) {
    const news = action.news;
    const asked = frameIDs.read() > 0;
    // An endless loop of frames asks for ever, and shows no news.
    if (
      action.frames > 0 ||
      isScrolling() ||
      performance.now() - action.tweened < 50 ||
      (asked && framesWithoutNews++ < 3)
    ) {
      action.frames--;
      await frame();
      continue;
    }
    await delay(0);
    if (action.news !== news) continue;
    const running = transitions();
    if (!running.length) break;
    await Promise.race([Promise.allSettled(running.map((a) => a.finished)), delay(until - performance.now())]);
    wantFrame();
  }
  if (answered && timerIDs.read()) action.setTimers = true;
  const body = document.body;
  return {
    timers: action.setTimers && action.news === action.newsAtInput,
    changed: action.news > 0,
    // An app that has not drawn anything yet.
    blank:
      !!body &&
      document.scripts.length > 0 &&
      !piecesOf(body, 1).length &&
      !body.querySelector("input,textarea,button,iframe,canvas,img,svg"),
  };
}

/** Resolves with true at the next mutation, or with false after `ms`.
 * @param {{ms: number, news?: boolean}} options `news` leaves out clocks and spinners @returns {Promise<boolean>} */
export function nextChange({ ms, news }) {
  const before = action.news;
  return new Promise((resolve) => {
    const finish = (/** @type {boolean} */ changed) => {
      waiters.delete(wake);
      resolve(changed);
    };
    const wake = () => (!news || action.news !== before) && finish(true);
    waiters.add(wake);
    delay(ms).then(() => finish(false));
  });
}
