// Chrome brings a tab that a page opens to the front, and takes the focus. So an agent's new tabs are caught
// here, and the daemon opens them in the background.

import { nearest } from "./dom.js";
import { afterPage, hitBy, isDriven, tell } from "./landing.js";

/** Asks the daemon for a background tab, if that is as good as what the browser would open.
 * @param {string} url @param {boolean} anonymous whether the page asks to send no referrer
 * @param {string} [body] a form to post */
function openBehind(url, anonymous, body) {
  if (!isDriven() || !navigator.userActivation.isActive || !/^https?:/.test(url) || !globalThis.tabmuxTell)
    return false;
  anonymous ||= !!document.querySelector("meta[name=referrer]:is([content=no-referrer],[content=same-origin])");
  tell({ type: "open", url, referrer: anonymous ? "" : location.href, body });
  return true;
}

/** Whether a frame in `root` has the name. The names of frames can be asked for across origins.
 * @param {any} root @param {string} name @returns {boolean} */
function hasFrameNamed(root, name) {
  try {
    if (root[name]?.window || root.name === name) return true;
  } catch {
    // It is of another origin, and has no such frame.
  }
  return Array.from({ length: root.length }, (_, i) => root[i]).some((child) => hasFrameNamed(child, name));
}

/** @param {Element} el @param {string | null} given its target */
function opensTab(el, given) {
  const target = given ?? document.querySelector("base[target]")?.getAttribute("target") ?? "";
  if (el.matches("[rel~=opener],[download]") || /^(|_self|_top|_parent)$/i.test(target)) return false;
  return /^_blank$/i.test(target) || (!window.opener && !hasFrameNamed(top, target));
}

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

/** @param {Event} event */
export function onSubmit(event) {
  const form = event.target;
  if (!(event instanceof SubmitEvent) || !(form instanceof HTMLFormElement) || !isDriven()) return;
  afterPage(event, () => {
    const setting = (/** @type {string} */ name) =>
      event.submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name);
    const method = setting("method")?.toLowerCase();
    const url = URL.parse(setting("action") ?? "", document.baseURI);
    if (event.defaultPrevented || !url || method === "dialog" || !opensTab(form, setting("target"))) return;
    // A post to another origin must stay the page's own, or it would get cookies that the page may not send.
    const plain =
      document.characterSet === "UTF-8" &&
      (method !== "post" || (url.origin === origin && !/multipart|plain/i.test(setting("enctype") ?? "")));
    if (!plain) return;
    const fields = [...new FormData(form, event.submitter)].map(([name, value]) => [
      name,
      value instanceof File ? value.name : value.replace(/\r?\n/g, "\r\n"),
    ]);
    const query = String(new URLSearchParams(fields));
    if (method !== "post") url.search = query;
    if (openBehind(url.href, form.matches("[rel~=noreferrer]"), method === "post" ? query : undefined))
      event.preventDefault();
  });
}

/** Hears from ../open.js, which runs in the page's own world. @param {Event} event */
export function onWindowOpen(event) {
  if (!(event instanceof CustomEvent) || typeof event.detail !== "string") return;
  const [features, url] = event.detail.split("\n");
  if (openBehind(url ?? "", /noreferrer/i.test(features))) event.preventDefault();
}
