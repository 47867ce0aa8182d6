// The flat tree, which is the page as it is drawn: shadow roots in place of children, slots filled.

/** Closed shadow roots by host. Only the daemon can find them. @type {WeakMap<Node, ShadowRoot>} */
export const closedRoots = new WeakMap();

/** @param {string} list */
export const words = (list) => new Set(list.split(" "));

/** @param {Node} node */
export const shadowOf = (node) => /** @type {Element} */ (node).shadowRoot ?? closedRoots.get(node);

/** @param {Node} node @returns {Element | null} */
export function parentOf(node) {
  const parent = node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const closed = closedRoots.get(parent);
  const slot = closed
    ? [...closed.querySelectorAll("slot")].find((s) => s.assignedNodes().includes(node))
    : /** @type {Element} */ (node).assignedSlot;
  return slot ?? parent;
}

/** The nearest of `node` and its ancestors that passes `test`.
 * @param {Element | null} node @param {(el: Element) => unknown} test */
export function nearest(node, test) {
  while (node && !test(node)) node = parentOf(node);
  return node;
}

/** @param {Element} outer @param {Element | null} inner */
export const holds = (outer, inner) => outer.contains(inner) || !!nearest(inner, (el) => el === outer);

/** Calls `visit` for each child, until it returns true.
 * @param {Node} el @param {(child: Node) => unknown} visit @returns {boolean} */
export function someChild(el, visit) {
  if (el instanceof HTMLSlotElement) {
    const assigned = el.assignedNodes();
    if (assigned.length) return assigned.some(visit);
  }
  for (let child = (shadowOf(el) ?? el).firstChild; child; child = child.nextSibling) {
    if (visit(child) === true) return true;
  }
  return false;
}

/** Whether an element holds only text. Its textContent then comes without making an object of each node, which
 * is most of what a walk costs. @param {Element} el */
export const isLeaf = (el) => !el.firstElementChild && !shadowOf(el) && el.localName !== "slot";

/** The element that a pointer at this place would hit. @param {number} x @param {number} y
 * @param {Element | null} hit where to go on from */
export function hitAt(x, y, hit = document.elementFromPoint(x, y)) {
  while (hit) {
    const inner = shadowOf(hit)?.elementFromPoint(x, y);
    if (!inner || inner === hit || !holds(hit, inner)) break;
    hit = inner;
  }
  return hit;
}

export function focused() {
  let el = document.activeElement;
  while (el) {
    const inner = shadowOf(el)?.activeElement;
    if (!inner) break;
    el = inner;
  }
  return el;
}

/** @param {Element} el */
export const isFrame = (el) => el.localName === "iframe" || el.localName === "frame";

/** @param {Element} el */
export const isEditor = (el) =>
  el instanceof HTMLElement &&
  el.isContentEditable &&
  el !== document.documentElement &&
  (el === document.body || !el.parentElement?.isContentEditable);

/** The tag of our own overlay, which is no part of the page. */
export const OVERLAY = "tabmux-overlay";

/** Elements whose content is never drawn as text. */
export const UNDRAWN = words(
  `${OVERLAY} script style template noscript head title desc defs metadata datalist option optgroup`,
);

// Control codes, direction overrides, invisible characters and the private area that icon fonts use.
const NOISE = /[^\P{Cc}\s]|[\u00ad\u200b\u202a-\u202e\u2060-\u2069\ue000-\uf8ff\u{e0080}-\u{e00ff}]/gu;
const UNTIDY = /[^ -~]| {2}/;

/** @param {string} text */
export const denoise = (text) => text.replace(NOISE, "");

/** Collapses white space, but keeps it at the ends. @param {string} text */
export const collapse = (text) => (UNTIDY.test(text) ? denoise(text).replace(/\s+/g, " ") : text);

/** @param {string} text */
export const tidy = (text) => collapse(text).trim();

/** The form in which texts are compared. @param {string} text */
export const fold = (text) => tidy(text).normalize("NFKC").toLowerCase();

/** @param {string} text @param {number} limit */
export const clip = (text, limit) =>
  text.length > limit ? `${text.slice(0, limit).replace(/[\ud800-\udbff]$/, "")}…` : text;

/** Why something cannot be done. `why` goes on from the target's name. With `patience`, it may pass within
 * that many milliseconds. */
export class Refusal {
  /** @param {string} code @param {string} why */
  constructor(code, why, patience = 0) {
    this.code = code;
    this.why = why;
    this.patience = patience;
  }
}

/** What is worked out once per call from the daemon. @type {Map<any, any>[]} */
const memos = [];

/** @template K, V @param {(key: K) => V} compute @returns {(key: K) => V} */
export function memo(compute) {
  /** @type {Map<K, V>} */
  const known = new Map();
  memos.push(known);
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      value = compute(key);
      known.set(key, value);
    }
    return value;
  };
}

export function forgetMemos() {
  for (const known of memos) known.clear();
}

// One pass for all fields: `el.labels` searches the whole tree for each.
const labelsIn = memo((/** @type {Node} */ root) =>
  Map.groupBy(/** @type {ParentNode} */ (root).querySelectorAll("label"), (label) => label.control),
);

/** @param {Element} el */
export const labelsOf = (el) => labelsIn(el.getRootNode()).get(/** @type {HTMLElement} */ (el)) ?? [];

/** The element that takes its name from this one by aria-labelledby. @param {Element} el */
export const labelledBy = (el) =>
  el.id
    ? /** @type {ParentNode} */ (el.getRootNode()).querySelector(`[aria-labelledby~="${CSS.escape(el.id)}"]`)
    : null;

/** Whether two elements look like items of one list. @param {Element | null} a @param {Element | null} b */
export const alike = (a, b) => !!a && !!b && a.localName === b.localName && a.classList[0] === b.classList[0];
