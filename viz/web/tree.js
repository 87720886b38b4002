// Beam search as a tree: a column for each step, best branch on top.
import { svg } from "./shared.js";

const [COLUMN, BOX, ROW] = [142, 116, 27];

/** `branches` hold step, rank, parent's rank, label, log-probability, fate and `won`. */
export function tree(branches, lastStep) {
  const y = (rank) => rank * ROW + ROW / 2;
  const parts = branches.filter(({ step }) => step <= lastStep).map((branch) => {
    const [x, here] = [branch.step * COLUMN + COLUMN - BOX, y(branch.rank)];
    const [start, from] = [x - COLUMN + BOX, y(branch.parent)];
    const label = [...branch.label].length > 9 ? `${[...branch.label].slice(0, 8).join("")}…` : branch.label;
    return svg("g", { class: `${branch.fate} ${branch.won ? "won" : ""}` },
      svg("title", {}, branch.label),
      svg("path", { d: `M${start} ${from} C${x} ${from} ${start} ${here} ${x} ${here}` }),
      svg("rect", { x, y: here - 11, width: BOX, height: 22, rx: 5 }),
      svg("text", { x: x + 6, y: here }, label),
      svg("text", { x: x + BOX - 4, y: here, class: "score" }, branch.score.toFixed(1)));
  });
  const most = (name) => Math.max(...branches.map((branch) => branch[name])) + 1;
  const width = Math.min(most("step"), lastStep + 1) * COLUMN + 2;
  return svg("svg", { width, height: most("rank") * ROW }, ...parts);
}
