// Tells the daemon of each input that the page gets, while the recorder is on.

import { focused, forgetMemos, isEditor, shadowOf } from "./dom.js";
import { textOf } from "./inspect.js";
import { hitBy, tell } from "./landing.js";
import { isNamedSecret, redact, secretKind } from "./secrets.js";
import { selectorOf } from "./selectors.js";

const RECORDED = "pointerdown pointerup mousedown mouseup click dblclick wheel scroll keydown keyup input";

/** Whether keys go to a secret field, or into a closed shadow root, where there may be one. @param {Element} el */
function mayBeSecret(el) {
  if (el.matches("input,textarea") || isEditor(el)) return !!secretKind(el) || isNamedSecret(el);
  if (el === document.body || el === document.documentElement || shadowOf(el)) return false;
  return el.localName.includes("-") || (!el.hasAttribute("tabindex") && /** @type {HTMLElement} */ (el).tabIndex < 0);
}

/** @param {Event} event */
function recordInput(event) {
  forgetMemos();
  const first = event.composedPath()[0];
  const typing = event instanceof KeyboardEvent || (event.type === "input" && event.isTrusted);
  const inner = (event instanceof MouseEvent && event.isTrusted && hitBy(event)) || (typing && focused()) || first;
  const el = inner instanceof Element ? inner : document.documentElement;
  const secret = typing && mayBeSecret(el);
  const { clientX, clientY, button, buttons, key, deltaX, deltaY } = /** @type {any} */ (event);
  const scroller = event.type === "scroll" && (first instanceof Element ? first : document.scrollingElement);
  const described = {
    time: new Date().toISOString(),
    type: event.type,
    selector: selectorOf(el),
    retargetSelector: event.target instanceof Element ? selectorOf(event.target) : undefined,
    tag: el.tagName,
    text:
      scroller || el.matches("html,body,:read-write:not(input,textarea),:has([contenteditable])")
        ? ""
        : textOf(el, 120),
    x: clientX,
    y: clientY,
    button,
    buttons,
    // Even a modifier would tell where a capital letter is.
    key: secret && key !== "Enter" && key !== "Tab" ? undefined : key,
    secret: secret || undefined,
    deltaX,
    deltaY,
    scrollX,
    scrollY,
    scrollTarget: scroller
      ? { selector: selectorOf(scroller), scrollTop: scroller.scrollTop, scrollLeft: scroller.scrollLeft }
      : undefined,
  };
  tell({ type: "input", event: redact(JSON.stringify(described)) });
}

/** @param {{on: boolean}} options */
export function record({ on }) {
  for (const type of RECORDED.split(" ")) {
    if (on) addEventListener(type, recordInput, { capture: true, passive: true });
    else removeEventListener(type, recordInput, true);
  }
}
