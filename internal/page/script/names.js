// Accessible names, after https://www.w3.org/TR/accname-1.2/ as Chrome reads it.

import { drawnLines, isConduit } from "./conduits.js";
import { isLeaf, labelsOf, someChild, tidy, UNDRAWN } from "./dom.js";
import { FIELDS, NAMED_BY_CONTENT, roleOf } from "./roles.js";
import { secretKind } from "./secrets.js";
import { rarities } from "./sheets.js";

/** @typedef {object} Naming
 * @property {Element} owner the element that is being named
 * @property {boolean} [referred] inside aria-labelledby, which is not followed twice
 * @property {boolean} [hidden] whether hidden content counts */

/** @param {Element} el @param {"::before" | "::after"} which */
function generated(el, which) {
  if (rarities.generated?.has(el) === false) return "";
  const style = getComputedStyle(el, which);
  const content = style.content;
  if (content === "none" || content === "normal" || style.display === "none") return "";
  if (content.endsWith("-quote")) return { "open-quote": "“", "close-quote": "”" }[content] ?? "";
  const alternative = content.split(/(?<=["')]) \/ (?=")/);
  const strings = (alternative.at(-1) ?? "").replace(/url\(".*?"\)/g, "").match(/"(?:[^"\\]|\\.)*"/g) ?? [];
  const text = strings.map((s) => s.slice(1, -1).replace(/\\[\da-f]+ ?|\\(.)/g, (_, c) => c ?? " ")).join("");
  return style.display === "inline" && alternative.length === 1 ? text : ` ${text} `;
}

/** Text in the letter case in which it is drawn. @param {string} text @param {Element} parent */
function cased(text, parent) {
  const transform = rarities.cased && text.trim() ? getComputedStyle(parent).textTransform : "";
  if (transform === "capitalize") return text.replace(/(?<![\p{L}\d'’])\p{Ll}/gu, (letter) => letter.toUpperCase());
  return transform === "uppercase" ? text.toUpperCase() : transform === "lowercase" ? text.toLowerCase() : text;
}

/** @param {Element} el @param {Naming} naming */
function content(el, naming) {
  let text = generated(el, "::before");
  if (isLeaf(el)) return text + cased(el.textContent ?? "", el) + generated(el, "::after");
  someChild(el, (node) => {
    if (node.nodeType === 3) text += cased(/** @type {Text} */ (node).data, el);
    else if (node instanceof Element) text += part(node, naming);
  });
  return text + generated(el, "::after");
}

/** What an element adds to the name of another. @param {Element} el @param {Naming} naming @returns {string} */
function part(el, naming) {
  const tag = el.localName;
  if (UNDRAWN.has(tag) || (el === naming.owner && !naming.referred)) return "";
  if (tag === "br") return " ";
  const style = getComputedStyle(el);
  const display = style.display;
  if (!naming.hidden && (display === "none" || el.ariaHidden === "true" || style.visibility !== "visible")) return "";
  const role = roleOf(el, tag);
  if (!naming.referred && /^(group|menu|listbox|tree|dialog)$/.test(el.getAttribute("role") ?? "")) return " ";
  const valued = FIELDS.has(role) && el !== naming.owner;
  const own = (valued && fieldValue(el)) || authored(el, naming) || native(el, tag, naming);
  if (own) return ` ${own} `;
  let text = tag === "textarea" || tag === "select" ? "" : content(el, naming);
  if (!text.trim() && (role || tag === "img" || tag === "svg") && el.getAttribute("alt") !== "") {
    text = ` ${el.getAttribute("title") ?? ""} `;
  }
  return display === "inline" || display === "contents" ? text : ` ${text} `;
}

/** What a field holds, as a person reads it. A secret field holds nothing. @param {Element} el @returns {string} */
export function fieldValue(el) {
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => tidy(option.label)).join(", ");
  if (el instanceof HTMLInputElement) {
    if (el.type === "file") return [...(el.files ?? [])].map((file) => file.name).join(", ");
    return secretKind(el) ? "" : el.value;
  }
  if (isConduit(el)) return drawnLines(el);
  if (el instanceof HTMLTextAreaElement) return secretKind(el) ? "" : el.value;
  if (el instanceof HTMLProgressElement || el instanceof HTMLMeterElement) {
    return el.hasAttribute("value") ? `${el.value}/${el.max}` : "";
  }
  const given = el.ariaValueText ?? el.ariaValueNow;
  if (given !== null || !(el instanceof HTMLElement)) return given ?? "";
  // innerText puts a blank line between paragraphs, and counts the <br> that holds an empty one open.
  const blocks = el.isContentEditable && [...el.childNodes].every((n) => n instanceof Element && n.matches("p,div"));
  const parts = blocks ? /** @type {HTMLElement[]} */ ([...el.children]) : [el];
  // biome-ignore lint/performance/useDomNodeTextContent: the value is the text as drawn, with its line breaks.
  return parts.map((block) => block.innerText.replace(/\n$/, "")).join("\n");
}

/** The name that ARIA attributes give. @param {Element} el @param {Naming} naming */
function authored(el, naming) {
  if (!naming.referred && el.hasAttribute("aria-labelledby")) {
    const parts = (el.ariaLabelledByElements ?? []).map((source) =>
      part(source, {
        owner: el,
        referred: true,
        hidden: source.ariaHidden === "true" || !source.checkVisibility({ visibilityProperty: true }),
      }),
    );
    const text = parts.join(" ").trim();
    if (text) return text;
  }
  return el.getAttribute("aria-label")?.trim() ?? "";
}

/** @type {Record<string, string>} */
const BUTTON_DEFAULTS = { submit: "Submit", reset: "Reset", button: "", file: "Choose File" };

/** The name that HTML itself gives. @param {Element} el @param {string} tag @param {Naming} naming */
function native(el, tag, naming) {
  if (tag === "img" || tag === "area") return el.getAttribute("alt") ?? "";
  if (el instanceof SVGElement) return el.querySelector(":scope > title")?.textContent ?? "";
  if (el === naming.owner && !naming.referred && "labels" in el) {
    const text = labelsOf(el).map((label) => labelText(label, el));
    if (text.some(Boolean)) return text.join(" ");
  }
  if (!(el instanceof HTMLInputElement)) return "";
  if (el.type === "image") return el.alt || el.value || el.title || "Submit";
  const fallback = BUTTON_DEFAULTS[el.type];
  return fallback === undefined ? "" : (el.getAttribute("value") ?? fallback);
}

/** @param {HTMLLabelElement} label @param {Element} owner */
export const labelText = (label, owner) => tidy(part(label, { owner }));

/** The text of an element, as a name would have it. @param {Element} el */
export const contentText = (el) => tidy(content(el, { owner: el }));

/** The name that an element has apart from its content. @param {Element} el */
export const givenName = (el) => tidy(authored(el, { owner: el }) || native(el, el.localName, { owner: el }));

/** @param {Element} el @param {string} role */
export function accessibleName(el, role) {
  return (
    givenName(el) ||
    (NAMED_BY_CONTENT.has(role) && contentText(el)) ||
    tidy(el.getAttribute("title") || el.getAttribute("placeholder") || el.getAttribute("aria-placeholder") || "")
  );
}
