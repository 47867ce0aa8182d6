// Rare styles are costly to ask every element for. Where all style sheets can be read, they tell which
// elements could have them at all.

import { allRoots } from "./index.js";

/** @typedef {object} Rarities
 * @property {Set<Element> | null} generated the elements that may have ::before or ::after text; null for any
 * @property {boolean} inkless whether any text may be drawn as nothing
 * @property {boolean} cased whether any text may have a text-transform
 * @property {boolean} shrunk whether any box may be scaled, faded, cut or pushed out of sight */

/** @type {Rarities} */
const UNKNOWN = { generated: null, inkless: true, cased: true, shrunk: true };

export let rarities = UNKNOWN;

/** @type {Record<keyof Rarities, (style: CSSStyleDeclaration) => boolean>} */
const SETS = {
  generated: (style) => !/^(""|none|normal|)$/.test(style.content),
  inkless: (style) =>
    /^0(?![.\d])|^0?\.\d+px|^0?\.0|\(/.test(style.fontSize || style.font) ||
    /^-|\(/.test(style.textIndent) ||
    !!(style.webkitTextFillColor || style.getPropertyValue("-webkit-text-security")) ||
    !/^((?!transparent)[a-z]*|rgb\([\d, ]+\))$/.test(style.color),
  cased: (style) => !/^(none|inherit|)$/.test(style.textTransform),
  shrunk: (style) =>
    !!(style.transform || style.scale || style.clipPath || style.filter) ||
    /^0(\.0|$)|\(/.test(style.opacity) ||
    /^-\d{4}|^-\d+[^\d.p%]|\(/.test(style.marginLeft || style.margin),
};

/** Adds the rules' selectors to `found`. Throws at what it cannot see through.
 * @param {CSSRuleList} rules @param {Record<string, string[]>} found */
function collect(rules, found) {
  for (const rule of rules) {
    if (rule instanceof CSSImportRule) {
      collect(rule.styleSheet?.cssRules ?? /** @type {any} */ ([]), found);
    } else if (rule instanceof CSSStyleRule) {
      if (rule.cssRules.length) throw new Error("nested rules");
      for (const [kind, sets] of Object.entries(SETS)) if (sets(rule.style)) found[kind].push(rule.selectorText);
    } else if (rule instanceof CSSGroupingRule) {
      if (rule.constructor.name === "CSSScopeRule") throw new Error("scoped rules");
      collect(rule.cssRules, found);
    }
  }
}

/** @returns {Rarities} */
function readSheets() {
  /** @type {Record<string, string[]>} */
  const found = { generated: ["q"], inkless: ['[font-size="0"]'], cased: ["mi"], shrunk: ["html:not(html)"] };
  for (const sheet of [...document.styleSheets, ...document.adoptedStyleSheets]) collect(sheet.cssRules, found);
  const inline = [...document.querySelectorAll("[style]")].map((el) => /** @type {HTMLElement} */ (el).style);
  const anywhere = (/** @type {"inkless" | "cased" | "shrunk"} */ kind) =>
    inline.some(SETS[kind]) || !!document.querySelector(found[kind].join());
  const hosts = found.generated
    .join()
    .replace(/(^|[\s,>+~])?::(before|after)/g, (_, start) => (start === undefined ? "" : `${start}*`));
  return {
    generated: new Set(document.querySelectorAll(hosts)),
    inkless: anywhere("inkless"),
    cased: anywhere("cased"),
    shrunk: anywhere("shrunk"),
  };
}

/** Runs a walk of the whole page, with the sheets' knowledge if the page is large enough to pay for reading them.
 * @template T @param {() => T} walk */
export function withRarities(walk) {
  const plain = allRoots().length === 1 && !document.getAnimations().length;
  try {
    if (plain && document.getElementsByTagName("*").length > 3000) rarities = readSheets();
  } catch {
    // A sheet of another origin, most often: every element is asked.
  }
  try {
    return walk();
  } finally {
    rarities = UNKNOWN;
  }
}
