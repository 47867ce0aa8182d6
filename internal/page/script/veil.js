// Hides things for the time of a screenshot.

import { added } from "./parts.js";
import { secretFields } from "./secrets.js";
import { frame } from "./settle.js";

/** @type {Animation[]} */
let veils = [];

/** Hides the fields that show a secret, `frames` and our own overlay, for a screenshot. An animation leaves no trace in the DOM.
 * @param {Element[]} frames */
export async function veil(frames) {
  const covered = [...secretFields(0).filter((field) => field.value && field.type !== "password"), ...frames];
  covered.push(...(added.overlaid?.() ?? []));
  const gone = { opacity: 0, clipPath: "inset(50%)" };
  veils.push(...covered.map((el) => el.animate([gone, gone], 60_000)));
  // A frame in another process is drawn on its own schedule.
  if (covered.length) await frame().then(frame);
}

export function unveil() {
  for (const animation of veils) animation.cancel();
  veils = [];
}
