// Fields whose values no agent may learn.

import { labelsOf, memo, Refusal } from "./dom.js";
import { allTagged, oncePassword } from "./index.js";

/** Each kind, with the autocomplete tokens and the words of a name, id or label that give it away.
 * @type {[string, RegExp, RegExp][]} */
const KINDS = [
  ["a password", /\b(current|new)-password\b/, / (password|passwd|pwd|passphrase) |^ (your |enter )*pin $|密码/],
  [
    "a one-time-code",
    /\bone-time-code\b/,
    / (t?otp|(2 fa|mfa|two factor|one time|verification|sms|authenticator|authentication) ?(pass)?code) |验证码/,
  ],
  [
    "a card",
    /\bcc-(number|csc|exp)/,
    / ((credit |debit )?card ?(number|num|no)|cc ?(number|num)|cvv|cvc|csc|security ?code) |卡号/,
  ],
  [
    "an identity-number",
    /\bssn\b/,
    / (ssn|social security|(passport|identity|national (id|insurance)) ?(number|num|no)|national id) |身份证/,
  ],
];

/** Words that make a field one about secrets, and not one for a secret. */
const ABOUT = / (search|filter|find|query|expiry|lifetime|timeout|length|policy|hint|email|ask|loyalty|library|gift) /;

/** The secrets that this document has held. Shorter ones would match other text by chance. @type {Set<string>} */
const known = new Set();

/** Who the daemon's present call is for. The owner is not guarded. */
export const caller = { owner: false };

/** @param {string} clue */
const wordsOf = (clue) =>
  ` ${clue.slice(0, 80)} `
    .replace(/(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=\D)/g, " ")
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, " ");

/** @param {Element} el */
const cluesOf = (el) =>
  [
    el.getAttribute("name"),
    el.id,
    el.ariaLabel,
    el.getAttribute("placeholder"),
    ...[...labelsOf(el), ...(el.ariaLabelledByElements ?? [])].map((label) => label.textContent),
  ].flatMap((clue) => (clue ? wordsOf(clue) : []));

/** Whether a clue names a secret and no more. A box for longer text is often one about secrets.
 * @param {RegExp} word @param {string} clue */
function isJust(word, clue) {
  const [found, before] = [word.exec(clue), /^( |(enter|paste|type|the|your) |请?输入)*([a-z]+|\p{sc=Han}{2})?$/u];
  return !!found && !clue.slice(found.index + found[0].length).trim() && before.test(clue.slice(0, found.index));
}

/** The kind of secret that a field holds, or "". @param {Element} el @returns {string} */
export function secretKind(el) {
  const line = el instanceof HTMLInputElement && /^(password|text|tel|number|month)$/.test(el.type);
  if (!line && !(el instanceof HTMLTextAreaElement)) return "";
  if (el.type === "password" || oncePassword.has(el)) return "a password";
  const tokens = (el.getAttribute("autocomplete") ?? "").toLowerCase();
  const clues = cluesOf(el);
  const about = clues.some((clue) => ABOUT.test(clue));
  const names = (/** @type {RegExp} */ word) => clues.some((clue) => (line ? word.test(clue) : isJust(word, clue)));
  const kind = KINDS.find(([, token, word]) => token.test(tokens) || (!about && names(word)));
  if (kind) return kind[0];
  const masked = /disc|circle|square/.test(getComputedStyle(el).getPropertyValue("-webkit-text-security"));
  return masked || known.has(el.value) ? "a password" : "";
}

/** Whether the name of a box for longer text mentions a secret. That does not close its page.
 * @param {Element} el */
export const isNamedSecret = (el) => cluesOf(el).some((clue) => KINDS.some(([, , word]) => word.test(clue)));

/** The last field of which the daemon was told. @type {Element | undefined} */
let lastFilled;

/** What the daemon must know when something goes into a secret field: it may not have surveyed the page, and its
 * logs are about to get the value. @param {Element | null} el */
export function newlyFilled(el) {
  const kind = el && el !== lastFilled && secretKind(el);
  if (!kind) return;
  lastFilled = el;
  return { type: "secret", kind, name: el.getAttribute("name") ?? el.id };
}

export const secretFields = memo(() => {
  const fields = /** @type {HTMLInputElement[]} */ (allTagged("input,textarea").filter((el) => secretKind(el)));
  for (const { value } of fields) if (value.length >= 6 && known.size < 50) known.add(value);
  return fields;
});

/** Each known secret in the forms that pages copy it in, the longest first. */
export const secretSpellings = memo(() => {
  secretFields(0);
  const all = [...known].flatMap((secret) => {
    const digits = /^[\d -]+$/.test(secret) ? secret.replace(/\D/g, "") : "";
    const grouped = digits.length < 6 ? [] : ["", " ", "-"].map((gap) => digits.replace(/\d{4}(?=\d)/g, `$&${gap}`));
    const form = String(new URLSearchParams({ "": secret })).slice(1);
    const html = secret.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    const escaped = [JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed()), form, html];
    return [secret, ...escaped, html.replaceAll('"', "&quot;"), ...grouped];
  });
  return [...new Set(all)].sort((a, b) => b.length - a.length);
});

/** Masks the secrets that the page has copied into its text. @param {string} text */
export const redact = (text) => secretSpellings(0).reduce((masked, secret) => masked.replaceAll(secret, "•••"), text);

/** Whether an attribute of a secret field holds its value. @param {HTMLInputElement} field @param {Attr} attribute */
const mirrors = (field, { name, value }) =>
  name === "value" ? !!value : name !== "type" && field.value.length >= 3 && value.includes(field.value);

/** @param {Element} el @param {Attr} attribute */
export const shownAttribute = (el, attribute) =>
  secretKind(el) && mirrors(/** @type {HTMLInputElement} */ (el), attribute) ? "•••" : redact(attribute.value);

/** Masks the secret fields in some of this document's markup, however short their values are. @param {string} html */
export function maskedHTML(html) {
  for (const field of secretFields(0)) {
    const copy = document.implementation.createHTMLDocument().importNode(field);
    for (const attribute of field.attributes) {
      if (mirrors(field, attribute)) copy.setAttributeNS(attribute.namespaceURI, attribute.name, "•••");
    }
    html = html.replaceAll(field.outerHTML, () => copy.outerHTML);
  }
  return redact(html);
}

/** Refuses a selector that could test for a secret. The answer depends on attribute names alone.
 * @param {string} selector */
export function checkSelector(selector) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`${selector}{}`); // parsing resolves escapes
  const rule = sheet.cssRules[0];
  if (!(rule instanceof CSSStyleRule) || sheet.cssRules.length > 1 || !CSS.supports(`selector(:is(${selector}))`)) {
    throw new Refusal("bad_request", "is neither a ref like e12 nor a CSS selector; browser_find looks for text");
  }
  if (caller.owner) return;
  const tested = [...rule.selectorText.toLowerCase().matchAll(/\[(?:\*?\|)?([^\]=~|^$*]+)[~|^$*]?=/g)].map((m) => m[1]);
  for (const field of secretFields(0)) {
    const name = [...field.attributes].find((a) => mirrors(field, a) && tested.includes(a.name))?.name;
    if (name)
      throw new Refusal("forbidden", `tests the attribute ${name}, which holds a secret on this page; use a ref`);
  }
}
