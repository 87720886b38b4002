// Beam search as a tree: a column for each step, best branch on top.
import { svg } from "../common/shared.js";
import { directed, fixed, shortened } from "../common/text.js";

const [COLUMN, BOX, ROW] = [152, 128, 27];
const LABEL = 76; // the pixels of a box that its score leaves free

/** `branches` hold step, rank, parent's rank, label, log-probability, fate and `won`. Columns after `step` are fainter. */
export function tree(branches, lastColumn, step) {
  const y = (rank) => rank * ROW + ROW / 2;
  const { fontFamily } = getComputedStyle(document.querySelector(".lab-decoding"));
  const parts = branches.filter((branch) => branch.step <= lastColumn).map((branch) => {
    const [x, here] = [branch.step * COLUMN + COLUMN - BOX, y(branch.rank)];
    const [start, from] = [x - COLUMN + BOX, y(branch.parent)];
    return svg("g", { class: `${branch.fate} ${branch.won ? "won" : ""} ${branch.step > step ? "afterwards" : ""}` },
      svg("title", {}, branch.label),
      svg("path", { d: `M${start} ${from} C${x} ${from} ${start} ${here} ${x} ${here}` }),
      svg("rect", { x, y: here - 11, width: BOX, height: 22, rx: 5 }),
      svg("text", { x: x + 6, y: here }, directed(shortened(branch.label, LABEL, fontFamily))),
      svg("text", { x: x + BOX - 4, y: here, class: "score" }, fixed(branch.score, 1)));
  });
  const rows = Math.max(...branches.map(({ rank }) => rank)) + 1;
  return svg("svg", { width: (lastColumn + 1) * COLUMN + 2, height: rows * ROW }, ...parts);
}
