// The person's controls. Everything that it shows comes from the daemon, and is set as text.

/** @typedef {import("./worker.js").Standing} Standing @typedef {import("./worker.js").State} State
 * @typedef {import("./worker.js").Session} Session */

const worker = chrome.runtime.connect();
const $ = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ ($("settings"));
const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
let edited = false;
let chosen = "";

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {object} properties @param {(Node | string | false | undefined)[]} children */
function make(tag, properties, ...children) {
  const el = Object.assign(document.createElement(tag), properties);
  el.append(...children.filter((child) => child !== false && child !== undefined));
  return el;
}

/** The id lets the focus stay when the button is made anew. @param {string} id @param {string} text @param {() => object} command */
const button = (id, text, command, className = "") =>
  make("button", { id, className, onclick: () => worker.postMessage(command()) }, text);

/** @param {number} tabId */
async function turnTo(tabId) {
  const tab = await chrome.tabs.update(tabId, { active: true });
  await chrome.windows.update(tab?.windowId ?? 0, { focused: true });
}

/** Each question's card is made once, so that a note that is being typed stays. @param {Session[]} sessions */
function showQuestions(sessions) {
  const cards = sessions.flatMap(({ id: session, title, question, tabs }) => {
    if (!question) return [];
    const note = make("input", { className: "grow", placeholder: "Note", ariaLabel: `Note for ${title}` });
    const answer = (/** @type {string} */ how) => () => ({
      do: how,
      session,
      question: question.id,
      reply: note.value,
    });
    const tabId = tabs.find((tab) => tab.id === `t${question.tab}`)?.tabId;
    const shows = tabId !== undefined && make("button", { onclick: () => turnTo(tabId) }, "Show the tab");
    return (
      document.getElementById(`question-${question.id}`) ??
      make(
        "li",
        { id: `question-${question.id}`, className: "notice" },
        make("div", { className: "row" }, make("p", { className: "name clip grow" }, `${title} asks`), shows),
        make("p", {}, question.message),
        make(
          "div",
          { className: "row" },
          note,
          button("", "Decline", answer("decline")),
          button("", "Done", answer("done"), "primary"),
        ),
      )
    );
  });
  const list = $("questions");
  if (cards.length !== list.children.length || cards.some((card) => !card.isConnected)) list.replaceChildren(...cards);
  list.hidden = !cards.length;
}

/** @param {string} time */
function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  return seconds < 60 ? "just now" : `${Math.floor(seconds / 60)} min ago`;
}

/** @param {Session} session @param {Map<number | undefined, chrome.tabs.Tab>} tabs */
function sessionCard({ id, title, color, paused, locked, scripted, together, action, at, tabs: own }, tabs) {
  const rows = own.map(({ tabId, shared, current }) => {
    const tab = tabs.get(tabId);
    const marks = [shared && "shared", current && locked && "locked"].filter(Boolean).join(", ");
    const name = make("span", { className: "clip grow" }, tab?.title || tab?.url || "Blank tab");
    return make(
      "li",
      {},
      make(
        "button",
        { id: `tab-${tabId}`, className: "tab", onclick: () => turnTo(tabId) },
        name,
        make("span", { className: "quiet" }, marks),
      ),
    );
  });
  const toggle = button(`pause-${id}`, paused ? "Resume" : "Pause", () => ({
    do: paused ? "resume" : "pause",
    session: id,
  }));
  toggle.ariaLabel = `${toggle.textContent} ${title}`;
  const doing = paused ? "Paused" : action && at ? `${action} · ${ago(at)}` : "No action yet";
  const card = make(
    "li",
    { className: "card" },
    make(
      "div",
      { className: "row" },
      make(
        "div",
        { className: "grow" },
        make("p", { className: "name clip" }, title),
        make("p", { className: "quiet clip" }, doing),
      ),
      locked && button(`unlock-${id}`, "Unlock", () => ({ do: "unlock", session: id })),
      toggle,
    ),
    rows.length > 0 && make("ul", {}, ...rows),
    !scripted &&
      make(
        "label",
        { className: "switch" },
        make("input", {
          id: `together-${id}`,
          type: "checkbox",
          checked: together,
          onchange: () => worker.postMessage({ do: together ? "alone" : "together", session: id }),
        }),
        "Browse together: it sees what I read and click",
      ),
  );
  card.style.setProperty("--session", `var(--${color})`);
  return card;
}

/** @param {State} state @param {chrome.tabs.Tab} tab */
function showTab({ sessions }, tab) {
  const tabId = tab.id;
  const owner = sessions.find((session) => session.tabs.some((own) => own.tabId === tabId));
  const own = owner?.tabs.find((own) => own.tabId === tabId);
  const agents = sessions.filter((session) => !session.scripted);
  const usable = /^(https?:|about:blank)/.test(tab.url ?? "");
  $("title").textContent = tab.title || tab.url || "";
  /** @type {HTMLElement[]} */
  const actions = [];
  if (owner) {
    const locked = owner.locked && own?.current;
    $("whose").textContent =
      `${own?.shared ? "Shared with" : "Opened by"} ${owner.title}${locked ? ", which can use no other tab" : ""}.`;
    actions.push(button("share", "Take back", () => ({ do: "take-back", tabId }), "primary"));
    const lock = () => ({ do: locked ? "unlock" : "lock", session: owner.id, tabId });
    if (!owner.scripted) actions.push(button("lock", locked ? "Unlock" : "Lock the agent to this tab", lock));
  } else {
    $("whose").textContent = usable ? "Yours. Agents cannot see it." : "Chrome lets no agent use this page.";
  }
  if (!owner && usable && agents.length) {
    const options = agents.map(({ id, title }) =>
      make("option", { value: id, selected: String(id) === chosen }, title),
    );
    const select = make("select", { id: "with", className: "grow", ariaLabel: "Session to share with" }, ...options);
    select.onchange = () => {
      chosen = select.value;
    };
    actions.push(
      select,
      button("share", "Share", () => ({ do: "share", session: +select.value, tabId }), "primary"),
    );
  }
  $("actions").replaceChildren(...actions);
}

/** @type {Standing} */
let standing = { state: null, problem: "", waiting: false };

export async function show() {
  const [all, [active]] = await Promise.all([
    chrome.tabs.query({}),
    chrome.tabs.query({ active: true, lastFocusedWindow: true }),
  ]);
  // A button that was made anew under the pointer would lose its press.
  if (document.querySelector("button:active")) return void setTimeout(show, 100);
  const { state, problem, waiting } = standing;
  const focused = document.activeElement?.id;
  const offline = problem ? "Not connected" : waiting ? "Not running" : "Connecting…";
  $("connection").textContent = state ? `Connected as ${state.label || state.name}` : offline;
  $("offline").hidden = !problem && !waiting;
  $("why").textContent = problem || "tabmux was shut down. Any of its commands starts it again.";
  $("mend").textContent = problem ? "Reload the extension" : "Start tabmux";
  $("mend").onclick = () => (problem ? chrome.runtime.reload() : worker.postMessage({ do: "wake" }));
  for (const el of [$("pause"), document.querySelector("main")]) if (el) el.hidden = !state;
  if (!state) return;

  $("pause").textContent = state.paused ? "Resume all" : "Pause all";
  $("pause").className = state.paused ? "primary" : "";
  $("pause").onclick = () => worker.postMessage({ do: state.paused ? "resume" : "pause" });
  $("paused").hidden = !state.paused;
  showQuestions(state.sessions);
  // A list that is open would close if it were made anew.
  if (active && !document.querySelector("#with:open")) showTab(state, active);
  const tabs = new Map(all.map((tab) => [tab.id, tab]));
  $("sessions").replaceChildren(...state.sessions.map((session) => sessionCard(session, tabs)));
  $("sessions").hidden = !state.sessions.length;
  $("none").hidden = state.sessions.length > 0;
  $("example").textContent = `tabmux tabs --browser ${state.name}`;
  if (!edited) {
    const { label, note, rate, rateLimit, port } = state;
    for (const [name, value] of Object.entries({ label, note, rate, rateLimit, port: port || "" }))
      field(name).value = String(value);
    field("label").placeholder = state.name;
  }
  if (state.portError) fail(state.portError);
  if (focused) document.getElementById(focused)?.focus();
}

/** @param {string} error */
function fail(error) {
  $("error").textContent = error.charAt(0).toUpperCase() + error.slice(1);
  $("error").hidden = !error;
}

form.oninput = () => {
  edited = true;
  $("saved").textContent = "";
};

form.onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  const [label, note, rate] = ["label", "note", "rate"].map((name) => field(name).value);
  worker.postMessage({
    do: "settings",
    label,
    note,
    rate,
    rateLimit: +field("rateLimit").value,
    port: +field("port").value,
  });
};

worker.onMessage.addListener((message) => {
  if (!message.done) {
    standing = message;
    return void show();
  }
  fail(message.error);
  if (message.done !== "settings") return;
  edited = !!message.error;
  $("saved").textContent = message.error ? "Not saved" : "Saved";
});
chrome.tabs.onUpdated.addListener((_, change) => change.title && show());
worker.onDisconnect.addListener(() => location.reload());
