// The extension is a relay: it holds no page logic and decides nothing about who owns a tab.

import { debuggerCalls, detachAll } from "./debugger.js";
import { arrange } from "./groups.js";
import { isOpen, open, post } from "./port.js";
import { tabCalls } from "./tabs.js";

/** What the daemon says of this browser.
 * @typedef {object} State
 * @property {string} name
 * @property {string} label
 * @property {string} note
 * @property {string} rate
 * @property {number} rateLimit
 * @property {number} port
 * @property {string} portError
 * @property {boolean} paused
 * @property {Session[]} sessions
 *
 * @typedef {object} Session
 * @property {number} id
 * @property {string} title
 * @property {`${chrome.tabGroups.Color}`} color
 * @property {boolean} paused
 * @property {boolean} locked by the person
 * @property {boolean} scripted a CDP client, which cannot be given a tab
 * @property {boolean} together
 * @property {{id: number, message: string, tab?: number}} [question]
 * @property {string} [action]
 * @property {string} [at]
 * @property {{id: string, tabId: number, shared: boolean, current: boolean}[]} tabs
 *
 * @typedef {{state: State | null, problem: string, waiting: boolean}} Standing */

/** @type {Standing} */
const standing = { state: null, problem: "", waiting: false };
/** @type {Set<chrome.runtime.Port>} */
const popups = new Set();
/** @type {Map<number, (error: string) => void>} */
const asked = new Map();
let lastAsk = 0;
let connecting = false;
let notBefore = 0;

/** The parts of Chrome's API that the daemon may call, beside our own. */
const API =
  /^(tabs\.(get|move|remove)|windows\.get|cookies\.(getAll|set)|downloads\.(search|download|cancel)|history\.search|bookmarks\.(search|getTree))$/;

/** @param {string} name @param {unknown[]} args */
async function call(name, args) {
  const [area, method] = name.split(".");
  const own = /** @type {Record<string, Function>} */ ({ ...tabCalls, ...debuggerCalls })[name];
  if (!own && !API.test(name)) throw new Error(`${name} is not offered`);
  return own ? own(...args) : /** @type {any} */ (chrome)[area][method](...args);
}

/** @param {any} message */
function receive(message) {
  const { id, tabId, sessionId, method, api } = message;
  if (method || api) {
    const done = method
      ? chrome.debugger.sendCommand({ tabId, sessionId }, method, message.params)
      : call(api, message.args);
    done.then(
      (result) => post({ id, result }),
      (error) => post({ id, error: error.message }),
    );
  } else if (message.answer) {
    asked.get(message.answer)?.(message.error ?? "");
  } else if (message.renew) {
    chrome.storage.local.remove("profile"); // this profile is a copy of one that is connected
  } else {
    const connected = !!standing.state;
    Object.assign(standing, {
      state: message.state ?? null,
      problem: message.problem ?? "",
      waiting: !!message.waiting,
    });
    if (message.state && !connected) post({ event: "watch", on: popups.size > 0 });
    if (message.state && !connected) chrome.storage.session.set({ returning: true });
    if (message.state) chrome.storage.local.set({ paused: message.state.paused });
    show();
  }
}

/** Passes on what the person asks for. @param {object} command @returns {Promise<string>} the error, if any */
function ask(command) {
  const id = ++lastAsk;
  post({ event: "ask", id, command });
  return new Promise((resolve) => asked.set(id, resolve)).finally(() => asked.delete(id));
}

let arranged = Promise.resolve();
let arrangementDue = false;

function rearrange() {
  if (arrangementDue) return;
  arrangementDue = true;
  arranged = arranged.then(() => {
    arrangementDue = false;
    // Without word from the daemon the groups stay, as its sessions may.
    const sessions = standing.state?.sessions ?? (standing.waiting ? [] : null);
    return sessions ? arrange(sessions, (tabId) => ask({ do: "take-back", tabId })).catch(() => {}) : undefined;
  });
}

function show() {
  const { state, problem } = standing;
  const busy = state?.sessions.filter((session) => session.tabs.length).length;
  const any = (/** @type {"question" | "together"} */ what) => state?.sessions.some((session) => session[what]);
  const sign = problem ? "!" : any("question") ? "?" : state?.paused ? "II" : any("together") ? "👁" : "";
  chrome.action.setBadgeText({ text: sign || String(busy || "") });
  chrome.action.setBadgeBackgroundColor({ color: sign ? "#f5b83d" : "#c9d0ff" });
  for (const popup of popups) popup.postMessage(standing);
  rearrange();
}

/** An id that is made once, and lasts as long as the storage. @param {chrome.storage.StorageArea} area @param {string} key */
async function idIn(area, key) {
  const id = (await area.get(key))[key] ?? crypto.randomUUID();
  await area.set({ [key]: id });
  return id;
}

async function connect() {
  if (isOpen() || connecting || Date.now() < notBefore) return;
  connecting = true;
  try {
    await detachAll();
    const { paused } = await chrome.storage.local.get("paused");
    const { returning } = await chrome.storage.session.get("returning");
    const hello = {
      version: chrome.runtime.getManifest().version,
      profile: await idIn(chrome.storage.local, "profile"),
      run: await idIn(chrome.storage.session, "run"),
      userAgent: navigator.userAgent,
      fileAccess: await chrome.extension.isAllowedFileSchemeAccess(),
      // `tabmux setup extension` writes this. Chrome does not start the host with the terminal's variables.
      env: await fetch("settings.json").then(
        (response) => response.json(),
        () => ({}),
      ),
      paused: !!paused,
      returning: !!returning,
    };
    const opened = Date.now();
    open(hello, receive, (error) => {
      const missing =
        /not found|forbidden/.test(error) && "The native host is not set up. Run `tabmux setup extension`.";
      Object.assign(standing, { state: null, problem: missing || standing.problem, waiting: false });
      for (const answer of asked.values()) answer("The connection to tabmux ended.");
      detachAll();
      show();
      notBefore = opened + (standing.problem ? 4000 : 500);
      setTimeout(connect, notBefore - Date.now() + 1);
    });
  } finally {
    connecting = false;
  }
}

chrome.runtime.onConnect.addListener((popup) => {
  const watch = () => post({ event: "watch", on: popups.size > 0 });
  popups.add(popup);
  popup.postMessage(standing);
  watch();
  popup.onDisconnect.addListener(() => popups.delete(popup) && watch());
  popup.onMessage.addListener(async (command) => {
    if (command.do === "wake") return post({ event: "wake" });
    const error = await ask(command);
    if (popups.has(popup)) popup.postMessage({ done: command.do, error });
  });
});

chrome.tabs.onUpdated.addListener((_, change) => "groupId" in change && rearrange());
chrome.tabs.onAttached.addListener(rearrange);
chrome.tabs.onRemoved.addListener(rearrange);

// The open port keeps this worker alive. These wake it if Chrome has ended it all the same.
chrome.alarms.create("connect", { periodInMinutes: 0.05 });
chrome.alarms.onAlarm.addListener(connect);
chrome.runtime.onStartup.addListener(connect);
connect();
