// Relays chrome.debugger. The daemon makes a browser's worth of CDP out of it.

import { post } from "./port.js";
import { inTurn, untilLoaded } from "./tabs.js";

/** Loads a discarded tab. Until it has been in front, Chrome neither draws it nor gives it input.
 * @param {number} tabId @param {number} windowId */
async function showOnce(tabId, windowId) {
  const [front] = await chrome.tabs.query({ active: true, windowId });
  await Promise.all([tabId, front.id].map((id) => chrome.tabs.update(id, { active: true })));
  if ((await chrome.tabs.get(tabId)).discarded) await chrome.tabs.reload(tabId);
}

export const debuggerCalls = {
  /** Returns the id of the tab's main frame, which changes when it is discarded. @param {number} tabId */
  async attach(tabId) {
    const { discarded, frozen, windowId } = await inTurn(() => chrome.tabs.get(tabId)); // after the news of a new id
    if (discarded) await untilLoaded(tabId, () => showOnce(tabId, windowId));
    await chrome.debugger.detach({ tabId }).catch(() => {}); // Chrome refuses that too while it refuses the page
    await chrome.debugger.attach({ tabId }, "1.3");
    // With another extension's frame in the page, Chrome may attach and then refuse every command.
    await chrome.debugger.sendCommand({ tabId }, "Target.getTargetInfo").catch(async (error) => {
      if (error.message.startsWith("{")) return;
      await chrome.debugger.detach({ tabId }).catch(() => {});
      throw error;
    });
    if (frozen) chrome.debugger.sendCommand({ tabId }, "Page.setWebLifecycleState", { state: "active" });
    return (await chrome.debugger.getTargets()).find((target) => target.tabId === tabId)?.id;
  },

  /** @param {number} tabId */
  detach: (tabId) => chrome.debugger.detach({ tabId }),
};

/** Attachments outlive the port and this worker, and each keeps Chrome's bar up. */
export async function detachAll() {
  const attached = (await chrome.debugger.getTargets()).filter((target) => target.attached && target.tabId);
  await Promise.allSettled(attached.map(({ tabId }) => chrome.debugger.detach({ tabId })));
}

chrome.debugger.onEvent.addListener(({ tabId, sessionId }, method, params) =>
  post({ tabId, sessionId, method, params }),
);

chrome.debugger.onDetach.addListener(async ({ tabId }, reason) => {
  // Chrome gives the same reason for a tab that has closed, and for one that it no longer lets us have.
  const tab = await chrome.tabs.get(tabId ?? 0).catch(() => {});
  if (tab) post({ event: "detached", tabId, reason });
});
