// The part of the page script that finds a page's main content. In doubt it keeps what it finds.

import { nearest, parentOf } from "./dom.js";
import { isShown } from "./hidden.js";
import { suspects } from "./index.js";
import { finish, Markdown } from "./markdown.js";
import { added } from "./parts.js";
import { scrape } from "./scrape.js";
import { redact } from "./secrets.js";
import { withRarities } from "./sheets.js";
import { resolve } from "./targets.js";

const AROUND =
  "nav,search,[role=navigation],[role=banner],[role=contentinfo],[role=search],[role=menubar],[role=toolbar]";
const CONTENT = "main,article,[role=main],[role=article]";
const LINKS = /(^|[\s_-])(nav|navbar|navigation|menu|sidebar|breadcrumbs?|share|social|skip)($|[\s_-])/i;
const CONSENT = /cookie|consent|gdpr/i;
const FOOTER = /^(page|site)?[_-]?footer$/i;
const BODY = /^(main|content|main[_-]?content|content[_-]?main|doc[_-]?content|article|post)$/i;

/** @typedef {{el: Element, text: string, prose: number}} Candidate */

class MainContent extends Markdown {
  /** @type {Candidate[]} */
  candidates = [];
  /** The characters outside links that have been dropped. */
  dropped = 0;
  cut = false;

  /** @param {Element} el @param {() => string} render */
  within(el, render) {
    const { written, linked } = this;
    const known = this.candidates.length;
    const text = render();
    const [all, links] = [this.written - written, this.linked - linked];
    const id = el.getAttribute("id") ?? "";
    if (this.candidates.length === known && this.surrounds(el, id, all, links)) {
      this.dropped += all - links;
      this.cut ||= all > 0;
      Object.assign(this, { written, linked });
      return "";
    }
    if (el.matches(CONTENT) || BODY.test(id)) this.candidates.push({ el, text, prose: all - links });
    return text;
  }

  /** Whether an element is there for getting about, and not for reading.
   * @param {Element} el @param {string} id @param {number} all @param {number} links */
  surrounds(el, id, all, links) {
    const [tag, names] = [el.localName, `${id} ${el.getAttribute("class") ?? ""}`];
    if (el.matches(AROUND)) return !el.querySelector("h1") || links > all / 2 || all < 200;
    if (tag === "header" || tag === "footer" || tag === "aside" || el.role === "complementary") {
      if (nearest(parentOf(el), (up) => up.matches(`${CONTENT},section`))) return tag === "aside" && links > 0.8 * all;
      return tag === "footer"
        ? all - links < 1000
        : links > all / 2 || (tag === "header" && !el.querySelector("h1,h2,p"));
    }
    if (names === " " || el === document.body) return false;
    if (CONSENT.test(names))
      return /fixed|sticky/.test(getComputedStyle(el).position) || el.matches("dialog,[role$=dialog]");
    if (names.split(" ").some((name) => FOOTER.test(name))) return all - links < 500 && !el.closest(CONTENT);
    if (/\bnav(header|footer)\b/.test(names)) return all < 400; // DocBook's also name the pages around
    return LINKS.test(names) && links > all / 2;
  }

  /** The smallest part that the page marks as its content, and that has nearly all of its prose. @param {string} whole */
  choose(whole) {
    const prose = this.written - this.linked;
    const mains = this.candidates.filter(({ el }) => el.matches("main,[role=main]"));
    const only = mains.filter(({ el }) => !mains.some((other) => other.el !== el && el.contains(other.el)));
    if (only.length === 1 && only[0].prose >= 0.4 * prose) return only[0];
    const title = [...document.querySelectorAll("h1")].find((h1) => isShown(h1) && !h1.closest(AROUND));
    const holders = this.candidates.filter((c) => c.prose >= 0.85 * prose && (!title || c.el.contains(title)));
    return holders[0] ?? { text: whole, prose };
  }
}

/** @param {{target?: import("./targets.js").Target, all?: boolean, unedited?: boolean}} options
 * `all` and a target leave nothing out that is shown. */
function read({ target, all, unedited }) {
  const root = target ? resolve(target).el : document.documentElement;
  if (root !== document.documentElement && !isShown(root) && getComputedStyle(root).display !== "contents") {
    return { text: "", suspects: 0 };
  }
  return withRarities(() => {
    const everything = () => {
      const walk = Object.assign(new Markdown(), { unedited });
      return { text: redact(finish(walk.render(root, walk.start))), suspects: suspects.length };
    };
    if (target || all) return everything();
    const walk = Object.assign(new MainContent(), { unedited });
    const whole = walk.render(root, walk.start);
    const { text, prose } = walk.choose(whole);
    // A page of nothing but navigation, or one that marks its content as that.
    const markdown = finish(text);
    if (!markdown || prose < walk.dropped / 2) return everything();
    return { text: redact(markdown), suspects: suspects.length, main: walk.cut || whole.length > text.length + 20 };
  });
}

Object.assign(added, { read, scrape });
