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

/** @param {string} clue */
const wordsOf = (clue) =>
  ` ${clue.slice(0, 80)} `
    .replace(/(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=\D)/g, " ")
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, " ");

/** The kind of secret that a field holds, or "". @param {Element} el @returns {string} */
export function secretKind(el) {
  const line = el instanceof HTMLInputElement && /^(password|text|tel|number|month)$/.test(el.type);
  if (!line && !(el instanceof HTMLTextAreaElement)) return "";
  if (el.type === "password" || oncePassword.has(el)) return "a password";
  const tokens = (el.getAttribute("autocomplete") ?? "").toLowerCase();
  const labels = line ? [...labelsOf(el), ...(el.ariaLabelledByElements ?? [])].map((label) => label.textContent) : [];
  const clues = (line ? [el.name, el.id, el.ariaLabel, el.placeholder, ...labels] : []).flatMap((clue) =>
    clue ? wordsOf(clue) : [],
  );
  const about = clues.some((clue) => ABOUT.test(clue));
  const kind = KINDS.find(([, token, word]) => token.test(tokens) || (!about && clues.some((clue) => word.test(clue))));
  if (kind) return kind[0];
  const masked = /disc|circle|square/.test(getComputedStyle(el).getPropertyValue("-webkit-text-security"));
  return masked || known.has(el.value) ? "a password" : "";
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
    return [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed()), form, ...grouped];
  });
  return [...new Set(all)].sort((a, b) => b.length - a.length);
});

/** Masks the secrets that the page has copied into its text. @param {string} text */
export const redact = (text) => secretSpellings(0).reduce((masked, secret) => masked.replaceAll(secret, "•••"), text);

/** Refuses a selector that could test for a secret. The answer depends on attribute names alone.
 * @param {string} selector */
export function checkSelector(selector) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`${selector}{}`); // parsing resolves escapes
  const rule = sheet.cssRules[0];
  if (!(rule instanceof CSSStyleRule) || sheet.cssRules.length > 1 || !CSS.supports(`selector(:is(${selector}))`)) {
    throw new Refusal("bad_request", "is neither a ref like e12 nor a CSS selector; browser_find looks for text");
  }
  const tested = [...rule.selectorText.toLowerCase().matchAll(/\[(?:\*?\|)?([^\]=~|^$*]+)[~|^$*]?=/g)].map((m) => m[1]);
  for (const field of secretFields(0)) {
    for (const { name, value } of field.attributes) {
      const mirrors =
        name === "value" ? value : name !== "type" && field.value.length >= 3 && value.includes(field.value);
      if (mirrors && tested.includes(name)) {
        throw new Refusal("forbidden", `tests the attribute ${name}, which holds a secret on this page; use a ref`);
      }
    }
  }
}
