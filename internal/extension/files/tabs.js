// Tells the daemon of the browser's tabs and downloads.

import { isOpen, post } from "./port.js";

/** The tab whose page opened a tab. Chrome's own `openerTabId` is also set for one that the person opens with
 * Ctrl+T, which must not become an agent's. @type {Map<number, number>} */
const openers = new Map();
let announced = Promise.resolve();

/** Runs the announcements one after another, as some have to ask Chrome first.
 * @template T @param {() => T | Promise<T>} announce @returns {Promise<T>} */
export function inTurn(announce) {
  const done = announced.then(announce);
  announced = done.then(
    () => {},
    () => {},
  );
  return done;
}

/** Gives tabs the ids that CDP knows their pages by. @param {chrome.tabs.Tab[]} tabs */
async function withTargets(tabs) {
  const targets = new Map((await chrome.debugger.getTargets()).map((target) => [target.tabId, target.id]));
  return tabs.map((tab) => ({ ...tab, favIconUrl: "", target: targets.get(tab.id), opener: openers.get(tab.id ?? 0) }));
}

/** @param {chrome.tabs.Tab} created */
const announce = (created) =>
  inTurn(async () => {
    const [tab] = await withTargets([await chrome.tabs.get(created.id ?? 0)]);
    post({ event: "tab", tab });
    return tab;
  });

export const tabCalls = {
  /** Every tab, and the window that the person used last. */
  list: () =>
    inTurn(async () => {
      const [tabs, window] = await Promise.all([
        chrome.tabs.query({}),
        chrome.windows.getLastFocused().catch(() => {}),
      ]);
      post({ event: "tabs", tabs: await withTargets(tabs), window: window?.id });
    }),

  /** Opens a tab without showing it. @param {string} url */
  async create(url) {
    const windows = await chrome.windows.getAll({ windowTypes: ["normal"] });
    const [tab] = windows.length
      ? [await chrome.tabs.create({ url, active: false })]
      : ((await chrome.windows.create({ url, focused: false }))?.tabs ?? []);
    chrome.tabs.update(tab.id, { autoDiscardable: false });
    return announce(tab);
  },

  /** Goes to an address without the debugger, and returns once the tab is there. @param {number} id @param {string} url */
  async leave(id, url) {
    await untilLoaded(id, () => chrome.tabs.update(id, { url }));
  },

  /** @param {number} id */
  async raise(id) {
    const tab = await chrome.tabs.update(id, { active: true });
    await chrome.windows.update(tab?.windowId ?? 0, { focused: true });
  },
};

/** @param {number} id @param {() => Promise<unknown>} load */
export async function untilLoaded(id, load) {
  const { promise, resolve } = Promise.withResolvers();
  const updated = (/** @type {number} */ tab, /** @type {{status?: string}} */ change) =>
    tab === id && change.status === "complete" && resolve(true);
  chrome.tabs.onUpdated.addListener(updated);
  const timer = setTimeout(resolve, 3000); // a slow page can be used before it has loaded
  try {
    await load();
    await promise;
  } finally {
    clearTimeout(timer);
    chrome.tabs.onUpdated.removeListener(updated);
  }
}

/** @type {Map<number, (value: unknown) => void>} */
const awaitedOpeners = new Map();

chrome.webNavigation.onCreatedNavigationTarget.addListener(({ tabId, sourceTabId }) => {
  openers.set(tabId, sourceTabId);
  awaitedOpeners.get(tabId)?.(true);
  stayBehind(tabId, sourceTabId).catch(() => {}); // one of them has closed
});

/** The tab that is in front in each window, and the one before it. @type {Map<number, number[]>} */
const fronts = new Map();
/** @param {{tabId: number, windowId: number}} front */
const noteFront = ({ tabId, windowId }) => fronts.set(windowId, [tabId, fronts.get(windowId)?.[0] ?? 0]);
chrome.tabs.onActivated.addListener(noteFront);
chrome.windows.onRemoved.addListener((id) => fronts.delete(id));
chrome.tabs
  .query({ active: true })
  .then((tabs) => tabs.map(({ id = 0, windowId }) => noteFront({ tabId: id, windowId })));

/** Gives the person their tab back, if a driven tab behind it has opened one in front.
 * @param {number} id @param {number} opener */
async function stayBehind(id, opener) {
  const [{ windowId }, targets] = await Promise.all([chrome.tabs.get(id), chrome.debugger.getTargets()]);
  const [front, before] = fronts.get(windowId) ?? [];
  if (front === id && before && before !== opener && targets.some((t) => t.tabId === opener && t.attached))
    await chrome.tabs.update(before, { active: true });
}

chrome.tabs.onCreated.addListener((tab) => {
  const id = tab.id ?? 0;
  if (!isOpen()) return;
  // The news of its opener comes just after, if there is one.
  if (tab.openerTabId && !openers.has(id)) {
    inTurn(() => new Promise((resolve) => awaitedOpeners.set(id, resolve) && setTimeout(resolve, 100)));
  }
  announce(tab)
    .catch(() => {}) // it has closed again
    .finally(() => awaitedOpeners.delete(id));
});

chrome.tabs.onUpdated.addListener((_, change, tab) => {
  if (change.url || change.title) inTurn(() => post({ event: "changed", tab: { ...tab, favIconUrl: "" } }));
});

chrome.tabs.onRemoved.addListener((id) => {
  openers.delete(id);
  inTurn(() => post({ event: "removed", tabId: id }));
});

// A tab that is discarded can come back under another id.
chrome.tabs.onReplaced.addListener((added, removed) => {
  inTurn(() => post({ event: "replaced", tabId: removed, by: added }));
});

/** @param {{id: number}} download */
async function tellOfDownload({ id }) {
  const [item] = isOpen() ? await chrome.downloads.search({ id }) : [];
  if (item) post({ event: "download", download: { ...item, url: "", finalUrl: item.finalUrl.slice(0, 200) } });
}

chrome.downloads.onCreated.addListener(tellOfDownload);
chrome.downloads.onChanged.addListener(tellOfDownload);
