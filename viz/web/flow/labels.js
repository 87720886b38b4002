// A token's label with its gloss, the English meaning of a Chinese token: their sizes, and the ways to write them.

/** @import { Point } from "./motion.js" */
/** @import { Pass } from "./pass.js" */
/** @import { Pen, TextStyle } from "./shapes.js" */

/** @typedef {{pen: Pen, pass: Pass}} Writer */

export const LABEL = 15; // the size of a token's label
export const GLOSS = 13; // the size of a gloss, and the height of a line of it
const GAP = 4; // between a token and a gloss on the same line
const LONGEST_LINE = 7; // letters; a longer gloss under a token takes two lines if it can
const SQUARE = /^[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\u3000-\u303f\uff00-\uffef]{1,4}$/u;

/** @param {string} label Chinese and Japanese can be written downwards with their letters upright. */
export const isSquare = (label) => SQUARE.test(label);

/**
 * No line, one, or two that part at the space or the slash nearest the middle.
 * @param {string} gloss
 */
export function glossLines(gloss) {
  const breaks = [...gloss.matchAll(/[ /]/g)].map(({ index }) => index + 1);
  if (gloss.length <= LONGEST_LINE || !breaks.length) return gloss ? [gloss] : [];
  const [at] = breaks.sort((a, b) => Math.abs(a - gloss.length / 2) - Math.abs(b - gloss.length / 2));
  return [gloss.slice(0, at).trim(), gloss.slice(at)];
}

/** @type {(writer: Writer, label: string) => number} */
export const widthOfGlossUnder = ({ pen, pass }, label) =>
  Math.max(0, ...glossLines(pass.gloss(label)).map((line) => pen.measure(line, GLOSS)));

/** @type {(writer: Writer, label: string, size: number) => number} */
export function widthOnOneLine({ pen, pass }, label, size) {
  const gloss = pass.gloss(label);
  return pen.measure(label, size) + (gloss ? GAP + pen.measure(gloss, GLOSS) : 0);
}

/** @type {(writer: Writer, text: string, at: Point, style: TextStyle) => void} */
export function writeToken({ pen }, text, at, style) {
  pen.text(text, at, { ...style, role: "token" });
}

/**
 * It is never as large or as dark as its token, so that nobody takes it for something that the model saw.
 * @type {(writer: Writer, text: string, at: Point, style: TextStyle) => void}
 */
export function writeGloss({ pen }, text, at, style) {
  pen.text(text, at, { ...style, size: GLOSS, colour: "quiet", bold: false, role: "gloss" });
}

/**
 * `top` is the middle of the gloss's upper edge.
 * @type {(writer: Writer, label: string, top: Point, style: TextStyle) => void}
 */
export function writeGlossUnder(writer, label, [x, y], style) {
  for (const [i, line] of glossLines(writer.pass.gloss(label)).entries()) {
    writeGloss(writer, line, [x, y + (i + 0.6) * GLOSS], style);
  }
}

/**
 * The token and then its gloss, at any angle. Where `room` is short, the gloss is cut first.
 * @type {(writer: Writer, label: string, at: Point, style: TextStyle) => void}
 */
export function writeOnOneLine(writer, label, [x, y], style) {
  const gloss = writer.pass.gloss(label);
  if (!gloss) return writeToken(writer, label, [x, y], style);
  const { size = LABEL, room = Infinity, angle = 0, align = "center" } = style;
  const width = Math.min(widthOnOneLine(writer, label, size), room);
  const token = Math.min(writer.pen.measure(label, size), room - 2 * GLOSS);
  const start = -width * { left: 0, center: 0.5, right: 1 }[align];
  /** @type {(distance: number) => Point} */
  const onLine = (distance) => [x + distance * Math.cos(angle), y + distance * Math.sin(angle)];
  writeToken(writer, label, onLine(start), { ...style, align: "left", room: token });
  writeGloss(writer, gloss, onLine(start + token + GAP), { ...style, align: "left", room: width - token - GAP });
}

/**
 * From `top` down, for a narrow lane: Chinese letters upright, and all else turned to follow them.
 * @type {(writer: Writer, label: string, top: Point, style: TextStyle & {size: number, room: number}) => void}
 */
export function writeDownwards(writer, label, [x, y], style) {
  /** @type {TextStyle} */
  const turned = { ...style, angle: Math.PI / 2, align: "left" };
  if (!isSquare(label)) return writeOnOneLine(writer, label, [x, y], turned);
  const letters = [...label];
  for (const [i, letter] of letters.entries()) writeToken(writer, letter, [x, y + (i + 0.5) * style.size], style);
  const used = letters.length * style.size + GAP;
  writeGloss(writer, writer.pass.gloss(label), [x, y + used], { ...turned, room: style.room - used });
}
