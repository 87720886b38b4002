// Labels and numbers as they are written in a figure.
import { textWidth } from "./shared.js";

/** @typedef {Record<string, string>} Wording The figures' own words, from explorer.toml and player.toml. */
/** @typedef {{kind: string, layer: number, head: number}} Head */

export const FONT = 15; // pixels; only a gloss is smaller
export const LINE = 17; // the pixels that a line of it needs

export const ARROW = " → ";
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/**
 * Gives each token of "fed → next" its own direction, so that Hebrew or Arabic cannot swap the two.
 * @param {string} label
 */
export function directed(label) {
  if (!RIGHT_TO_LEFT.test(label)) return label;
  return label
    .split(ARROW)
    .map((token) => `\u2068${token}\u2069`)
    .join(ARROW);
}

/**
 * Cuts a label to `width` pixels. Of "fed → next", the longer token loses its end first.
 * @param {string} label
 * @param {number} width
 * @param {string} family
 */
export function shortened(label, width, family, size = FONT) {
  if (textWidth([label], size, family) <= width) return label;
  const tokens = label.split(ARROW).map((token) => [...token]);
  let cut = label;
  for (let keep = Math.min(80, Math.max(...tokens.map((token) => token.length))); keep > 0; keep--) {
    cut = tokens
      .map((token) => (token.length > keep + 1 ? `${token.slice(0, keep).join("")}…` : token.join("")))
      .join(ARROW);
    if (textWidth([cut], size, family) <= width) break;
  }
  return cut;
}

/**
 * Breaks a title into lines of at most `width` pixels: at spaces, or before a Chinese character.
 * @param {string} text
 * @param {number} width
 * @param {number | string} size
 * @param {string} family
 */
export function wrapped(text, width, size, family) {
  /** @type {string[]} */
  const lines = [];
  for (const word of text.split(/(?<= )|(?=\p{Script=Han})/u)) {
    if (lines.length && textWidth([(lines.at(-1) + word).trimEnd()], size, family) <= width)
      lines.push(lines.pop() + word);
    else if (word) lines.push(word);
  }
  return lines;
}

/**
 * With a true minus sign, and none before zero.
 * @param {number} value
 * @param {number} digits
 */
export function fixed(value, digits) {
  if (Math.abs(value) === Infinity) return value < 0 ? "−∞" : "∞";
  return value
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
}

/**
 * Fills the {blanks} of a text from assets/text.
 * @param {string} text
 * @param {Record<string, string | number>} values
 */
export const filled = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => `${values[name]}`);

/** @param {(string | false | undefined)[]} parts */
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * @param {string} kind
 * @param {Wording} wording
 */
export const kindName = (kind, wording) => (["encoder", "decoder", "cross"].includes(kind) ? wording[kind] : kind);

/**
 * "Cross · Layer 2 · Head 3"
 * @param {Head} head
 * @param {Wording} wording
 */
export const headName = ({ kind, layer, head }, wording) =>
  joined(kindName(kind, wording), filled(wording.layer_number, { layer }), filled(wording.head_number, { head }));
