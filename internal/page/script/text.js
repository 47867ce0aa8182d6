// Writes a piece of text in a walk.

import { collapse, denoise } from "./dom.js";
import { LONG_LINE } from "./lines.js";

/** @param {import("./walk.js").Walk} walk @param {string} text @param {Node} source
 * @param {CSSStyleDeclaration} style @param {import("./walk.js").Context} at */
export function writeText(walk, text, source, style, at) {
  const out = walk.out;
  if (!out.line && /^\n+$/.test(text)) return;
  const spacing = !out.joined && (/\n| {2}|\t/.test(text) || (!out.line && text[0] === " "));
  const kept = spacing && style.getPropertyValue("white-space-collapse") !== "collapse";
  const placed = walk.measured && at.tall && /\S/.test(text);
  if (!kept && !placed && text.length <= LONG_LINE) return out.words(collapse(text), source);

  // Long text goes in pieces, each with its share of the text's height.
  const rows = kept
    ? denoise(text)
        .replace(/[^\S\n\t]/g, " ")
        .split("\n")
    : [collapse(text)];
  const box = placed ? boxOf(source) : null;
  rows.forEach((row, i) => {
    if (i) out.end();
    const pieces = row.length > LONG_LINE ? (row.match(/.{1,800}(?: |$)|.{1,800}/gu) ?? []) : [row];
    pieces.forEach((piece, j) => {
      if (box) {
        const y = (/** @type {number} */ n) => box.top + (box.height * (i + n / pieces.length)) / rows.length;
        out.distance = walk.distance(y(j), y(j + 1), at);
      }
      if ((box && out.distance > walk.margin) || out.size > walk.budget) walk.partial = true;
      else if (!kept) out.words(piece, source);
      else if (piece) out.write(piece, source);
      if (j + 1 < pieces.length) out.end();
    });
  });
}

/** @param {Node} node */
function boxOf(node) {
  const range = new Range();
  range.selectNodeContents(node);
  return range.getBoundingClientRect();
}
