// Puts text and controls together into lines.

import { CONTROL } from "./refs.js";

/** Starts the line that stands for a frame's content. */
export const FRAME = "\x02";

/** Lines are broken at about this length, so that each has a place on the page. */
export const LONG_LINE = 1000;

const LOOKALIKE = /\[(?=[\s\p{Cf}@]*[et]\d)/giu;

export class Lines {
  /** @type {string[]} */
  text = [];
  /** How many pixels each line is from the viewport; -1 for one that floats above the page. @type {number[]} */
  away = [];
  /** The text nodes of each line, if they are asked for. @type {Node[][] | null} */
  sources = null;
  size = 0;
  /** The distance of what is being written. */
  distance = 0;
  /** Goes before the next line's text. */
  prefix = "";
  /** Above 0, blocks share a line, as the cells of a row do. */
  joined = 0;

  line = "";
  lineAway = 0;
  /** @type {Node[]} */
  lineSources = [];
  gap = false;

  /** @param {string} piece has no line break @param {Node} [source] */
  write(piece, source) {
    if (this.line.length > LONG_LINE && this.gap) this.end();
    if (this.line) {
      this.line += this.gap ? ` ${piece}` : piece;
      if (this.distance < this.lineAway) this.lineAway = this.distance;
    } else {
      // A control shows well enough by itself where an item starts.
      this.line = this.prefix === "- " && piece[0] === CONTROL ? piece : this.prefix + piece;
      this.lineAway = this.distance;
      this.prefix = "";
    }
    if (source && this.sources) this.lineSources.push(source);
    this.gap = false;
    this.size += piece.length;
  }

  /** Writes text whose white space is collapsed. @param {string} text @param {Node} [source] */
  words(text, source) {
    const trimmed = text.trim();
    if (text[0] === " " || (this.afterControl && /^[\p{L}\d]/u.test(text))) this.gap = true;
    if (!trimmed) return;
    this.write(trimmed, source);
    this.gap = text[text.length - 1] === " ";
    this.afterControl = false;
  }

  afterControl = false;

  /** @param {string} control */
  control(control) {
    if (!this.gap && this.line) this.gap = this.afterControl || !this.line.endsWith("(");
    this.write(control);
    this.afterControl = true;
  }

  /** Marks the edge of a block. */
  edge() {
    if (this.joined) this.gap = true;
    else this.end();
  }

  end() {
    const line = this.line;
    if (!line) return;
    this.line = "";
    if (line[0] !== "|" || /[^| ]/.test(line)) {
      this.text.push(line.includes("[") ? line.replace(LOOKALIKE, "[\\") : line);
      this.away.push(Math.round(this.lineAway));
      this.sources?.push(this.lineSources);
    }
    if (this.sources) this.lineSources = [];
  }

  /** Writes a line of its own. @param {string} line */
  alone(line) {
    this.end();
    this.prefix = "";
    this.write(line);
    this.end();
  }
}
