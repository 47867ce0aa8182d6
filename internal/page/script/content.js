// Gives programs a document's text, markup, controls and storage.

import { clip, fold, isFrame, OVERLAY, Refusal, someChild, UNDRAWN } from "./dom.js";
import { isShown } from "./hidden.js";
import { allRoots, allTagged, queryAll } from "./index.js";
import { briefly, drawnText, innermostWith, inViewport, textOf } from "./inspect.js";
import { accessibleName, givenName } from "./names.js";
import { bindRows, currentEntry, quote } from "./refs.js";
import { isControlRole, roleOf } from "./roles.js";
import { maskedHTML, redact, secretKind } from "./secrets.js";
import { resolve } from "./targets.js";
import { Walk } from "./walk.js";

/** @typedef {import("./targets.js").Target} Target */

/** @param {Target} [target] */
const partOf = (target) => (target ? resolve(target).el : (document.body ?? document.documentElement));

/** The element's markup, with its shadow roots as templates. @param {Element} el */
function markup(el) {
  const shadowRoots = allRoots().filter((root) => root instanceof ShadowRoot);
  const ours = document.querySelector(OVERLAY)?.outerHTML ?? "";
  if (!shadowRoots.length) return el.outerHTML.replace(ours, "");
  // A copy in a document without a window runs no constructor, and loads nothing.
  const tags = document.implementation.createHTMLDocument().importNode(el).outerHTML;
  const end = tags.endsWith(`</${el.localName}>`) ? `</${el.localName}>` : "";
  return tags.slice(0, tags.length - end.length) + el.getHTML({ shadowRoots }).replace(ours, "") + end;
}

/** A form's fields hide its own properties, as one named "action" does. @param {Element} form @param {string} name */
const formProperty = (form, name) => Reflect.get(HTMLFormElement.prototype, name, form);

/** @param {string} area @returns {Storage} */
function storageArea(area) {
  try {
    return area === "sessionStorage" ? sessionStorage : localStorage;
  } catch {
    throw new Refusal("not_accepted", `was not taken: this page has no ${area}; open an http or https page first`);
  }
}

/** Of several matches, those that are the whole text. @template T
 * @param {T[]} items @param {string | undefined} wanted @param {(item: T) => string[]} textsOf */
function bestMatches(items, wanted, textsOf) {
  const needle = fold(wanted ?? "");
  const some = needle
    ? items.filter((item) => textsOf(item).some((text) => fold(redact(text)).includes(needle)))
    : items;
  const exact = needle ? some.filter((item) => textsOf(item).some((text) => fold(redact(text)) === needle)) : [];
  return exact.length ? exact : some;
}

export const contents = {
  /** @param {{target?: Target, offset?: number, limit: number}} options */
  text({ target, offset = 0, limit }) {
    const text = drawnText(partOf(target));
    return { text: redact(text).slice(offset, offset + limit), length: text.length };
  },

  /** @param {{target?: Target, offset?: number, limit: number}} options */
  html({ target, offset = 0, limit }) {
    const text = maskedHTML(markup(target ? resolve(target).el : document.documentElement));
    return { text: text.slice(offset, offset + limit), length: text.length };
  },

  stats: () => ({
    links: queryAll("a[href]").length,
    images: allTagged("img").length,
    headings: allTagged("h1,h2,h3,h4,h5,h6").length,
    words: drawnText(partOf()).match(/\p{sc=Han}|[^\s\p{sc=Han}]+/gu)?.length ?? 0,
  }),

  /** @param {{maxText: number, maxLinks: number, maxImages: number, html: boolean, maxHtml: number, includeValues: boolean}} options */
  content({ maxText, maxLinks, maxImages, html, maxHtml, includeValues }) {
    /** @type {string[]} */
    const truncated = [];
    /** @template {string | any[]} T @param {string} name @param {T} all @param {number} limit */
    const upTo = (name, all, limit) => {
      if (all.length > limit) truncated.push(name);
      return /** @type {T} */ (all.slice(0, limit));
    };
    const links = /** @type {HTMLAnchorElement[]} */ (queryAll("a[href]"));
    const images = /** @type {HTMLImageElement[]} */ (allTagged("img"));
    return {
      title: document.title,
      url: location.href,
      text: upTo("text", drawnText(partOf()), maxText),
      html: html ? upTo("html", markup(document.documentElement), maxHtml) : undefined,
      links: upTo("links", links, maxLinks).map((a) => ({ text: textOf(a), href: a.href })),
      images: upTo("images", images, maxImages).map((img) => ({
        alt: img.alt,
        src: img.currentSrc || img.src,
        width: img.naturalWidth || img.width,
        height: img.naturalHeight || img.height,
      })),
      forms: allTagged("form").map((form) => ({
        action: formProperty(form, "action"),
        method: formProperty(form, "method"),
        fields: [...formProperty(form, "elements")].map((el) => ({
          tag: el.localName,
          type: el.type,
          name: el.name,
          id: el.id,
          placeholder: el.placeholder ?? "",
          value: includeValues && !secretKind(el) ? el.value : undefined,
        })),
      })),
      meta: queryAll("meta[content]").map((meta) => ({
        name: meta.getAttribute("name") ?? meta.getAttribute("property") ?? meta.getAttribute("http-equiv") ?? "",
        content: meta.getAttribute("content"),
      })),
      truncated,
    };
  },

  /** The tree of elements that are displayed. @param {{maxNodes: number, maxDepth: number}} options */
  outline({ maxNodes, maxDepth }) {
    /** @type {string[]} */
    const lines = [];
    let truncated = false;
    /** @param {Node} el @param {number} depth @returns {boolean | undefined} */
    const visit = (el, depth) => {
      if (!(el instanceof Element) || UNDRAWN.has(el.localName) || getComputedStyle(el).display === "none") return;
      if (lines.length >= maxNodes || depth > maxDepth) {
        truncated = true;
        return lines.length >= maxNodes;
      }
      const [role, id] = [roleOf(el), el.getAttribute("id")];
      const ownsText = depth === maxDepth || someChild(el, (child) => child instanceof Text && !!child.data.trim());
      const name = (role && accessibleName(el, role).slice(0, 120)) || (ownsText || isFrame(el) ? textOf(el, 120) : "");
      const classes = [...el.classList].slice(0, 3).map((name) => `.${name}`);
      const marks = [role && `role=${role}`, name && JSON.stringify(name)].filter(Boolean);
      lines.push(["  ".repeat(depth) + el.localName + (id ? `#${id}` : "") + classes.join(""), ...marks].join(" "));
      return someChild(el, (child) => visit(child, depth + 1));
    };
    visit(partOf(), 0);
    return { title: document.title, url: location.href, lines, truncated };
  },

  /** The controls that a snapshot shows. A text that no control has is looked for in the rest.
   * @param {{text?: string, label?: string, role?: string, inViewportOnly?: boolean, limit: number, within: import("./inspect.js").Within}} options */
  controls({ text, label, role, inViewportOnly, limit, within }) {
    const near = inViewportOnly ? { measured: true, margin: 0 } : {};
    const { shown } = Object.assign(new Walk(), near).run(document.documentElement);
    bindRows(shown);
    let found = shown.filter((e) => isControlRole(e.role) || /^(clickable|draggable)$/.test(e.role) || e.role === role);
    if (inViewportOnly) found = found.filter((entry) => inViewport(entry.el));
    if (role === "heading") found = queryAll("h1,h2,h3,h4,h5,h6,[role=heading]").filter(isShown).map(entryAsIs);
    else if (role) found = found.filter((entry) => entry.role === role);
    found = bestMatches(found, label, (entry) => [givenName(entry.el), entry.name]);
    found = bestMatches(found, text, (entry) => [entry.name, textOf(entry.el)]);
    if (text && !label && !role && !found.length) {
      const holders = innermostWith(queryAll("*"), text).filter(isShown);
      found = bestMatches(holders, text, (el) => [el.textContent])
        .slice(0, 1000)
        .map(entryAsIs);
    }
    const items = found.slice(0, limit).map(({ id, el, role, name }) => ({
      ...briefly(el, within),
      entry: id,
      role,
      label: name,
      type: el.getAttribute("type") ?? "",
      href: el instanceof HTMLAnchorElement ? el.href : "",
      inViewport: inViewport(el),
    }));
    return { count: found.length, items };
  },

  /** @param {{area: string, key?: string, clear?: boolean, remove?: string[], items?: Record<string, unknown>}} options */
  storage({ area, key, clear, remove, items }) {
    const store = storageArea(area);
    if (clear) store.clear();
    const before = store.length;
    for (const name of remove ?? []) store.removeItem(name);
    const removed = before - store.length;
    for (const [name, value] of Object.entries(items ?? {})) {
      try {
        store.setItem(name, typeof value === "string" ? value : JSON.stringify(value));
      } catch {
        throw new Refusal(
          "not_accepted",
          `does not fit in ${area}, from ${quote(clip(name, 60))} on; remove something first`,
        );
      }
    }
    if (clear || remove || items) return { ok: true, removed };
    const names = key ? [key] : Array.from({ length: store.length }, (_, i) => store.key(i) ?? "");
    return Object.fromEntries(names.map((name) => [name, Storage.prototype.getItem.call(store, name)]));
  },
};

/** @param {Element} el */
const entryAsIs = (el) => currentEntry(el);
