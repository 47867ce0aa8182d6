// Chrome brings a tab that a page opens to the front, and takes the focus. So an agent's new tabs are caught
// here, and the daemon opens them in the background.

import { nearest } from "./dom.js";
import { afterPage, hitBy, isDriven, tell } from "./landing.js";

/** Asks the daemon for a background tab, if that is as good as what the browser would open.
 * @param {string} url @param {boolean} anonymous whether the page asks to send no referrer */
function openBehind(url, anonymous) {
  if (!isDriven() || !navigator.userActivation.isActive || !/^https?:/.test(url) || !globalThis.tabmuxTell)
    return false;
  anonymous ||= !!document.querySelector("meta[name=referrer]:is([content=no-referrer],[content=same-origin])");
  tell({ type: "open", url, referrer: anonymous ? "" : location.href });
  return true;
}

/** @param {Element} el @param {string | null} target */
const opensTab = (el, target) =>
  (target ?? document.querySelector("base[target]")?.getAttribute("target"))?.toLowerCase() === "_blank" &&
  !el.matches("[rel~=opener],[download]");

/** @param {Event} event */
export function onLinkClick(event) {
  if (!(event instanceof MouseEvent) || event.button > 1 || !isDriven()) return;
  const start = event.isTrusted && event.detail ? hitBy(event) : /** @type {Element} */ (event.composedPath()[0]);
  const link = nearest(start, (el) => el.matches?.("a[href],area[href]"));
  if (!(link instanceof HTMLAnchorElement || link instanceof HTMLAreaElement)) return;
  afterPage(event, () => {
    const asked = event.button === 1 || event.ctrlKey || event.metaKey || event.shiftKey;
    if (event.defaultPrevented || !(asked || opensTab(link, link.getAttribute("target")))) return;
    if (openBehind(link.href, link.matches("[rel~=noreferrer],[referrerpolicy=no-referrer]"))) event.preventDefault();
  });
}

/** A form that posts goes the browser's way: only its own page can send it. @param {Event} event */
export function onSubmit(event) {
  const form = event.target;
  if (!(event instanceof SubmitEvent) || !(form instanceof HTMLFormElement) || !isDriven()) return;
  afterPage(event, () => {
    const setting = (/** @type {string} */ name) =>
      event.submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name);
    if (event.defaultPrevented || !opensTab(form, setting("target")) || !/^(get)?$/i.test(setting("method") ?? ""))
      return;
    const url = new URL(setting("action") ?? "", document.baseURI);
    const fields = [...new FormData(form, event.submitter)].map(([k, v]) => [k, v instanceof File ? v.name : v]);
    url.search = String(new URLSearchParams(fields));
    if (openBehind(url.href, form.matches("[rel~=noreferrer]"))) event.preventDefault();
  });
}

/** Hears from the wrapper of window.open, which runs in the page's own world. @param {Event} event */
export function onWindowOpen(event) {
  if (!(event instanceof CustomEvent) || typeof event.detail !== "string") return;
  const [features, url] = event.detail.split("\n");
  if (openBehind(url ?? "", /noreferrer/i.test(features))) event.preventDefault();
}
