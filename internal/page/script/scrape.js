// Gives the site readers what their selectors match, of what is shown.

import { isShown } from "./hidden.js";
import { finish, Markdown } from "./markdown.js";
import { accessibleName } from "./names.js";
import { entryFor } from "./refs.js";
import { redact } from "./secrets.js";
import { withRarities } from "./sheets.js";

/** These are `field` and `shape` of internal/social.
 * @typedef {{from: string[], attribute?: string, foreign?: boolean, as?: string}} Field
 * @typedef {{selector: string, foreign?: string, nests?: boolean, links?: string[], fields: Record<string, Field>}} Shape */

/** Text without marks. A picture in it is an emoji. */
class Wording extends Markdown {
  /** @type {Markdown["content"]} */
  content(el, _tag, _block, style, at) {
    return this.inside(el, style, at);
  }

  /** @param {Element} el */
  embedded(el) {
    return el.getAttribute("alt") ?? "";
  }
}

/** @param {Element} el @param {Field} field */
function fieldText(el, { attribute, as }) {
  if (attribute === "src" && el instanceof HTMLImageElement) return el.src.startsWith("http") ? el.src : "";
  if (attribute || as === "flag") return el.getAttribute(attribute || "id") ?? "";
  const walk = new Wording();
  return finish(walk.render(el, walk.start));
}

/** @param {Element} item @param {Shape} shape */
function scrapeItem(item, { selector, foreign, nests, links, fields }) {
  const isForeign = (/** @type {Element} */ el) => {
    const part = foreign && el.closest(foreign);
    return (!!part && part !== item && item.contains(part)) || (!!nests && el.closest(selector) !== item);
  };
  /** @param {string} from */
  const all = (from, ofForeign = false) =>
    [...(from.startsWith(":scope") && item.matches(from) ? [item] : []), ...item.querySelectorAll(from)].filter(
      (el) => isForeign(el) === ofForeign,
    );
  /** A gallery's other slides count, though they are out of sight. @param {Field} field */
  const texts = (field) =>
    field.from
      .map((from) => all(from, !!field.foreign).filter((el) => (field.attribute ? el.checkVisibility() : isShown(el))))
      .find((found) => found.length)
      ?.map((el) => redact(fieldText(el, field)).toWellFormed());
  return {
    links: (links ?? [])
      .flatMap((from) => all(from).filter(isShown))
      .map((a) => ({
        href: a instanceof HTMLAnchorElement ? a.href : "",
        id: entryFor(a, "link", accessibleName(a, "link")).id,
      })),
    fields: Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, texts(field)])),
  };
}

/** @param {{shapes: Record<string, Shape>, signs: Record<string, string>}} options */
export function scrape({ shapes, signs }) {
  const shown = (/** @type {string} */ selector) =>
    selector ? [...document.querySelectorAll(selector)].filter(isShown) : [];
  /** @param {Shape} shape */
  const items = (shape) =>
    shown(shape.selector)
      .filter((el) => shape.nests || !el.parentElement?.closest(shape.selector))
      .slice(0, 500)
      .map((el) => scrapeItem(el, shape));
  const filled = (/** @type {Element} */ el) => el.getBoundingClientRect().height > 1;
  return withRarities(() => ({
    url: location.href,
    signs: Object.fromEntries(Object.entries(signs).map(([name, selector]) => [name, shown(selector).some(filled)])),
    found: Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, items(shape)])),
  }));
}
