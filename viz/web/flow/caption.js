// The caption above the picture. In its text, [key:words] takes that colour, and [bold:words] none.
import { glossed } from "../common/gloss.js";
import { html } from "../common/shared.js";
import { filled } from "../common/text.js";

/** @import { Blanks, Pass } from "./pass.js" */

/**
 * The blanks are filled last, so a token stays text. A part that is one blank alone is a token.
 * @type {(pass: Pass, key: string, blanks: Blanks) => {text: string, colour: string, isToken: boolean}[]}
 */
export function captionParts(pass, key, blanks) {
  return pass.words[key].split(/(\[\w+:.*?\])/).map((part) => {
    const [, colour = "", words = part] = part.match(/^\[(\w+):(.*)\]$/) ?? [];
    return { text: filled(words, blanks), colour, isToken: Boolean(colour) && /^\{\w+\}$/.test(words) };
  });
}

/** @type {(pass: Pass, key: string, blanks: Blanks) => (string | HTMLElement)[]} */
export function captionNodes(pass, key, blanks) {
  return captionParts(pass, key, blanks).flatMap(({ text, colour, isToken }) => {
    if (!colour) return /** @type {(string | HTMLElement)[]} */ ([text]);
    const [words, ...gloss] = isToken ? glossed(text, pass.glosses) : [html("b", {}, text)];
    words.className = colour;
    return [words, ...gloss];
  });
}
