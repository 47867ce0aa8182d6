// The ways of looking at a document: the view, the whole page, one element, a search.

import { missedAlerts } from "./alerts.js";
import { clip, fold, holds, parentOf } from "./dom.js";
import { isShown } from "./hidden.js";
import { allRoots, changes, suspects } from "./index.js";
import { FRAME } from "./lines.js";
import { bindRows, CONTROL, currentEntry, quote } from "./refs.js";
import { redact } from "./secrets.js";
import { touchedElements } from "./settle.js";
import { withRarities } from "./sheets.js";
import { resolve } from "./targets.js";
import { Walk } from "./walk.js";

/** @typedef {object} LookOptions
 * @property {number} budget in characters
 * @property {boolean} [view] past the budget, look around the viewport instead of stopping
 * @property {boolean} [changes] also look at what the last action changed far from the viewport
 * @property {boolean} [boxes] say where each control is
 * @property {import("./targets.js").Target} [target]
 * @property {{text?: string, role?: string}} [find]
 * @property {boolean} [once] one match is enough */

/** @param {LookOptions} options */
export function look(options) {
  const walk = options.view ? view(options.budget) : nearMatch(options) || whole(options);
  bindRows(walk.shown);
  const lines = options.find ? search(walk, options.find) : walk.out.text;
  const scroller = document.scrollingElement ?? document.documentElement;
  const text = lines.join("\n");
  return {
    text: redact(text),
    alerts: options.view ? missedAlerts(text).map(redact) : [],
    away: walk.measured ? walk.out.away : [],
    partial: walk.partial,
    margin: Number.isFinite(walk.margin) ? walk.margin : 0,
    elsewhere: options.changes && walk.partial ? redact(elsewhere(walk.margin / 2)) : "",
    scrollY: Math.round(scrollY),
    screens: scroller ? scroller.scrollHeight / innerHeight : 1,
    suspects: suspects.length,
    version: changes.version,
    boxes: options.boxes ? boxes(walk) : [],
  };
}

/** @param {LookOptions} options */
function whole({ budget, target, find }) {
  const walk = Object.assign(new Walk(), { budget, options: target || find ? Infinity : 300 });
  if (find) walk.out.sources = [];
  if (!target) return withRarities(() => walk.run(document.documentElement));
  const { el } = resolve(target);
  const parent = parentOf(el);
  return parent && getComputedStyle(parent).display !== "contents" && !isShown(parent) ? walk : walk.run(el);
}

const isSmall = () => allRoots().length === 1 && document.getElementsByTagName("*").length < 1000;

/** A walk of the viewport alone, if that has a match. What is waited for mostly comes there.
 * @param {LookOptions} options */
function nearMatch({ find, once }) {
  if (!find || !once || isSmall()) return null;
  const walk = Object.assign(new Walk(), { measured: true, margin: 0 }).run(document.documentElement);
  return search(walk, find).some((line) => line[0] !== FRAME) ? walk : null;
}

/** @param {number} budget */
function view(budget) {
  const root = document.documentElement;
  const upTo = (/** @type {number} */ limit) => Object.assign(new Walk(), { measured: true, budget: limit }).run(root);
  // For a small page one walk is cheaper than working out what to skip, and it finds changes everywhere.
  const small = isSmall() ? upTo(4 * budget) : null;
  if (small && !small.partial) return small;
  const margin = innerHeight * Math.max(1.5, budget / 4000);
  const near = Object.assign(new Walk(), { measured: true, margin }).run(root);
  if (small || !near.partial || near.out.size > budget) return near;
  // A tall page may still have little enough text to be shown whole.
  const all = upTo(budget);
  return all.partial ? near : all;
}

/** What the last action changed further than `beyond` pixels from the viewport. @param {number} beyond */
function elsewhere(beyond) {
  const far = touchedElements().filter((el) => {
    const box = el.getBoundingClientRect();
    return (box.bottom < -beyond || box.top > innerHeight + beyond) && box.height < innerHeight && isShown(el);
  });
  const some = far.slice(0, 20);
  const outermost = some.filter((el) => !some.some((other) => other !== el && holds(other, el))).slice(0, 5);
  const walk = Object.assign(new Walk(), { budget: 600 });
  for (const el of outermost) walk.run(el);
  bindRows(walk.shown);
  return walk.out.text.filter((line) => line[0] !== FRAME).join("\n");
}

/** @param {Walk} walk */
function boxes(walk) {
  return walk.shown.flatMap(({ id, el }) => {
    const { x, y, width, height } = el.getClientRects()[0] ?? new DOMRect();
    const seen = !walk.measured && window === parent ? true : y + height > 0 && y < innerHeight;
    return width && seen ? [{ id, x, y, width, height }] : [];
  });
}

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const CONTROLS = new RegExp(String.raw`${CONTROL}\d+ (\S+) (${STRING})((?:${STRING}|[^"\]])*)\]`, "g");

/** The lines that hold `text` and a control of `role`. Plain text gets a ref, so that it can be reached.
 * @param {Walk} walk @param {{text?: string, role?: string}} query */
function search(walk, { text = "", role = "" }) {
  const needle = fold(text);
  const has = (/** @type {string} */ hay) => fold(hay).includes(needle);
  const unquote = (/** @type {string} */ states) =>
    states.match(new RegExp(STRING, "g"))?.map((s) => JSON.parse(s)) ?? [];
  return walk.out.text.flatMap((unmasked, i) => {
    if (unmasked[0] === FRAME) return [unmasked];
    const line = redact(unmasked);
    const controls = line.includes(CONTROL) ? [...line.matchAll(CONTROLS)] : [];
    const ofRole = controls.filter((m) => !role || m[1] === role);
    if (role === "heading" ? !/^#+ /.test(line) : role && role !== "text" && !ofRole.length) return [];
    const plain = controls.length ? line.replace(CONTROLS, (_, _role, name) => JSON.parse(name)) : line;
    const hits = ofRole.filter((m) => unquote(m[2] + m[3]).some(has));
    if (!hits.length && !has(plain) && !has(plain.replace(/ (?=\p{P})/gu, ""))) return [];
    if (controls.length && line.length <= 300) return [line];
    if (hits.length) return [hits.map((m) => clipOptions(m[0], has)).join(" ")];
    const sources = walk.out.sources?.[i] ?? [];
    const source = sources.find((node) => has(node.textContent ?? "")) ?? sources[0];
    const el = source instanceof Element ? source : source && parentOf(source);
    if (!el || (role && ofRole.length)) return [line];
    const start = Math.max(0, plain.toLowerCase().indexOf(needle) - 80);
    const snippet = (start ? "…" : "") + clip(plain.slice(start).replace(/^[\udc00-\udfff]/, ""), needle.length + 200);
    const heading = /^#+ /.exec(snippet)?.[0] ?? "";
    const entry = currentEntry(el);
    return [`${heading}${CONTROL}${entry.id} ${heading ? "heading" : "text"} ${quote(snippet.slice(heading.length))}]`];
  });
}

/** Keeps, of a long list of options, those that match. @param {string} control @param {(text: string) => boolean} has */
function clipOptions(control, has) {
  if (control.length <= 300) return control;
  return control.replace(new RegExp(String.raw` options=\((?:${STRING}|[^")])*\)`), (list) => {
    const kept = list.match(new RegExp(STRING, "g"))?.filter((s) => has(JSON.parse(s))) ?? [];
    return ` options=(${[...kept.slice(0, 10), "…"].join(", ")})`;
  });
}
