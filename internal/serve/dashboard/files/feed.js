// The list of what the agents have done.

import { $, colored, h } from "./link.js";

/** @typedef {{id: number, time: string, who: string, color: string, operation: string, element?: string, tab?: string, origin?: string, outcome: string}} Deed */

/** @type {Record<string, string>} */
const VERBS = {
  open: "opened a page",
  click: "clicked",
  type: "typed in",
  press: "pressed a key",
  select: "chose in",
  hover: "pointed at",
  scroll: "scrolled",
  drag: "dragged",
  upload: "attached files",
  dialog: "answered a dialog",
  snapshot: "looked at the page",
  find: "searched the page",
  read: "read the page",
  screenshot: "took a screenshot",
  wait: "waited",
  tabs: "managed its tabs",
  close: "closed its tabs",
  batch: "ran a batch",
  eval: "ran a script",
  ask: "asked you",
};

let last = 0;

/** @param {Deed[]} deeds */
export function addDeeds(deeds) {
  for (const { id, time, who, color, operation, element, tab, origin, outcome } of deeds) {
    if (id <= last) continue;
    last = id;
    const failed = outcome !== "ok";
    const did = `${(!failed && VERBS[operation]) || operation}${element ? ` “${element}”` : ""}`;
    const clock = new Date(time).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hour12: false });
    const where = [who, tab, origin?.replace(/^https?:\/\//, "")].filter(Boolean).join(" · ");
    const row = h(
      "li",
      {},
      h("span.dot", {}),
      h(
        "span.clip",
        { title: did },
        did[0].toUpperCase() + did.slice(1),
        failed && h("span.failed", {}, ` ${outcome}`),
      ),
      h("time.quiet", { dateTime: time }, clock),
      h("span.quiet.clip", {}, where),
    );
    $("feed").prepend(colored(row, color));
  }
  while ($("feed").children.length > 200) $("feed").lastElementChild?.remove();
  $("quiet-feed").hidden = true;
}
