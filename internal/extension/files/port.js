// The port to the native host. Chrome closes it for a message over 1 MB from the host, and refuses one over 64 MB
// to it, so large ones go in chunks.

const HOST = "dev.tabmux.host";
const CHUNK = 8 << 20;

/** @type {chrome.runtime.Port | null} */
let port = null;

export const isOpen = () => !!port;

/** @param {object} message */
export function post(message) {
  try {
    port?.postMessage(message);
  } catch {
    const text = JSON.stringify(message);
    for (let start = 0, end = 0; start < text.length; start = end) {
      end = start + CHUNK;
      if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++; // a character stays whole
      port?.postMessage({ chunk: text.slice(start, end), more: end < text.length });
    }
  }
}

/** @param {object} hello @param {(message: any) => void} receive @param {(error: string) => void} closed */
export function open(hello, receive, closed) {
  let chunks = "";
  port = chrome.runtime.connectNative(HOST);
  port.onMessage.addListener((message) => {
    if (message.chunk === undefined) return receive(message);
    chunks += message.chunk;
    if (message.more) return;
    const whole = chunks;
    chunks = "";
    receive(JSON.parse(whole));
  });
  port.onDisconnect.addListener(() => {
    port = null;
    closed(chrome.runtime.lastError?.message ?? "");
  });
  post(hello);
}
