// Fields whose values no agent may learn.

import { labelsOf, memo, Refusal } from "./dom.js";
import { oncePassword, queryAll } from "./index.js";

/** Each kind, with the autocomplete tokens and the words of a name, id or label that give it away.
 * @type {[string, RegExp, RegExp][]} */
const KINDS = [
  [
    "a password",
    /\b(current|new)-password\b/,
    /^ (your |new |current |confirm )?(password|passwd|passphrase) $|^ 密码 $/,
  ],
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

/** The kind of secret that a field holds, or "". @param {Element} el @returns {string} */
export function secretKind(el) {
  if (!(el instanceof HTMLInputElement) || !/^(password|text|tel|number|month)$/.test(el.type)) return "";
  if (el.type === "password" || oncePassword.has(el)) return "a password";
  const tokens = (el.getAttribute("autocomplete") ?? "").toLowerCase();
  const clues = [el.name, el.id, el.ariaLabel, el.placeholder, labelsOf(el)[0]?.textContent]
    .filter((clue) => clue && clue.length <= 40)
    .map((clue) => ` ${clue} `.replace(/(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=\D)/g, " ").toLowerCase())
    .map((clue) => clue.replace(/[^\p{L}\d]+/gu, " "));
  const kind = KINDS.find(([, token, word]) => token.test(tokens) || clues.some((clue) => word.test(clue)));
  if (kind) return kind[0];
  return /disc|circle|square/.test(getComputedStyle(el).getPropertyValue("-webkit-text-security")) ? "a password" : "";
}

export const secretFields = memo(
  () => /** @type {HTMLInputElement[]} */ (queryAll("input").filter((el) => secretKind(el))),
);

/** Masks secrets that the page has copied into its text. Shorter ones would match by chance. @param {string} text */
export function redact(text) {
  for (const { value } of secretFields(0)) {
    if (value.length >= 6) text = text.replaceAll(value, "•••").replaceAll(JSON.stringify(value).slice(1, -1), "•••");
  }
  return text;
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
