// Shows whose each tab is, by a tab group for each session. The daemon says who owns what; a group only shows it.

/** @typedef {import("./worker.js").State} State
 * @typedef {{group: number, session: number, before: number}} Placed */

const NO_GROUP = -1;

/** Makes the groups as the state has them. A tab that the person has dragged out of its group is taken back.
 * @param {State["sessions"]} sessions @param {(tabId: number) => void} takeBack */
export async function arrange(sessions, takeBack) {
  /** @type {{placed?: Record<number, Placed>}} */
  const { placed = {} } = await chrome.storage.session.get("placed");
  const ours = new Set(Object.values(placed).map(({ group }) => group));
  const owners = new Map(sessions.flatMap((session) => session.tabs.map((tab) => [tab.tabId, session])));
  if (!owners.size && !ours.size) return;
  const tabs = await chrome.tabs.query({ windowType: "normal" });
  /** @type {Record<number, Placed>} */
  const now = {};
  /** @type {Map<string, number>} */
  const groups = new Map();
  for (const { id = 0, groupId, windowId } of tabs) {
    if (placed[id]?.group === groupId) groups.set(`${placed[id].session} ${windowId}`, groupId);
  }
  try {
    for (const { id = 0, groupId, windowId, pinned } of tabs) {
      const [owner, was] = [owners.get(id), placed[id]];
      if (owner && was?.session === owner.id) {
        now[id] = was;
        if (was.group !== groupId) takeBack(id);
      } else if (owner && !pinned) {
        const key = `${owner.id} ${windowId}`;
        const known = groups.get(key);
        const group = await chrome.tabs.group({
          tabIds: id,
          ...(known ? { groupId: known } : { createProperties: { windowId } }),
        });
        now[id] = { group, session: owner.id, before: was?.before ?? (ours.has(groupId) ? NO_GROUP : groupId) };
        groups.set(key, group);
        if (!known) await chrome.tabGroups.update(group, { title: owner.title, color: owner.color });
      } else if (ours.has(groupId)) {
        const back = tabs.some((tab) => tab.groupId !== NO_GROUP && tab.groupId === was?.before);
        await (back ? chrome.tabs.group({ tabIds: id, groupId: was.before }) : chrome.tabs.ungroup(id));
      }
    }
    await chrome.storage.session.set({ placed: now });
  } catch {
    // A tab has closed or is being dragged. That makes an event, and so another go.
    await chrome.storage.session.set({ placed: { ...placed, ...now } });
  }
}
