// What the person sees of tabmux on a page: the agent's cursor, its question, and the sign of browsing together.
// It lives in a closed shadow root in the top layer, and no snapshot, query or agent's screenshot has it.

import { OVERLAY } from "./dom.js";
import { isArmed, tell } from "./landing.js";

const STYLE = `
:host { all: initial !important; position: fixed !important; inset: 0 !important; pointer-events: none !important; }
:host::backdrop { display: none !important; }
* { box-sizing: border-box; font: 500 13px/1.4 system-ui, sans-serif; }
[hidden] { display: none !important; }
#cursor { position: absolute; opacity: 0; }
#cursor i { position: absolute; width: 16px; height: 20px; background: var(--color); clip-path: polygon(0 0, 100% 62%, 52% 66%, 22% 100%); }
#cursor b { position: absolute; left: 14px; top: 18px; padding: 1px 7px; border-radius: 9px; background: var(--color); color: #fff;
  white-space: nowrap; font-size: 11px; box-shadow: 0 0 0 1px #fff; }
#cursor u { position: absolute; inset: -16px; border: 2px solid var(--color); border-radius: 50%; opacity: 0; }
.bar { position: absolute; display: flex; gap: 10px; align-items: center; max-width: min(560px, 100% - 24px); padding: 8px 8px 8px 14px;
  border-left: 4px solid var(--color); border-radius: 12px; background: #1f2130; color: #fff; box-shadow: 0 4px 18px #0005; pointer-events: auto; }
.bar p { margin: 0; max-height: 7em; overflow: auto; overflow-wrap: anywhere; }
#ask { top: 12px; right: 12px; }
#sign { bottom: 12px; right: 12px; }
button { flex: none; padding: 5px 12px; border: 0; border-radius: 8px; background: #3c4058; color: #fff; cursor: pointer; }
#done { background: #fff; color: #1f2130; }`;

/** @type {ShadowRoot} */
let shade;
/** Whether nothing covers or fades the question. A page could dress Done up as a button of its own. */
let plain = false;
/** Where the agent's cursor is. @type {{x: number, y: number} | undefined} */
let cursorAt;

export const agentCursor = () => cursorAt;

const part = (/** @type {string} */ id) => /** @type {HTMLElement} */ (shade.getElementById(id));

/** @param {string} tag @param {string} id @param {(Node | string)[]} children */
function piece(tag, id, ...children) {
  const el = Object.assign(document.createElement(tag), { id });
  el.append(...children);
  return el;
}

/** @param {string} id @param {string} label */
function answerButton(id, label) {
  const button = piece("button", id, label);
  button.onclick = (event) => {
    event.stopPropagation();
    if (event.isTrusted && !isArmed() && (plain || id !== "done")) tell({ type: "answer", kind: id });
  };
  return button;
}

function build() {
  shade = document.createElement(OVERLAY).attachShadow({ mode: "closed" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  shade.adoptedStyleSheets = [sheet];
  const bars = [
    piece("div", "ask", piece("p", "ask-text"), answerButton("decline", "Decline"), answerButton("done", "Done")),
    piece("div", "sign", piece("p", "sign-text"), answerButton("stop", "Stop")),
  ];
  for (const bar of bars) Object.assign(bar, { className: "bar", hidden: true, role: "status" });
  shade.append(piece("div", "cursor", piece("u", "ripple"), piece("i", "arrow"), piece("b", "name")), ...bars);
  /** @type {HTMLElement} */ (shade.host).popover = "manual";
  const watchDone = (/** @type {any[]} */ entries) => {
    plain = entries.at(-1).isVisible;
  };
  new IntersectionObserver(watchDone, /** @type {any} */ ({ trackVisibility: true, delay: 100 })).observe(part("done"));
}

/** Puts the overlay on the page, above whatever has come there since. */
function raise() {
  if (!shade) build();
  const host = /** @type {HTMLElement} */ (shade.host);
  if (!host.isConnected) document.documentElement.append(host);
  if (document.querySelector(":modal")) host.hidePopover();
  host.showPopover();
}

/** @typedef {{text?: string, color: string}} Notice */

/** @param {string} id @param {Notice} notice */
function showBar(id, { text, color }) {
  if (window !== top || (!shade && !text)) return;
  // A frame in the page does not matter here, but a page that is still parsed may replace its root.
  if (!document.body) return void addEventListener("DOMContentLoaded", () => showBar(id, wanted[id]), { once: true });
  raise();
  part(`${id}-text`).textContent = text ?? "";
  part(id).hidden = !text;
  part(id).style.setProperty("--color", color);
}

/** @type {Record<string, Notice>} */
const wanted = {};

export const overlayCalls = {
  /** @param {Notice & {id: "ask" | "sign"}} options */
  notice({ id, ...notice }) {
    wanted[id] = notice;
    showBar(id, notice);
  },

  /** Glides to a point, ripples there if it presses, and fades. It waits for nothing.
   * @param {{x: number, y: number, name: string, color: string, presses: boolean}} options */
  cursor({ x, y, name, color, presses }) {
    raise();
    const [cursor, from] = [part("cursor"), cursorAt ?? { x: x - 60, y: y + 60 }];
    const glide = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 260;
    cursorAt = { x, y };
    part("name").textContent = name;
    cursor.style.cssText = `--color: ${color}; translate: ${x}px ${y}px`;
    for (const running of shade.getAnimations()) running.cancel();
    cursor.animate(
      { translate: [`${from.x}px ${from.y}px`, `${x}px ${y}px`] },
      { duration: glide, easing: "ease-out" },
    );
    cursor.animate({ opacity: [1, 1, 0], offset: [0, 0.9, 1] }, 4000);
    if (presses && glide)
      part("ripple").animate({ opacity: [1, 0], scale: [0.2, 1.4] }, { duration: 450, delay: glide });
  },

  /** The parts that a screenshot must not show. */
  overlaid: () => (shade ? [...shade.children].filter((el) => el.id === "cursor" || el.checkVisibility()) : []),
};
