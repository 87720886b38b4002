// Byte-pair encoding, played: over each word's smallest pieces, a box rises for each merge.
import { description } from "../common/description.js";
import { glossed } from "../common/gloss.js";
import { player } from "../common/player.js";
import { html } from "../common/shared.js";

/** @typedef {{label: string, start: number, end: number, level: number, step: number}} Box */
/**
 * @typedef {import("../common/main.js").Header & {
 *   trees: Box[][], notes: string[], captions: string[], headings: string[], step: number }} MergeTree
 */

/** @param {HTMLElement} root */
export default function merges(root) {
  const [controls, caption, forest] = [html("div"), html("p"), html("div", { class: "lab-forest" })];
  const { element, describe } = description();
  root.classList.add("lab-merges");
  root.replaceChildren(controls, caption, forest, element);
  const load = player(controls, "step");

  return (/** @type {MergeTree} */ header) => {
    const { trees, notes, captions, headings, glosses } = header;
    /** @type {Map<Box, HTMLElement>} */
    const nodes = new Map();
    const drawn = trees.map((boxes, word) => {
      const top = Math.max(...boxes.map(({ level }) => level));
      for (const box of boxes) {
        const style = `grid-column: ${box.start + 1} / ${box.end + 1}; grid-row: ${top - box.level + 1}`;
        nodes.set(box, html("span", { style }, ...glossed(box.label, glosses)));
      }
      const note = notes[word] ? [html("small", { style: `grid-row: ${top + 2}` }, notes[word])] : [];
      return html("div", {}, ...boxes.flatMap((box) => nodes.get(box) ?? []), ...note);
    });
    forest.replaceChildren(...drawn);

    load(captions.length, header.step, header.wording, (step) => {
      for (const boxes of trees) {
        const made = boxes.filter((box) => box.step <= step);
        for (const box of boxes) {
          const used = made.some(
            (other) => other.level > box.level && other.start <= box.start && box.end <= other.end,
          );
          const state = box.step > step ? "later" : used ? "used" : box.step === step && step ? "newest" : "piece";
          nodes.get(box)?.setAttribute("class", state);
        }
      }
      caption.textContent = captions[step];
      describe(header, () => ({
        summary: captions[step],
        caption: headings[0],
        corner: headings[1],
        rows: captions.map((_, number) => `${number}`),
        columns: [headings[2]],
        cell: (row) => captions[row],
      }));
      return `${step} / ${captions.length - 1}`;
    });
  };
}
