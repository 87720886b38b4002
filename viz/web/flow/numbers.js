// The flow for a screen reader: one computed sentence and a table, of the whole pass or of the opened block.
import { withGloss } from "../common/gloss.js";
import { argmax } from "../common/shared.js";
import { fixed } from "../common/text.js";
import { openedTitle } from "./buttons.js";
import { scoresAtEachStep } from "./head-arithmetic.js";
import { percent } from "./pass.js";
import { barsOf } from "./side-panel.js";

/** @import { Numbers } from "../common/description.js" */
/** @import { State } from "./camera.js" */
/** @import { Kind, Opened, Pass } from "./pass.js" */

/**
 * @param {Pass} pass
 * @param {string} summary
 * @param {string[]} headings the keys of their words; the first is for the rows' own labels
 * @param {string[][]} rows
 * @returns {Numbers}
 */
function table(pass, summary, headings, rows, caption = pass.word("picture")) {
  const [corner, ...columns] = headings.map((key) => pass.word(`column_${key}`));
  return {
    summary,
    caption,
    corner,
    columns,
    rows: rows.map(([label]) => label),
    cell: (row, column) => rows[row][column + 1],
  };
}

/**
 * The token at which a query's heads looked most in one layer, and their mean weight on it.
 * @type {(pass: Pass, kind: Kind, layer: number, query: number) => [string, string]}
 */
function lookedAt(pass, kind, layer, query) {
  const weights = pass.row(`${kind}.mean`, layer, query).values;
  const key = argmax(weights);
  return [pass.keyStackOf(kind).labels[key], percent(weights[key])];
}

/** @type {(pass: Pass, opened: Opened) => Numbers} */
function ofHead(pass, opened) {
  const { kind, layer, head, token } = opened;
  const { scores, mask } = scoresAtEachStep(pass, opened);
  const weights = pass.row(`${kind}.weights`, layer, head, token).values;
  const keys = pass.keyStackOf(kind).labels;
  const best = argmax(weights);
  const [query, key] = [pass.stackOf(kind).labels[token], keys[best]].map((label) => withGloss(label, pass.glosses));
  const summary = pass.word("summary_head", { layer, head, query, key, weight: percent(weights[best]) });
  const rows = keys.map((label, i) => [label, fixed(scores[i], 2), fixed(mask[i], 2), percent(weights[i])]);
  return table(pass, summary, ["key", "score", "softmax_input", "weight"], rows, openedTitle(pass, opened));
}

/**
 * A row for each token that was written.
 * @type {(pass: Pass, temperature: number, layer: number) => Numbers}
 */
function ofOutput(pass, temperature, layer) {
  const steps = pass.bars.map(({ position, chosen, labels }, step) => {
    const bars = barsOf(pass, step, temperature);
    return { position, taken: bars[chosen], other: bars[chosen ? 0 : Math.min(1, labels.length - 1)] };
  });
  const { taken } = steps[argmax(steps.map((step) => -step.taken.length))];
  const summary = pass.word("summary_output", {
    read: pass.facts.texts.length,
    written: steps.length,
    output: pass.bars
      .map(({ text }) => text)
      .join("")
      .trim(),
    token: withGloss(taken.label, pass.glosses),
    probability: taken.number,
  });
  const rows = steps.map(({ position, taken, other }) => [
    pass.last.labels[position],
    ...[taken, other].flatMap(({ label, number }) => [label, number]),
    ...lookedAt(pass, pass.translates ? "cross" : "decoder", layer, position),
  ]);
  const headings = ["read", "written", "probability", "runner_up", "probability", "looked_at", "weight"];
  return table(pass, summary, headings, rows, pass.word("table_of_layer", { layer }));
}

/**
 * A row for each candidate, of a classifier or of each gap.
 * @type {(pass: Pass, temperature: number) => Numbers}
 */
function ofCandidates(pass, temperature) {
  const rows = pass.bars.flatMap(({ position }, step) =>
    barsOf(pass, step, temperature).map(({ label, number }) => [label, number, `${position}`]),
  );
  const [label, number] = rows[0];
  const summary = pass.word("summary_candidates", {
    read: pass.facts.texts.length,
    token: withGloss(label, pass.glosses),
    number,
  });
  return table(
    pass,
    summary,
    pass.facts.classifies ? ["candidate", "result"] : ["candidate", "probability", "position"],
    rows,
  );
}

/**
 * For a pass that predicts nothing, a row for each token that was read.
 * @type {(pass: Pass, layer: number) => Numbers}
 */
function ofAttention(pass, layer) {
  const { name, labels, layers } = pass.first;
  const rows = labels.map((label, query) => [label, ...lookedAt(pass, name, layer, query)]);
  const summary = pass.word("summary_vectors", { read: labels.length, layers });
  return table(pass, summary, ["read", "looked_at", "weight"], rows, pass.word("table_of_layer", { layer }));
}

/** @type {(pass: Pass, state: State) => Numbers} */
export function numbersOf(pass, { opened, temperature, unfolded }) {
  if (opened) return ofHead(pass, opened.block);
  const { name } = pass.last;
  const layer = Math.max(unfolded[name] ?? pass.facts.resting_layer[name], 0);
  if (pass.facts.generates) return ofOutput(pass, temperature, layer);
  return pass.bars.length ? ofCandidates(pass, temperature) : ofAttention(pass, layer);
}
