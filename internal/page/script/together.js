// Tells the daemon what the person points at and when the page changes, while they browse together with an agent.

import { forgetMemos, nearest, OVERLAY, tidy } from "./dom.js";
import { isShown } from "./hidden.js";
import { changes } from "./index.js";
import { hitBy, isArmed, tell } from "./landing.js";
import { contentText } from "./names.js";
import { agentCursor } from "./overlay.js";
import { isControl, roleOf } from "./roles.js";
import { redact, secretFields } from "./secrets.js";
import { delay } from "./settle.js";

/** @type {AbortController | undefined} */
let observing;

/** A share of the screen. @param {{x: number, y: number}} a @param {{x: number, y: number}} b */
const apart = (a, b) => Math.hypot((a.x - b.x) / screen.width, (a.y - b.y) / screen.height);

/** @param {string} kind @param {Element | null} [hit] */
function report(kind, hit) {
  forgetMemos();
  if (hit?.localName === OVERLAY || secretFields(0).some(isShown)) return;
  const el = hit && (nearest(hit, isControl) ?? hit);
  const shown = (/** @type {string | null} */ text) =>
    redact(tidy(text ?? ""))
      .slice(0, 200)
      .toWellFormed() || undefined;
  const holdsInput = el?.matches(":read-write,input,select,textarea,:has(input,select,textarea,[contenteditable])");
  const element = el && {
    tag: el.localName,
    id: shown(el.getAttribute("id")),
    role: roleOf(el) || undefined,
    ariaLabel: shown(el.ariaLabel),
    title: shown(el.getAttribute("title")),
    href: shown(el instanceof HTMLAnchorElement ? el.href : ""),
    text: holdsInput || el.textContent.length > 20_000 ? undefined : shown(contentText(el)),
  };
  tell({
    type: "together",
    event: JSON.stringify({ kind, element, url: redact(location.href), title: redact(document.title) }),
  });
}

/** @param {AbortSignal} signal */
function observePointer(signal) {
  const options = { capture: true, passive: true, signal };
  /** @type {{x: number, y: number} | undefined} */
  let resting;
  /** @type {Element | null} */
  let under = null;
  let near = false;
  addEventListener("pointerdown", (event) => event.isTrusted && !isArmed() && report("click", hitBy(event)), options);
  /** @param {PointerEvent} event */
  const moved = async (event) => {
    if (!event.isTrusted || isArmed()) return;
    const [at, agent] = [{ x: event.clientX, y: event.clientY }, agentCursor()];
    under = hitBy(event);
    if (agent && !near && apart(at, agent) <= 0.035) report("cursor_near_agent", under);
    near = !!agent && apart(at, agent) <= (near ? 0.05 : 0.035);
    if (resting && apart(at, resting) <= 0.008) return;
    resting = at;
    await delay(1200);
    if (resting === at && !signal.aborted) report("dwell", under);
  };
  addEventListener("pointermove", moved, options);
  const left = (/** @type {PointerEvent} */ event) => {
    if (!event.relatedTarget) resting = undefined;
  };
  addEventListener("pointerout", left, options);
}

/** @param {{on: boolean}} options */
export function together({ on }) {
  observing?.abort();
  if (!on || window !== top) return;
  observing = new AbortController();
  const { signal } = observing;
  observePointer(signal);
  let due = false;
  // The script's one observer hears of shadow roots too.
  changes.onChange = async () => {
    if (due) return;
    due = true;
    await delay(250);
    due = false;
    if (!signal.aborted) tell({ type: "together", event: `{"kind":"mutation"}` });
  };
  signal.onabort = () => {
    changes.onChange = undefined;
  };
}
