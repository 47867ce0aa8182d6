// From a ref or a CSS selector to one element.

import { nearest, parentOf, Refusal } from "./dom.js";
import { isShown } from "./hidden.js";
import { queryAll } from "./index.js";
import { currentEntry, describe, entryOf, verify } from "./refs.js";
import { checkSelector } from "./secrets.js";

/** @typedef {{id?: number, selector?: string}} Target */

/** @param {Target} target */
export function resolve({ id, selector }) {
  if (selector) return currentEntry(select(selector));
  const entry = entryOf(id ?? 0);
  if (!entry) throw new Refusal("stale_ref", "is no longer in the page; take a new snapshot");
  verify(entry);
  return entry;
}

/** The elements that a selector matches, in shadow roots too. @param {string} selector */
export function matches(selector) {
  checkSelector(selector);
  try {
    const found = queryAll(selector);
    return found.length ? found : matchesAcrossRoots(selector);
  } catch {
    throw new Refusal("bad_request", "is neither a ref like e12 nor a CSS selector; browser_find looks for text");
  }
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

/** @param {string} selector */
function select(selector) {
  const found = matches(selector);
  if (found.length === 1) return found[0];
  if (!found.length) throw new Refusal("not_found", "matches nothing; take a snapshot and use a ref", 1000);
  const some = found.filter(isShown).slice(0, 5).map(describe).join(" ");
  throw new Refusal(
    "bad_request",
    `matches ${found.length} elements; use a ref or a narrower selector. ${some}`.trim(),
  );
}
