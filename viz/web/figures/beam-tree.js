// Beam search as a tree: a column for each step, best branch on top.
import { GLOSS_FONT, glossOf, languageOf, quoted, svgGloss, withGloss } from "../common/gloss.js";
import { svg } from "../common/shared.js";
import { directed, filled, fixed, shortened } from "../common/text.js";

/**
 * `parent` is a rank in the column before, and `score` the log-probability of the whole path.
 * @typedef {{step: number, rank: number, parent: number, label: string, score: number, fate: string, won: boolean}} Branch
 * @typedef {import("../common/main.js").Header & {branches: Branch[]}} SearchHeader
 */

const [NARROWEST, WIDEST, LINK] = [122, 176, 20]; // of a column, and of the gap in it for the links
const SCORE = 42; // the pixels of a box that its score takes

/**
 * The branches up to `lastColumn`. The whole search fits `width` if its labels allow.
 * @param {SearchHeader} header
 * @param {number} lastColumn
 * @param {number} width
 * @param {string} family
 */
export function beamTree({ branches, glosses }, lastColumn, width, family) {
  const columns = Math.max(...branches.map(({ step }) => step)) + 1;
  const rows = Math.max(...branches.map(({ rank }) => rank)) + 1;
  const column = Math.max(NARROWEST, Math.min(WIDEST, Math.floor((width - 2) / columns)));
  const row = rows <= 8 || branches.some(({ label }) => glossOf(label, glosses)) ? 42 : 28;
  const box = { width: column - LINK, height: row - 5 };
  const y = (/** @type {number} */ rank) => (rank + 0.5) * row;

  /** @param {Branch} branch */
  function drawn({ step, rank, parent, label, score, fate, won }) {
    const [start, x] = [step * column, step * column + LINK];
    const gloss = shortened(glossOf(label, glosses), box.width - (won ? 26 : 10), family, GLOSS_FONT);
    const line = y(rank) - (row > 28 ? 8 : 0);
    const tick = row > 28 ? { x: x + box.width - 15, y: y(rank) + 10 } : { x: x - 14, y: y(rank) - 8 };
    return svg(
      "g",
      { class: `${fate} ${won ? "won" : ""}` },
      svg("title", {}, withGloss(label, glosses)),
      svg("path", { d: `M${start} ${y(parent)} C${x} ${y(parent)} ${start} ${y(rank)} ${x} ${y(rank)}` }),
      svg("rect", { x, y: y(rank) - box.height / 2, ...box, rx: 5 }),
      svg(
        "text",
        { x: x + 6, y: line, class: "token", ...languageOf(label) },
        directed(shortened(label, box.width - SCORE - 6, family)),
      ),
      svg("text", { x: x + box.width - 4, y: line, class: "score" }, fixed(score, 1)),
      gloss && svgGloss(gloss, { x: x + 6, y: y(rank) + 10 }),
      won ? svg("text", tick, "✓") : "",
    );
  }

  const size = { width: (lastColumn + 1) * column + 2, height: rows * row };
  return svg("svg", size, ...branches.filter(({ step }) => step <= lastColumn).map(drawn));
}

/**
 * @param {SearchHeader} header
 * @returns {import("../common/description.js").Numbers}
 */
export function beamNumbers({ branches, glosses, wording }) {
  const winner = branches.filter(({ won }) => won).sort((a, b) => a.step - b.step);
  const parentOf = (/** @type {Branch} */ branch) =>
    branches.find(({ step, rank }) => step === branch.step - 1 && rank === branch.parent)?.label ?? "";
  /** @type {Record<string, (branch: Branch) => string>} */
  const columns = {
    [wording.step]: ({ step }) => `${step + 1}`,
    [wording.follows]: parentOf,
    [wording.log_probability]: ({ score }) => fixed(score, 2),
    [wording.fate]: ({ won, fate }) => (won ? wording.won : (wording[`fate_${fate}`] ?? fate)),
  };
  const tokens = winner.map(({ label }) => quoted(label, glosses)).join(" ");
  return {
    summary: filled(wording.beams_summary, {
      count: branches.length,
      tokens,
      score: fixed(winner.at(-1)?.score ?? 0, 2),
    }),
    caption: wording.beam_search,
    corner: wording.token,
    rows: branches.map(({ label }) => label),
    columns: Object.keys(columns),
    cell: (row, column) => Object.values(columns)[column](branches[row]),
  };
}
