// Shows the daemon's state, and keeps track of which tab the person is watching.

import { addDeeds } from "./feed.js";
import { $, ask, colored, connect, credential, fill, h, socketURL, toast } from "./link.js";
import { showAddress, watch } from "./live.js";

/** @typedef {import("./link.js").Browser} Browser @typedef {import("./link.js").Session} Session @typedef {import("./link.js").Page} Page */

const DESKTOP = -1;
/** @type {import("./link.js").State} */
let state = { browsers: [], allowed: [] };
/** What is watched. `chosen` says that the person has picked it. @type {{browser: string, tab: number, chosen?: boolean} | undefined} */
let shown;
/** The tab or desktop that a socket is open for. */
let streaming = "";
/** @type {{disconnect(): void} | undefined} */
let vnc;
/** Tabs and questions that have had their chance to be turned to. @type {Set<string>} */
const known = new Set();

/** @param {string} id @param {string} text @param {object} command @param {string} [label] */
const button = (id, text, command, label) =>
  h("button.small", { id, type: "button", ariaLabel: label, onclick: () => ask(command) }, text);

/** @param {Browser} browser @param {Page} page */
const ownerOf = (browser, page) =>
  browser.sessions.find((s) => s.tabs.some((tab) => /** @type {any} */ (tab).target === page.target));

/** @param {string} browser @param {number} tab */
function choose(browser, tab) {
  shown = { browser, tab, chosen: true };
  streaming = "";
  show();
}

/** @param {string} browser */
async function openTab(browser) {
  const { tab } = await ask({ do: "open", browser });
  if (!tab) return;
  state.browsers
    .find(({ name }) => name === browser)
    ?.pages.push({ number: tab, target: "", title: "", url: "about:blank" });
  choose(browser, tab);
  $("address").focus();
}

/** @param {Browser} browser @param {Page} page */
function tabRow({ name }, { number, title, url }) {
  const ariaCurrent = String(shown?.browser === name && shown.tab === number);
  const where = number === DESKTOP ? url : `t${number} · ${url.replace(/^https?:\/\//, "")}`;
  const lines = [
    h("span.clip", {}, url === "about:blank" ? "Blank tab" : title || url),
    h("span.quiet.clip", {}, where),
  ];
  return h(
    "li",
    {},
    h("button.tab", { id: `tab-${name}-${number}`, ariaCurrent, onclick: () => choose(name, number) }, lines),
  );
}

/** @param {Browser} b @param {Session} session */
function sessionGroup(b, session) {
  const { id, title, paused, together } = session;
  const to = { browser: b.name, session: id };
  const verb = paused ? "Resume" : "Pause";
  const pages = b.pages.filter((page) => ownerOf(b, page) === session);
  const onchange = () => ask({ ...to, do: together ? "alone" : "together" });
  const group = h(
    "div.group",
    {},
    h(
      "div.row",
      {},
      h("span.dot", {}),
      h("h3.clip.grow", { title }, title, paused && h("span.quiet", {}, " paused")),
      session.locked && button(`unlock-${id}`, "Unlock", { ...to, do: "unlock" }),
      button(`pause-${id}`, verb, { ...to, do: verb.toLowerCase() }, `${verb} ${title}`),
    ),
    h(
      "ul",
      {},
      pages.map((page) => tabRow(b, page)),
    ),
    !session.scripted &&
      h(
        "label.switch.quiet",
        {},
        h("input", { id: `together-${id}`, type: "checkbox", defaultChecked: together, onchange }),
        "Browse together",
      ),
  );
  return colored(group, session.color);
}

/** @param {Browser} b */
function browserCard(b) {
  const to = { browser: b.name };
  const kind =
    b.kind === "extension"
      ? "your browser"
      : b.desktop
        ? "desktop"
        : b.headless
          ? "headless"
          : b.kind === "remote"
            ? "remote"
            : "";
  const standing = b.running ? (b.paused ? "paused" : "running") : b.kind === "extension" ? "not connected" : "asleep";
  const stop = () =>
    (!b.pages.length || confirm(`Stop ${b.name}? Its tabs close. Its logins are kept.`)) && ask({ ...to, do: "stop" });
  const power = b.running
    ? h("button.small", { id: `power-${b.name}`, ariaLabel: `Stop ${b.name}`, onclick: stop }, "Stop")
    : button(`power-${b.name}`, "Start", { ...to, do: "start" }, `Start ${b.name}`);
  const verb = b.paused ? "Resume" : "Pause";
  const mine = b.pages.filter((page) => !ownerOf(b, page));
  if (b.desktop)
    mine.unshift({ number: DESKTOP, target: "", title: "Whole desktop", url: "Windows, menus and dialogs" });
  return h(
    "section",
    { ariaLabel: `Browser ${b.name}` },
    h(
      "div.row",
      {},
      h(
        "div.grow",
        {},
        h("h2.clip", { title: b.note }, b.label || b.name),
        h("p.quiet.clip", {}, [standing, kind].filter(Boolean).join(" · ")),
      ),
      (b.running || b.paused) && button(`all-${b.name}`, `${verb} all`, { ...to, do: verb.toLowerCase() }),
      b.kind !== "extension" && power,
    ),
    b.sessions.map((session) => sessionGroup(b, session)),
    b.running &&
      h(
        "div.group",
        {},
        h(
          "div.row",
          {},
          h("h3.grow", {}, "Yours"),
          h("button.small", { id: `new-${b.name}`, onclick: () => openTab(b.name) }, "New tab"),
        ),
        h(
          "ul",
          {},
          mine.map((page) => tabRow(b, page)),
        ),
      ),
  );
}

/** A question's card is made once, so that a note that is being typed stays. @param {Browser} b @param {Session} session */
function notices({ name }, { id, title, question, together }) {
  const to = { browser: name, session: id };
  const sign = h(
    "div.question",
    {},
    h("p", {}, h("b", {}, title), " sees what you read and click."),
    button("alone", "Stop", { ...to, do: "alone" }),
  );
  if (!question) return together ? [sign] : [];
  const note = /** @type {HTMLInputElement} */ (
    h("input", { placeholder: "Add a note", ariaLabel: "Note for the agent" })
  );
  const answer = (/** @type {string} */ how) => () => ask({ ...to, do: how, question: question.id, reply: note.value });
  const card =
    $(`question-${question.id}`) ??
    h(
      "div.question",
      { id: `question-${question.id}` },
      h("p", {}, h("b", {}, `${title} asks: `), question.message),
      note,
      question.tab && h("button", { onclick: () => choose(name, question.tab ?? 0) }, "Show"),
      h("button", { onclick: answer("decline") }, "Decline"),
      h("button.primary", { onclick: answer("done") }, "Done"),
    );
  return together ? [card, sign] : [card];
}

/** Turns to a popup of the watched tab, and to an agent's new tab or question unless the person is busy with another. */
function follow() {
  const typing = document.activeElement === $("keys") || document.activeElement === $("address");
  const isNew = (/** @type {string} */ key) => !known.has(key) && known.add(key);
  const exists = (/** @type {number | undefined} */ tab) =>
    state.browsers.some(
      (b) => b.running && b.name === shown?.browser && (tab === DESKTOP || b.pages.some((page) => page.number === tab)),
    );
  if (!exists(shown?.tab)) shown = exists(opener) && shown ? { ...shown, tab: opener ?? 0 } : undefined;
  for (const b of state.browsers) {
    for (const page of b.pages) {
      const [fresh, owner] = [isNew(`t${page.number}`), ownerOf(b, page)];
      const popup = fresh && page.opener === shown?.tab && typing;
      // In the person's own browser, watching a tab brings up Chrome's bar.
      if (popup || (owner && (!shown || (fresh && !shown.chosen && !typing)) && b.kind !== "extension"))
        shown = { browser: b.name, tab: page.number };
      if (page.number === shown?.tab) opener = page.opener;
    }
    for (const { question } of b.sessions) {
      if (question?.tab && isNew(`q${question.id}`) && !typing) shown = { browser: b.name, tab: question.tab };
    }
    if (!shown && b.running && b.desktop) shown = { browser: b.name, tab: DESKTOP };
  }
}

/** The tab that opened the watched one, to go back to. @type {number | undefined} */
let opener;

/** @param {string} browser */
async function showDesktop(browser) {
  const wanted = streaming;
  const { default: RFB } = await import(new URL("novnc/core/rfb.js", location.href).href);
  if (wanted !== streaming) return;
  const rfb = new RFB($("desktop"), socketURL("desktop", browser), { wsProtocols: [credential()] });
  vnc = Object.assign(rfb, { scaleViewport: true, background: "transparent" });
  rfb.addEventListener(
    "disconnect",
    () => vnc === rfb && toast("The desktop's view has ended. Choose it again to retry."),
  );
}

/** A dashboard in a hidden tab watches nothing. */
function stream() {
  const wanted = shown && !document.hidden && !$("inside").hidden ? `${shown.browser} ${shown.tab}` : "";
  if (wanted === streaming) return;
  streaming = wanted;
  const old = vnc;
  vnc = undefined;
  old?.disconnect();
  watch(wanted && shown?.tab !== DESKTOP ? shown?.browser : undefined, shown?.tab);
  if (wanted && shown?.tab === DESKTOP) showDesktop(shown.browser);
}

function showOwner() {
  const b = state.browsers.find(({ name }) => name === shown?.browser);
  const page = b?.pages.find(({ number }) => number === shown?.tab);
  if (!b || !page) return;
  showAddress(page.url);
  const to = { browser: b.name, tab: page.number };
  const agents = b.sessions.filter((session) => !session.scripted);
  const share = () => ask({ ...to, do: "share", session: +$("share-with").value });
  /** @param {string} text @param {() => unknown} onclick */
  const control = (text, onclick) =>
    h("button", { id: `${text.replace(" ", "-")}-${page.number}`, type: "button", onclick }, text);
  const sharing = [
    h(
      "select",
      { id: "share-with", ariaLabel: "Session to share with" },
      agents.map(({ id, title }) => h("option", { value: id }, title)),
    ),
    control("Share", share),
  ];
  const own = [...(agents.length ? sharing : []), control("Close", () => ask({ ...to, do: "close" }))];
  fill($("owner"), ownerOf(b, page) ? [control("Take back", () => ask({ ...to, do: "take-back" }))] : own);
}

function show() {
  follow();
  const sessions = state.browsers.flatMap((b) => b.sessions);
  const asking = sessions.filter((session) => session.question).length;
  const count = (/** @type {number} */ n, /** @type {string} */ what) => `${n} ${what}${n === 1 ? "" : "s"}`;
  document.title = asking ? `(${asking}) An agent needs you · tabmux` : "tabmux";
  $("summary").textContent =
    `${count(sessions.length, "session")} · ${count(state.browsers.flatMap((b) => b.pages).length, "tab")}`;
  fill($("browsers"), state.browsers.map(browserCard));
  fill(
    $("questions"),
    state.browsers.flatMap((b) => b.sessions.flatMap((session) => notices(b, session))),
  );
  const origin = (/** @type {string} */ origin) =>
    h(
      "li.row",
      {},
      h("span.clip.grow", {}, origin),
      button(`origin-${origin}`, "Remove", { do: "disallow", origin }, `Remove ${origin}`),
    );
  fill($("allowed"), state.allowed.map(origin));
  $("idle").hidden = !!shown;
  $("viewer").hidden = !shown || shown.tab === DESKTOP;
  $("desktop").hidden = shown?.tab !== DESKTOP;
  showOwner();
  stream();
}

$("first-tab").onclick = () =>
  openTab((state.browsers.find((b) => b.running && !b.private) ?? { name: "default" }).name);
$("allow").onsubmit = async (event) => {
  event.preventDefault();
  if (!(await ask({ do: "allow", origin: $("origin").value })).error) $("origin").value = "";
};
document.onvisibilitychange = stream;
addEventListener("hashchange", () => location.reload());

/** @param {string} why the page is shut out, if it is */
function showOutside(why) {
  $("why").textContent = why;
  $("outside").hidden = !why;
  $("inside").hidden = !!why;
  if (why) $("summary").textContent = "";
  stream();
}

connect((message) => {
  if (message.deeds) return addDeeds(message.deeds);
  state = message.state ?? state;
  showOutside("");
  show();
}, showOutside);
