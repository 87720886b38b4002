// Beam search as a tree: a column for each step, best branch on top.
import { GLOSS_FONT, glossOf, languageOf, quoted, svgGloss, withGloss } from "../common/gloss.js";
import { svg, textWidth } from "../common/shared.js";
import { directed, FONT, filled, fixed, shortened } from "../common/text.js";

/**
 * `parent` is a rank in the column before, and `score` the log-probability of the whole path.
 * @typedef {{step: number, rank: number, parent: number, label: string, score: number, fate: string, won: boolean}} Branch
 * @typedef {import("../common/main.js").Header & {branches: Branch[]}} SearchHeader
 */

const [NARROWEST, WIDEST, LINK] = [88, 176, 14]; // of a column, and of the gap in it for the links
const [ROW, PADDING, SCORE, TICK] = [42, 8, 34, 18]; // the last two are the widths of a score and of the ✓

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
  const hasGlosses = branches.some(({ label }) => glossOf(label, glosses));
  const widest =
    textWidth(
      branches.map(({ label }) => label),
      FONT,
      family,
    ) +
    (hasGlosses ? SCORE : 0) +
    PADDING +
    LINK;
  const column = Math.min(WIDEST, Math.max(NARROWEST, widest, Math.floor((width - TICK) / columns)));
  const box = { width: column - LINK, height: ROW - 5 };
  const y = (/** @type {number} */ rank) => (rank + 0.5) * ROW;
  const lastWon = Math.min(lastColumn, Math.max(...branches.filter(({ won }) => won).map(({ step }) => step)));

  /**
   * A box has two lines. The score is on the second, unless that is for the gloss.
   * @param {Branch} branch
   */
  function drawn({ step, rank, parent, label, score, fate, won }) {
    const [start, x] = [step * column, step * column + LINK];
    const [left, right, first, second] = [x + PADDING / 2, x + box.width - PADDING / 2, y(rank) - 8, y(rank) + 9];
    const token = shortened(label, right - left - (hasGlosses ? SCORE : 0), family);
    const gloss = shortened(glossOf(label, glosses), right - left, family, GLOSS_FONT);
    return svg(
      "g",
      { class: `${fate} ${won ? "won" : ""}` },
      svg("title", {}, withGloss(label, glosses)),
      svg("path", { d: `M${start} ${y(parent)} C${x} ${y(parent)} ${start} ${y(rank)} ${x} ${y(rank)}` }),
      svg("rect", { x, y: y(rank) - box.height / 2, ...box, rx: 5 }),
      svg("text", { x: left, y: first, class: "token", ...languageOf(label) }, directed(token)),
      svg("text", { x: right, y: hasGlosses ? first : second, class: "score" }, fixed(score, 1)),
      gloss && svgGloss(gloss, { x: left, y: second }),
      won && step === lastWon ? svg("text", { x: x + box.width + 2, y: y(rank) }, "✓") : "",
    );
  }

  const size = { width: (lastColumn + 1) * column + TICK, height: rows * ROW };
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
