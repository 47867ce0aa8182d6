// What is known of the whole document without walking it again: its shadow roots, its boxes that are out of
// the flow, and its listeners. One MutationObserver keeps that current.

import { closedRoots, OVERLAY, shadowOf, someChild, words } from "./dom.js";

/** @type {Set<Document | ShadowRoot>} */
const roots = new Set();
/** Subtrees not yet searched for shadow roots. @type {Set<ParentNode>} */
const unscanned = new Set([document]);
/** Subtrees not yet searched for boxes out of the flow. @type {Set<Node>} */
const unplaced = new Set([document]);
/** Boxes out of the flow (true), and boxes without display, which may hold some (false).
 * @type {Map<Element, boolean>} */
const loose = new Map();
/** Custom elements that get their shadow root once they are defined. @type {Set<Element>} */
const undefinedHosts = new Set();
/** The size that an element had when the daemon was asked about it. @type {WeakMap<Element, number>} */
const asked = new WeakMap();
/** Elements that may have a closed shadow root. @type {Element[]} */
export const suspects = [];
/** Fields that were password fields once. @type {WeakSet<Node>} */
export const oncePassword = new WeakSet();

export const CLICKS = 1;
export const DRAGS = 2;
export const DROPS = 4;
/** What the page listens for on an element. @type {WeakMap<Node, number>} */
export const heard = new WeakMap();

export const changes = {
  /** Whether elements came since the daemon last asked for listeners. */
  grown: true,
  /** Counts mutations. */
  version: 0,
  /** @type {(records: MutationRecord[]) => void} */
  onMutation: () => {},
  /** @type {(() => void) | undefined} */
  onChange: undefined,
};

const HOSTS = words("div span section article aside main nav header footer p blockquote body");
/** Nothing gives away a plain element that slots its children into a closed root, so the first few are all asked about. */
let blindGuesses = 200;

const observer = new MutationObserver(note);

/** @param {Set<Node>} subtrees @param {Node} node */
function queue(subtrees, node) {
  if (subtrees.has(document)) return;
  if (subtrees.size < 1000) {
    subtrees.add(node);
  } else {
    subtrees.clear();
    subtrees.add(document);
  }
}

/** @param {MutationRecord[]} all */
function note(all) {
  const records = all.filter((record) => /** @type {Element} */ (record.addedNodes[0])?.localName !== OVERLAY);
  for (const record of records) {
    if (record.type === "attributes") {
      queue(unplaced, record.target);
      if (record.attributeName === "type" && /^password$/i.test(record.oldValue ?? "")) oncePassword.add(record.target);
    }
    for (const node of record.removedNodes) if (node instanceof Element) tagged.clear();
    for (const node of record.addedNodes) {
      if (!(node instanceof Element)) continue;
      tagged.clear();
      changes.grown = true;
      queue(unscanned, node);
      queue(unplaced, node.matches("style, link") ? document : node);
    }
  }
  changes.version += records.length;
  if (!records.length) return;
  changes.onMutation(records);
  changes.onChange?.();
}

export const flushMutations = () => note(observer.takeRecords());

/** @param {Document | ShadowRoot} root */
export function watch(root) {
  if (roots.has(root)) return;
  roots.add(root);
  tagged.clear();
  unscanned.add(root);
  if (root instanceof ShadowRoot) queue(unplaced, root.host);
  changes.grown = true;
  changes.version++;
  observer.observe(root, { subtree: true, childList: true, characterData: true, attributeOldValue: true });
}

/** @param {ShadowRoot} root */
export function adoptClosed(root) {
  closedRoots.set(root.host, root);
  watch(root);
}

/** Has the daemon asked about an element that could have a closed root, once for each size that it takes.
 * @param {Element} el */
export function suspect(el) {
  if (!(el instanceof HTMLElement) || !(HOSTS.has(el.localName) || el.localName.includes("-"))) return;
  const size = el.offsetWidth * el.offsetHeight;
  if (asked.get(el) === size || (!size && HOSTS.has(el.localName))) return;
  asked.set(el, size);
  suspects.push(el);
}

/** @param {Element} el */
function scanOne(el) {
  const root = shadowOf(el);
  if (root) {
    if (roots.has(root)) unscanned.add(root);
    else watch(root);
    return;
  }
  const tag = el.localName;
  if (tag === "div" || tag === "section") {
    if (blindGuesses-- > 0 || !el.firstChild) suspect(el);
  } else if (tag.includes?.("-") && tag !== OVERLAY) {
    if (el.matches(":defined")) suspect(el);
    else undefinedHosts.add(el);
  }
}

/** The document and every shadow root in it. */
export function allRoots() {
  watch(document);
  flushMutations();
  for (const el of undefinedHosts) {
    if (el.isConnected && !el.matches(":defined")) continue;
    undefinedHosts.delete(el);
    unscanned.add(el);
  }
  for (const top of unscanned) {
    if (!top.isConnected) continue;
    if (top instanceof Element) scanOne(top);
    const all = top.querySelectorAll("*");
    for (let i = 0, n = all.length; i < n; i++) scanOne(all[i]);
  }
  unscanned.clear();
  for (const root of roots) if (!root.isConnected) roots.delete(root);
  return [...roots];
}

/** @param {string} selector */
export const queryAll = (selector) =>
  allRoots().flatMap((root) => [...root.querySelectorAll(selector)].filter((el) => el.localName !== OVERLAY));

/** The elements of some tag names, by their selector, until any element comes or goes. @type {Map<string, Element[]>} */
const tagged = new Map();

/** Like queryAll, for tag names alone. Every call needs these, and a search takes milliseconds on a large page.
 * @param {string} tags */
export function allTagged(tags) {
  allRoots();
  const found = tagged.get(tags) ?? queryAll(tags);
  tagged.set(tags, found);
  return found;
}

/** @param {Node} node */
function place(node) {
  if (node.nodeType !== 1) return;
  const el = /** @type {Element} */ (node);
  const style = getComputedStyle(el);
  const display = style.display;
  if (display === "none") {
    loose.set(el, false);
    return;
  }
  if (display !== "inline") {
    const position = style.position;
    if (position === "fixed" || position === "absolute") loose.set(el, true);
  }
  if (el.firstElementChild || shadowOf(el) || el.localName === "slot") someChild(el, place);
}

/** The boxes that can be anywhere, wherever their ancestors are. */
export function looseBoxes() {
  flushMutations();
  for (const [el, displayed] of loose) {
    if (el.isConnected && (displayed || !el.checkVisibility())) continue;
    loose.delete(el);
    unplaced.add(el);
  }
  if (unplaced.has(document)) someChild(document, place);
  else for (const node of unplaced) if (node.isConnected) place(node);
  unplaced.clear();
  return [...loose.keys()].filter((el) => loose.get(el));
}
