// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are marks, which no page text has

// Turns what a page shows into Markdown. It hides what the snapshot's walk hides.

import { isMuted } from "./controls.js";
import { collapse, denoise, isFrame, isLeaf, someChild, tidy, UNDRAWN } from "./dom.js";
import { FULLY_VISIBLE, isInkless } from "./hidden.js";
import { suspect } from "./index.js";
import { FRAME } from "./lines.js";
import { accessibleName, givenName } from "./names.js";
import { entryFor } from "./refs.js";
import { bullet, Walk } from "./walk.js";

/** @typedef {import("./walk.js").Context} Context */

// Text comes with marks that `finish` resolves, as what they become depends on their neighbours.
const BLOCK = "\x03";
const LINE = "\x04";
const KEPT_SPACE = "\x05";
const CELL = "\x06";

const EMPHASES = new Map(Object.entries({ strong: "**", b: "**", em: "*", s: "~~", del: "~~", strike: "~~" }));

/** Resolves the marks, so that the text can be indented or quoted. @param {string} text */
const settled = (text) =>
  text
    .replace(/[ \x03\x04\x06]{2,}|[\x03\x04\x06]/g, (run) =>
      run.includes(BLOCK) ? "\n\n" : run.includes(LINE) ? "\n" : " ",
    )
    .replace(/^[ \n]+|[ \n]+$/g, "");

/** @param {string} text */
export const finish = (text) => settled(text).replaceAll(KEPT_SPACE, " ");

/** @param {string} text */
const oneLine = (text) => settled(text).replace(/[\n\x05 ]+/g, " ");

/** Puts marks around text, inside its spaces. @param {string} text @param {string} before @param {string} after */
function around(text, before, after) {
  const inner = oneLine(text);
  const gap = (/** @type {string | undefined} */ char) => (char === " " || char === BLOCK || char === LINE ? char : "");
  return inner ? gap(text[0]) + before + inner + after + gap(text.at(-1)) : text;
}

/** @param {string} code */
const ticksFor = (code, least = 1) =>
  "`".repeat(Math.max(least, ...(code.match(/`+/g) ?? []).map((run) => run.length + 1)));

export class Markdown extends Walk {
  /** How many characters have been written, and how many of those are links. */
  written = 0;
  linked = 0;
  /** Whether what the person has typed into editors is left out. */
  unedited = false;
  verbatim = false;
  inCode = false;
  inTable = false;

  /** Lets a subclass drop or note an element's text. @param {Element} _ @param {() => string} render */
  within(_, render) {
    return render();
  }

  /** @param {Element} el @param {Context} at @returns {string} */
  render(el, at) {
    const tag = el.localName;
    if (tag === "br") return this.verbatim ? "\n" : LINE;
    if (tag === "input")
      return el.matches("li [type=checkbox]") && !this.unedited ? (el.matches(":checked") ? "[x] " : "[ ] ") : "";
    if (UNDRAWN.has(tag) || tag === "select" || tag === "textarea") return "";
    const style = getComputedStyle(el);
    const display = style.display;
    if (display === "none" || isMuted(el) || (this.unedited && /** @type {HTMLElement} */ (el).isContentEditable))
      return "";
    let visible = display !== "contents" && el.checkVisibility(FULLY_VISIBLE);
    if (!visible) {
      if (display !== "contents" && (!el.checkVisibility() || style.opacity === "0")) return "";
      visible = style.visibility === "visible";
    }
    const boxed = display !== "inline" && display !== "contents";
    if (boxed) {
      const entered = this.enterBox(el, style, null, at);
      if (!entered || style.contentVisibility === "hidden") return "";
      at = entered[0];
    }
    visible &&= !at.clipper;
    if (isFrame(el) || tag === "img" || tag === "svg" || tag === "math") return visible ? this.embedded(el) : "";
    const shown = visible && (tag !== "details" || el.hasAttribute("open")) ? style : null;
    const breaks = boxed && !/^(inline|ruby)/.test(display);
    const render = () => this.content(el, tag, breaks, shown, at);
    const text = breaks || tag === "main" || tag === "nav" ? this.within(el, render) : render();
    if (this.verbatim) return breaks && text && !text.endsWith("\n") ? `${text}\n` : text;
    if (this.inTable && /^(td|th)$/.test(tag))
      return text + CELL.repeat(Math.min(/** @type {HTMLTableCellElement} */ (el).colSpan, 50));
    if (!breaks || display === "table-cell") return boxed ? ` ${text} ` : text;
    const edge =
      tag === "li" || tag === "dd" || display === "table-row" || (tag === "div" && !text.includes(BLOCK))
        ? LINE
        : BLOCK;
    return text ? edge + text + (tag === "dt" ? LINE : edge) : "";
  }

  /** @param {Element} el */
  embedded(el) {
    if (isFrame(el)) {
      if (el.clientWidth <= 1 || el.clientHeight <= 1) return "";
      this.written += (el.clientWidth * el.clientHeight) / 200; // about what it can show
      return `${BLOCK}${FRAME}${entryFor(el, "iframe", accessibleName(el, "iframe")).id}${FRAME}${BLOCK}`;
    }
    if (el.localName === "math") {
      return `$${tidy(el.querySelector("annotation")?.textContent ?? el.getAttribute("alttext") ?? el.textContent)}$`;
    }
    const name = givenName(el).replace(/[[\]]/g, "\\$&");
    return name && (el.localName === "img" || el.clientWidth > 48) ? `![${name}]` : "";
  }

  /** @param {Element} el @param {CSSStyleDeclaration | null} style null if its own text is not shown @param {Context} at */
  inside(el, style, at) {
    /** @param {string} data */
    const words = (data) => {
      if (!style || (data.trim() && isInkless(el, style))) return "";
      this.written += data.trim().length;
      if (this.verbatim) return denoise(data);
      const kept = data.includes("\n") && style.getPropertyValue("white-space-collapse") !== "collapse";
      return kept ? data.split("\n").map(collapse).join(LINE) : collapse(data);
    };
    if (isLeaf(el)) {
      if (!el.firstChild) suspect(el);
      return words(el.textContent);
    }
    let text = "";
    someChild(el, (node) => {
      if (node.nodeType === 1) text += this.render(/** @type {Element} */ (node), at);
      else if (node.nodeType === 3) text += words(/** @type {Text} */ (node).data);
    });
    return text;
  }

  /** @param {Element} el @param {string} tag @param {boolean} block @param {CSSStyleDeclaration | null} style @param {Context} at */
  content(el, tag, block, style, at) {
    if (this.verbatim) return this.inside(el, style, at);
    if (tag === "pre" || tag === "xmp" || (block && tag === "code")) return this.codeBlock(el, style, at);
    if (tag === "table") return this.table(/** @type {HTMLTableElement} */ (el), style, at);
    const code =
      !this.inCode &&
      (tag === "code" || tag === "kbd" || tag === "tt" || tag === "samp") &&
      !el.querySelector("a[href]");
    const [before, wasInCode] = [this.written, this.inCode];
    this.inCode ||= code;
    const text = this.inside(el, style, at);
    this.inCode = wasInCode;
    if (code) return around(text, ticksFor(text), ticksFor(text));
    if (this.inCode) return text;
    if (tag === "a" && el.hasAttribute("href")) {
      this.linked += this.written - before;
      return link(/** @type {HTMLAnchorElement} */ (el), text);
    }
    const emphasis = EMPHASES.get(tag);
    if (emphasis && !text.includes(BLOCK) && !text.includes(emphasis)) return around(text, emphasis, emphasis);
    if (tag === "sup") return around(text, "^", "");
    if (tag === "li") return item(el, text);
    if (!block) return text;
    const level = /^h[1-6]$/.test(tag) ? +tag[1] : el.role === "heading" ? Math.min(6, Number(el.ariaLevel) || 2) : 0;
    if (level) return oneLine(text) && `${"#".repeat(level)} ${oneLine(text)}`;
    if (tag === "hr") return "---";
    return tag === "blockquote" && settled(text) ? settled(text).replace(/^/gm, "> ") : text;
  }

  /** @param {Element} el @param {CSSStyleDeclaration | null} style @param {Context} at */
  codeBlock(el, style, at) {
    this.verbatim = true;
    const code = this.inside(el, style, at).replace(/^\s*\n|\s+$/g, "");
    this.verbatim = false;
    const classes = [el.firstElementChild, el, el.parentElement, el.parentElement?.parentElement].map((near) =>
      near?.getAttribute("class"),
    );
    const language =
      /\b(?:language|lang|highlight(?:-source)?)-(?!default|none)([\w+#]+)/.exec(classes.join(" "))?.[1] ?? "";
    const fence = ticksFor(code, 3);
    return code && `${fence}${language}\n${code.replace(/[ \u00a0]/g, KEPT_SPACE)}\n${fence}`;
  }

  /** A table that only lays a page out is written as its blocks.
   * @param {HTMLTableElement} el @param {CSSStyleDeclaration | null} style @param {Context} at */
  table(el, style, at) {
    const layout =
      /^(presentation|none)$/.test(el.role ?? "") ||
      ![...el.rows].some((row) => row.cells.length > 1) ||
      !!el.querySelector(el.querySelector(":scope > * > tr > th") ? "table" : "table,pre,h1,h2,h3,iframe");
    const outer = this.inTable;
    this.inTable = !layout;
    /** @type {{cells: string[], from: HTMLTableRowElement}[]} */
    const rows = [];
    const caption = layout ? this.inside(el, style, at) : el.caption ? this.render(el.caption, at) : "";
    /** How many more rows a cell above reaches into each column. @type {number[]} */
    const spans = [];
    for (const from of layout ? [] : el.rows) {
      /** @type {string[]} */
      const cells = [];
      if (!from.checkVisibility(FULLY_VISIBLE) || isMuted(from)) continue;
      const skipSpanned = () => {
        while (spans[cells.length] > 0) spans[cells.push("") - 1]--;
      };
      for (const cell of from.cells) {
        skipSpanned();
        for (const text of this.render(cell, at).split(CELL).slice(0, -1)) {
          spans[cells.push(settled(text).replace(/\n+/g, "<br>").replaceAll("|", "\\|")) - 1] = cell.rowSpan - 1;
        }
      }
      skipSpanned();
      if (cells.some(Boolean)) rows.push({ cells, from });
    }
    this.inTable = outer;
    if (!rows.length) return caption;
    const width = rows.reduce((most, { cells }) => Math.max(most, cells.length), 0);
    const lines = rows.map(({ cells }) => `| ${Array.from({ length: width }, (_, i) => cells[i] ?? "").join(" | ")} |`);
    const headed = !rows[0].from.querySelector("td:not(:empty)") || rows[0].from.parentElement?.localName === "thead";
    if (!headed) lines.unshift(`|${" |".repeat(width)}`);
    lines.splice(1, 0, `|${"---|".repeat(width)}`);
    return caption + BLOCK + lines.join("\n");
  }
}

/** @param {HTMLAnchorElement} el @param {string} text */
function link(el, text) {
  const label = oneLine(text);
  const here = el.hash && el.href.slice(0, -el.hash.length) === location.href.split("#")[0];
  if (here && /^[¶#§🔗]?$/u.test(label)) return ""; // a heading's link to itself
  if (!label || !/^(https?|mailto|tel|ftp|file):/.test(el.href)) return text;
  const address = (here ? el.hash : el.href).replace(/[()]/g, (char) => `%${char.charCodeAt(0).toString(16)}`);
  // A card that is one link keeps its blocks.
  if (settled(text).includes("\n")) return `${text}${LINE}<${el.href}>${BLOCK}`;
  if (label === el.href) return around(text, "<", ">");
  const balanced = label.split("[").length === label.split("]").length;
  return around(balanced ? text : text.replace(/[[\]]/g, "\\$&"), "[", `](${address})`);
}

/** @param {Element} el @param {string} text */
function item(el, text) {
  const mark = bullet(el, getComputedStyle(el));
  const body = settled(text).replace(/\n\n(?=(?:-|\d+\.) )/g, "\n");
  return body && mark + body.replace(/\n(?!\n)/g, `\n${KEPT_SPACE.repeat(mark.length)}`);
}
