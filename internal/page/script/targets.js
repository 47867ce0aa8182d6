// From a ref, a CSS selector or a point to one element.

import { focused, hitAt, isFrame, nearest, parentOf, Refusal, shadowOf } from "./dom.js";
import { isShown } from "./hidden.js";
import { queryAll } from "./index.js";
import { currentEntry, describe, entryOf, verify } from "./refs.js";
import { checkSelector } from "./secrets.js";

/** `first` lets a selector match several elements.
 * @typedef {{id?: number, selector?: string, first?: boolean, point?: {x: number, y: number}, focus?: boolean}} Target */

/** @param {Target} target */
export function resolve({ id, selector, first, point, focus }) {
  if (selector) return currentEntry(select(selector, first));
  if (point) return currentEntry(elementAt(point));
  if (focus) return currentEntry(focused() ?? document.documentElement);
  const entry = entryOf(id ?? 0);
  if (!entry) throw new Refusal("stale_ref", "is no longer in the page; take a new snapshot");
  verify(entry);
  return entry;
}

/** @param {{x: number, y: number}} point */
export function elementAt({ x, y }) {
  const hit = hitAt(x, y);
  if (hit) return hit;
  throw new Refusal(
    "bad_request",
    `is outside the viewport of ${innerWidth}x${innerHeight}; scroll first, or use a ref`,
  );
}

/** Cuts a selector at each ">>>", which steps into a shadow root or a frame. @param {string} selector */
const splitPiercing = (selector) =>
  selector.replace(/"[^"]*"|'[^']*'|\\.|>>>/g, (part) => (part === ">>>" ? "\0" : part)).split("\0");

/** The frame that a target lies in, with what is left of a selector. @param {Target} target
 * @returns {[Element, Target] | undefined} */
export function frameAround(target) {
  const { selector, point } = target;
  if (!selector) {
    const el = point ? elementAt(point) : focused();
    return el && isFrame(el) ? [el, target] : undefined;
  }
  const steps = splitPiercing(selector);
  for (let n = 1; n < steps.length; n++) {
    const frame = matches(steps.slice(0, n).join(">>>")).find(isFrame);
    if (frame) return [frame, { ...target, selector: steps.slice(n).join(">>>") }];
  }
}

/** The elements that a selector matches, in shadow roots too. @param {string} selector @returns {Element[]} */
export function matches(selector) {
  const [outer, ...inner] = splitPiercing(selector);
  for (const step of [outer, ...inner]) checkSelector(step);
  try {
    let found = queryAll(outer);
    if (!found.length) found = matchesAcrossRoots(outer);
    for (const step of inner) found = matchesUnder(found, step);
    return found;
  } catch {
    throw new Refusal("bad_request", "is neither a ref like e12 nor a CSS selector; browser_find looks for text");
  }
}

/** What matches in the shadow roots of the hosts, or else in any root below them.
 * @param {Element[]} hosts @param {string} selector */
function matchesUnder(hosts, selector) {
  const own = hosts.flatMap((host) => [...(shadowOf(host)?.querySelectorAll(selector) ?? [])]);
  const outer = new Set(hosts);
  return own.length ? own : queryAll(selector).filter((el) => nearest(parentOf(el), (up) => outer.has(up)));
}

/** Lets a space or ">" step from a host into its shadow root, as in "my-form button". @param {string} selector */
function matchesAcrossRoots(selector) {
  const steps = selector.match(/(?:"[^"]*"|'[^']*'|\([^)]*\)|\\.|[^\s>])+/g) ?? [];
  if (steps.length < 2 || steps.some((step) => /^[+~]|[,+~]$/.test(step))) return [];
  return queryAll(steps.at(-1) ?? "").filter((el) => {
    /** @type {Element | null} */
    let at = el;
    for (let i = steps.length - 2; i >= 0 && at; i--) at = nearest(parentOf(at), (up) => up.matches(steps[i]));
    return at && at.getRootNode() !== el.getRootNode();
  });
}

/** @param {string} selector @param {boolean} [first] */
function select(selector, first) {
  const found = matches(selector);
  if (found.length === 1 || (first && found.length)) return found[0];
  if (!found.length) throw new Refusal("not_found", "matches nothing; take a snapshot and use a ref", 1000);
  const some = found.filter(isShown).slice(0, 5).map(describe).join(" ");
  throw new Refusal(
    "bad_request",
    `matches ${found.length} elements; use a ref or a narrower selector. ${some}`.trim(),
  );
}
