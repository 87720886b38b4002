// English meanings beside Chinese tokens. A payload's `header.glosses` holds them, and is empty when they are off.
import { html, svg } from "./shared.js";
import { ARROW, directed } from "./text.js";

/** @typedef {Record<string, string>} Glosses A token's label → its meaning. */

export const GLOSS_FONT = 13; // pixels, beside a token of `FONT`
export const GLOSS_GAP = 6; // between a token and a gloss on the same line
export const GLOSSED_LINE = 33; // the height of a token with its gloss below it

/** @param {string} text */
export const isChinese = (text) => /\p{Script=Han}/u.test(text) && !/[\u3041-\u30fa]/.test(text);

/**
 * The attribute that gives a Chinese label its voice in a screen reader, and its font.
 * @param {string} label
 * @returns {{lang?: string}}
 */
export const languageOf = (label) => (isChinese(label) ? { lang: "zh" } : {});

/**
 * The meaning of a token, or of both tokens of "read → next"; "" if there is none.
 * @param {string} label
 * @param {Glosses} glosses
 */
export function glossOf(label, glosses) {
  const sides = label.split(ARROW).map((token) => (Object.hasOwn(glosses, token) ? glosses[token] : ""));
  return sides.some(Boolean) ? sides.join(ARROW).trim() : "";
}

/**
 * For a place that takes only plain text, such as an attribute: "茶 (tea)".
 * @param {string} label
 * @param {Glosses} glosses
 */
export const withGloss = (label, glosses) =>
  label
    .split(ARROW)
    .map((token) => (glossOf(token, glosses) ? `${token} (${glossOf(token, glosses)})` : token))
    .join(ARROW);

/**
 * A token, and after it any gloss, as HTML elements.
 * @param {string} label
 * @param {Glosses} glosses
 * @param {"bdi" | "b"} name of the token's element
 */
export function glossed(label, glosses, name = "bdi") {
  const meaning = glossOf(label, glosses);
  const token = html(name, { dir: "auto", ...languageOf(label) }, directed(label));
  return meaning ? [token, html("span", { class: "lab-gloss", lang: "en" }, meaning)] : [token];
}

/**
 * A gloss for an SVG drawing. It is an element of its own, so that a label's text is only what the model saw.
 * @param {string} gloss
 * @param {import("./shared.js").Attributes} attributes
 */
export const svgGloss = (gloss, attributes) => svg("text", { class: "lab-gloss", lang: "en", ...attributes }, gloss);

/**
 * A token's name for a sentence, as in “茶” (tea).
 * @param {string} label
 * @param {Glosses} glosses
 */
export const quoted = (label, glosses) =>
  glossOf(label, glosses) ? `“${label}” (${glossOf(label, glosses)})` : `“${label}”`;
