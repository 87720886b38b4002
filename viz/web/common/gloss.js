// English meanings beside Chinese tokens. A payload's `header.glosses` holds them, and is empty when they are off.
import { html, svg, textWidth } from "./shared.js";
import { ARROW, directed, FONT, shortened } from "./text.js";

/** @typedef {Record<string, string>} Glosses A token's label → its meaning. */

export const GLOSS_FONT = 13; // pixels, beside a token of `FONT`
const GAP = 4; // pixels between a token and its gloss
const LEAST_GLOSS = 28; // pixels; a gloss is not cut shorter than this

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

/** @typedef {{parts: {token: string, gloss: string}[], width: number}} FittedLabel One part for each of its tokens. */

/**
 * A label with its glosses on one line of at most `room` pixels. The glosses are cut before the tokens are.
 * @param {string} label
 * @param {Glosses} glosses
 * @param {number} room
 * @param {string} family
 * @returns {FittedLabel}
 */
export function fitLabel(label, glosses, room, family) {
  const meanings = label.split(ARROW).map((token) => glossOf(token, glosses));
  const count = meanings.filter(Boolean).length;
  const text = shortened(label, room - count * (LEAST_GLOSS + GAP), family);
  const tokensWidth = textWidth([text], FONT, family);
  const widthOf = (/** @type {string} */ gloss) => (gloss ? GAP + textWidth([gloss], GLOSS_FONT, family) : 0);
  const free = room - tokensWidth;
  const parts = text.split(ARROW).map((token, i) => {
    const forOther = count > 1 ? Math.min(widthOf(meanings[1 - i] ?? ""), free / 2) : 0;
    const gloss = meanings[i] && shortened(meanings[i], free - forOther - GAP, family, GLOSS_FONT);
    return { token, gloss: gloss ?? "" };
  });
  return { parts, width: parts.reduce((sum, { gloss }) => sum + widthOf(gloss), tokensWidth) };
}

/**
 * The content of an SVG text element, as in "喜欢 like → 茶 tea".
 * @param {FittedLabel} label
 * @returns {(string | SVGElement)[]}
 */
export function svgLabel({ parts }) {
  const whole = parts.map(({ token }) => token).join(ARROW);
  if (!isChinese(whole)) return [directed(whole)];
  return parts.flatMap(({ token, gloss }, i) => [
    i ? ARROW : "",
    svg("tspan", languageOf(token), token),
    gloss ? svg("tspan", { class: "lab-gloss", lang: "en", dx: GAP }, gloss) : "",
  ]);
}
