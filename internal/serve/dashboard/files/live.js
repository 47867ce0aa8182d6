// The live view of one tab: its pictures come in, and the person's input goes out.

import { $, credential, socketURL, toast } from "./link.js";

const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("picture"));
const paint = canvas.getContext("bitmaprenderer");
const keys = $("keys");
/** @type {WebSocket | undefined} */
let socket;
/** The tab's viewport, in CSS pixels. */
let size = { width: 1280, height: 720 };
let address = "";

/** @param {object} gesture */
const send = (gesture) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(gesture));

/** @param {ArrayBuffer} data @param {WebSocket} from */
async function draw(data, from) {
  const bitmap = await createImageBitmap(new Blob([new Uint8Array(data, 4)]));
  if (from !== socket) return;
  const head = new DataView(data);
  size = { width: head.getUint16(0), height: head.getUint16(2) };
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height)
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  paint?.transferFromImageBitmap(bitmap);
  canvas.dataset.frames = String(Number(canvas.dataset.frames ?? 0) + 1);
}

/** @param {string} text */
function showEnd(text) {
  $("ended").textContent = text;
  $("ended").hidden = !text;
}

/** @param {{url: string, dialog: string, message: string, prompt: string, ended: string}} scene */
function showScene({ url, dialog, message, prompt, ended }) {
  if (url) showAddress(url);
  showEnd(ended);
  const opens = dialog && $("dialog").hidden;
  $("dialog").hidden = !dialog;
  if (!opens) return;
  $("dialog-text").textContent = dialog === "beforeunload" ? "Leave the page? Changes may not be saved." : message;
  Object.assign($("dialog-input"), { hidden: dialog !== "prompt", value: prompt });
  $("dismiss").hidden = dialog === "alert";
  if (document.activeElement === keys) $(dialog === "prompt" ? "dialog-input" : "accept").focus();
}

/** @param {string} url */
export function showAddress(url) {
  address = url === "about:blank" ? "" : url;
  if (document.activeElement !== $("address")) $("address").value = address;
}

/** Shows a tab, or without one stops, after which the daemon spends nothing on it. @param {string} [browser] @param {number} [tab] */
export function watch(browser, tab) {
  socket?.close();
  socket = undefined;
  if (!browser) return;
  paint?.transferFromImageBitmap(null);
  canvas.dataset.frames = "0";
  showScene({ url: "", dialog: "", message: "", prompt: "", ended: "" });
  const own = new WebSocket(socketURL("live", browser, String(tab)), credential());
  socket = Object.assign(own, { binaryType: "arraybuffer" });
  let drawn = Promise.resolve();
  let error = "";
  own.onmessage = ({ data }) => {
    if (own !== socket) return;
    if (typeof data !== "string") {
      drawn = drawn
        .then(() => draw(data, own))
        .catch(() => {})
        .then(() => void send({ type: "drawn" }));
      return;
    }
    const message = JSON.parse(data);
    if (message.scene) return showScene(message.scene);
    error = message.error;
    toast(error);
  };
  own.onclose = () => own === socket && showEnd(`${error || "The view has ended"}. Choose the tab again to retry.`);
}

/** @param {KeyboardEvent | MouseEvent} event */
const modifiersOf = (event) => +event.altKey + 2 * +event.ctrlKey + 4 * +event.metaKey + 8 * +event.shiftKey;

/** @param {MouseEvent} event */
function pointOf(event) {
  const box = canvas.getBoundingClientRect();
  const [x, y] = [
    ((event.clientX - box.x) * size.width) / box.width,
    ((event.clientY - box.y) * size.height) / box.height,
  ];
  return { x, y, modifiers: modifiersOf(event) };
}

/** @param {string} type @param {MouseEvent} event */
function mouse(type, event) {
  const button =
    type === "mouseMoved"
      ? event.buttons & 1
        ? "left"
        : "none"
      : ["left", "middle", "right", "back", "forward"][event.button];
  send({
    type,
    ...pointOf(event),
    button,
    buttons: event.buttons,
    clicks: type === "mouseMoved" ? 0 : event.detail || 1,
  });
}

/** Where a finger was last. It scrolls, and its tap comes as a mouse's. @type {{x: number, y: number} | undefined} */
let finger;

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  finger = event.pointerType === "touch" ? pointOf(event) : undefined;
});
canvas.addEventListener("pointermove", (event) => {
  if (event.pointerType !== "touch") return mouse("mouseMoved", event);
  const at = pointOf(event);
  if (finger) send({ type: "mouseWheel", ...at, deltaX: finger.x - at.x, deltaY: finger.y - at.y });
  finger = at;
});
canvas.addEventListener("mousedown", (event) => {
  event.preventDefault();
  // The candidates of an input method open beside the field that has the focus.
  Object.assign(keys.style, { left: `${canvas.offsetLeft + event.offsetX}px`, top: `${event.offsetY}px` });
  keys.focus({ preventScroll: true });
  mouse("mousePressed", event);
});
canvas.addEventListener("mouseup", (event) => mouse("mouseReleased", event));
canvas.addEventListener("contextmenu", (event) => event.preventDefault());
canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const unit = [1, 40, size.height][event.deltaMode];
    send({ type: "mouseWheel", ...pointOf(event), deltaX: event.deltaX * unit, deltaY: event.deltaY * unit });
  },
  { passive: false },
);

/** @param {KeyboardEvent} event */
function press(event) {
  const { key, code, keyCode } = event;
  const shortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const pastes = (shortcut && key.toLowerCase() === "v") || (event.shiftKey && key === "Insert");
  // These come as text, through the events below.
  if (event.isComposing || keyCode === 229 || key === "Dead" || pastes) return;
  event.preventDefault();
  if (key === "Escape" && event.shiftKey) return $("address").focus();
  const text = key === "Enter" ? "\r" : [...key].length === 1 && !shortcut ? key : "";
  // A character that takes AltGr or Option is only a character.
  const modifiers = text && key !== "Enter" ? 8 * +event.shiftKey : modifiersOf(event);
  send({ type: event.type === "keydown" ? "keyDown" : "keyUp", key, code, keyCode, text, modifiers });
}
keys.addEventListener("keydown", press);
keys.addEventListener("keyup", press);
keys.addEventListener("compositionupdate", (event) => send({ type: "compose", text: event.data }));
keys.addEventListener("compositionend", (event) => {
  send({ type: event.data ? "text" : "compose", text: event.data });
  keys.value = "";
});
keys.addEventListener("input", (event) => {
  if (/** @type {InputEvent} */ (event).isComposing) return;
  if (keys.value) send({ type: "text", text: keys.value });
  keys.value = "";
});
keys.onfocus = keys.onblur = () => {
  const using = document.activeElement === keys;
  $("hint").textContent = using
    ? "Your keys go to the page. Shift+Escape leaves it."
    : "Click the page to use it. Agents wait while you do.";
};

$("toolbar").onsubmit = (event) => {
  event.preventDefault();
  send({ type: "go", text: $("address").value });
  keys.focus({ preventScroll: true });
};
$("toolbar").onclick = (event) => {
  const where = /** @type {HTMLElement} */ (event.target).dataset.go;
  if (where) send({ type: "go", text: where });
};
$("address").onfocus = () => $("address").select();
$("address").onblur = () => showAddress(address);

/** @param {boolean} accept */
function answerDialog(accept) {
  send({ type: "dialog", accept, text: $("dialog-input").value });
  keys.focus({ preventScroll: true });
}

$("dialog").onsubmit = (event) => {
  event.preventDefault();
  answerDialog(true);
};
$("dismiss").onclick = () => answerDialog(false);
