// A failed submit may show only in a toast, which can be gone again before anyone looks.

import { clip, tidy } from "./dom.js";
import { contentText } from "./names.js";

const ALERT = "[role=alert],[aria-live=assertive],[class*=toast i],[class*=snackbar i]";

/** @type {Set<string>} */
const flashed = new Set();

/** @param {MutationRecord[]} records */
export function noteAlerts(records) {
  for (const { type, target, addedNodes } of records.length < 200 ? records : []) {
    if (type === "attributes" || flashed.size >= 3) continue;
    const added = [...addedNodes].filter((node) => node instanceof Element);
    for (const el of added.length ? added : [target instanceof Element ? target : target.parentElement]) {
      const text = el?.closest(ALERT) && el.checkVisibility({ visibilityProperty: true }) && contentText(el);
      if (text && text.length < 300) flashed.add(text);
    }
  }
}

/** The alerts since the last look that are no longer there. @param {string} shown */
export function missedAlerts(shown) {
  const words = (/** @type {string} */ text) => tidy(text).split(" ");
  const missed = [...flashed].filter((text) => !words(text).every((word) => shown.includes(word)));
  flashed.clear();
  return missed.map((text) => clip(text, 200));
}
