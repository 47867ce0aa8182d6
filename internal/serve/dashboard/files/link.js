// The connection to the daemon, and what the page's parts share.

/** @typedef {import("../../../extension/files/worker.js").Session & {tabs: {target: string}[]}} Session
 * @typedef {{number: number, target: string, opener?: number, title: string, url: string}} Page
 * @typedef {{name: string, label: string, note: string, kind: string, running: boolean, paused: boolean, headless: boolean,
 *   desktop: boolean, private: boolean, sessions: Session[], pages: Page[]}} Browser
 * @typedef {{browsers: Browser[], allowed: string[]}} State */

export const $ = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** Makes an element from "tag.class". Children are text, never markup.
 * @param {string} kind @param {object} properties @param {unknown[]} children */
export function h(kind, properties, ...children) {
  const [tag, ...classes] = kind.split(".");
  const el = Object.assign(document.createElement(tag), properties);
  el.classList.add(...classes);
  el.append(.../** @type {Node[]} */ (children.flat().filter(Boolean)));
  return el;
}

/** Gives an element new children. What has not changed stays, so that a press on Pause is not lost to a busy agent.
 * @param {Node} el @param {Node[]} children */
function patch(el, children) {
  const old = /** @type {HTMLElement[]} */ ([...el.childNodes]);
  const now = /** @type {HTMLElement[]} */ (children).map((child, i) => {
    const twin = child.id ? old.find(({ id }) => id === child.id) : old[i];
    if (twin === child || !twin?.cloneNode().isEqualNode(child.cloneNode())) return child;
    patch(Object.assign(twin, { onclick: child.onclick, onchange: child.onchange }), [...child.childNodes]);
    return twin;
  });
  for (const node of old) if (!now.includes(node)) node.remove();
  for (const [i, node] of now.entries()) if (el.childNodes[i] !== node) el.insertBefore(node, el.childNodes[i] ?? null);
}

/** The focus stays on what has the same id. @param {Element} el @param {Element[]} children */
export function fill(el, children) {
  const focused = el.contains(document.activeElement) ? document.activeElement?.id : "";
  patch(el, children);
  if (focused) $(focused)?.focus();
}

/** @param {HTMLElement} el @param {string} color */
export function colored(el, color) {
  el.style.setProperty("--session", `var(--${color})`);
  return el;
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  $("toast").textContent = text.charAt(0).toUpperCase() + text.slice(1);
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => {
    $("toast").hidden = true;
  }, 8000);
}

export const credential = () => localStorage.getItem("credential") ?? "";

/** @param {string[]} path */
export const socketURL = (...path) =>
  new URL(path.map(encodeURIComponent).join("/"), location.href).href.replace("http", "ws");

/** Takes the link's code for a credential, or checks the one from before. */
async function enter() {
  const code = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  for (const body of [code, credential()].filter(Boolean)) {
    const response = await fetch("enter", { method: "POST", body });
    if (!response.ok) continue;
    localStorage.setItem("credential", await response.text());
    return true;
  }
  return false;
}

/** @type {WebSocket} */
let socket;
/** @type {Map<number, (answer: {error: string, tab: number}) => void>} */
const asked = new Map();
let lastAsk = 0;

/** Sends a command, and shows its error. @param {object} command @returns {Promise<{error: string, tab: number}>} */
export async function ask(command) {
  const id = ++lastAsk;
  socket.send(JSON.stringify({ ...command, id }));
  const answer = await new Promise((resolve) => asked.set(id, resolve));
  asked.delete(id);
  if (answer.error) toast(answer.error);
  return answer;
}

/** Stays connected, through a tunnel that drops too. @param {(message: any) => void} receive @param {(why: string) => void} outside */
export async function connect(receive, outside, again = false) {
  const entered = await enter().catch(() => null);
  if (entered === false) return outside(again ? "tabmux has been restarted" : "This link has been used, or is too old");
  const retry = () => {
    outside("tabmux cannot be reached");
    setTimeout(() => connect(receive, outside, true), 1000);
  };
  if (!entered) return retry();
  socket = new WebSocket(socketURL("state"), credential());
  socket.onclose = retry;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.answer) asked.get(message.answer)?.(message);
    else receive(message);
  };
}
