// The panel beside the picture: one step's probabilities, the temperature, the output so far and the legend.
import { glossed, languageOf, withGloss } from "../common/gloss.js";
import { html } from "../common/shared.js";
import { fixed } from "../common/text.js";
import { captionNodes } from "./caption.js";
import { sum } from "./motion.js";

/** @import { SideState } from "./camera.js" */
/** @import { Point } from "./motion.js" */
/** @import { Pass } from "./pass.js" */

/**
 * @typedef {object} SideActions
 * @property {(ids: number[]) => void} force asks for an output that starts with those tokens
 * @property {() => void} undo
 * @property {(step: number) => void} showStep
 * @property {(temperature: number) => void} setTemperature
 */

const LONG_OUTPUT = 48; // bytes; a longer output is in smaller type

/** @param {number} probability */
function asPercent(probability) {
  if (probability < 0.0005) return "<0.1%";
  return probability > 0.9995 ? ">99.9%" : `${(100 * probability).toFixed(1)}%`;
}

/**
 * Each bar of a step, with its length from 0 to 1. Under a softmax of logit / T, a last bar holds all other tokens:
 * the server has summed the whole vocabulary for each temperature.
 * @type {(pass: Pass, step: number, temperature: number) => {label: string, length: number, number: string}[]}
 */
export function barsOf({ bars, facts, word }, step, temperature) {
  const { labels, logits, log_totals: logTotals, outputs } = bars[step];
  if (facts.label_kind === "regression")
    return labels.map((label, i) => ({ label, length: 0, number: fixed(outputs[i], 2) }));
  const logTotal = logTotals[facts.temperatures.indexOf(temperature)];
  const shares = outputs.length ? outputs : logits.map((logit) => Math.exp(logit / temperature - logTotal));
  const found = labels.map((label, i) => ({ label, length: shares[i] }));
  if (!outputs.length && labels.length < facts.vocabulary)
    found.push({ label: word("others"), length: Math.max(1 - sum(shares), 0) });
  return found.map((bar) => ({ ...bar, number: asPercent(bar.length) }));
}

/**
 * The key and the blanks of the title above a step's bars.
 * @type {(pass: Pass, step: number) => [string, {token: string}]}
 */
export const barsTitle = ({ facts, last, bars }, step) => [
  facts.generates ? "bars_next" : "bars_here",
  { token: last.labels[bars[step].position] },
];

/** @param {Pass} pass Its output, as what each step added and the gloss of that token. */
export const outputPieces = ({ bars, facts, gloss }) =>
  bars.map(({ text, labels, chosen }, step) => ({
    text: step ? text : text.trimStart(),
    gloss: text && facts.causal ? gloss(labels[chosen]) : "",
  }));

/** @type {(pass: Pass, step: number, force: SideActions["force"]) => HTMLElement[]} */
function candidateRows(pass, step, force) {
  const { ids, chosen } = pass.bars[step];
  const before = pass.bars.slice(0, step).map((each) => each.ids[each.chosen]);
  return barsOf(pass, step, 1).map(({ label }, i) => {
    const content = [html("i"), html("span", { class: "label" }, ...glossed(label, pass.glosses)), html("span")];
    if (i === ids.length) return html("div", { class: "others" }, ...content);
    const look = { class: i === chosen && pass.facts.label_kind !== "independent" ? "chosen" : "" };
    // With no mask, the bars are those of the last run alone, so there is no earlier output to go on from.
    if (!pass.facts.generates || !pass.facts.causal) return html("div", look, ...content);
    const title = pass.word(i === chosen ? "was_chosen" : "force", { token: withGloss(label, pass.glosses) });
    const click = () => i !== chosen && force([...before, ids[i]]);
    return html("button", { ...look, type: "button", title, click }, ...content);
  });
}

/**
 * @param {Pass} pass
 * @param {SideActions} actions
 */
function outputBox(pass, { undo, showStep }) {
  // A click on a piece does what the button of its token does, which a keyboard can reach.
  const pieces = outputPieces(pass).map(({ text, gloss }, step) =>
    html(
      "span",
      { class: gloss ? "piece glossed" : "piece", click: () => showStep(step) },
      text.slice(0, -text.trimStart().length || undefined), // a space before it is not underlined
      html("span", languageOf(text), text.trimStart()),
      gloss ? html("span", { class: "lab-gloss", lang: "en" }, gloss) : "",
    ),
  );
  const bytes = new TextEncoder().encode(pass.bars.map(({ text }) => text).join("")).length;
  const name = pass.word("output");
  const result = html(
    "p",
    { class: "lab-flow-result", dir: "auto", tabindex: 0, role: "group", "aria-label": name },
    ...pieces,
  );
  result.classList.toggle("long", bytes > LONG_OUTPUT);
  const undoButton = html("button", { type: "button", class: "lab-flow-undo", click: undo }, pass.word("undo"));
  const title = html("p", { class: "lab-flow-title" }, name, pass.facts.forced ? undoButton : "");
  return { pieces, result, node: html("div", { class: "lab-flow-output" }, title, result) };
}

/**
 * @param {Pass} pass
 * @param {SideActions} actions
 */
export function sidePanel(pass, actions) {
  const { facts, bars } = pass;
  const title = html("p", { class: "lab-flow-bars-title" });
  const list = html("div", { class: "lab-flow-bars" });
  const reading = html("b");
  /** @type {HTMLInputElement} */
  const slider = html("input", {
    type: "range",
    min: 0,
    max: facts.temperatures.length - 1,
    "aria-label": pass.word("temperature"),
    input: () => actions.setTemperature(facts.temperatures[slider.valueAsNumber]),
  });
  const summary = html("summary", { title: pass.word("temperature_help") }, pass.word("temperature"), " ", reading);
  const folded = html("details", {}, summary, slider);
  const output = outputBox(pass, actions);
  const legend = html(
    "div",
    { class: "lab-flow-legend" },
    html("p", {}, html("i", { class: "strip" }), pass.word("legend_strip")),
    html("p", {}, html("i", { class: "line" }), pass.word("legend_line")),
  );
  const node = html("div", { class: "lab-flow-side" });
  if (bars.length) node.append(html("div", { class: "lab-flow-odds" }, title, list));
  if (bars[0]?.log_totals.length) node.append(folded);
  if (facts.generates) node.append(output.node);
  node.append(legend);
  /** @type {HTMLElement[]} */
  let rows = [];
  /** @type {SideState | undefined} */
  let shown;

  /** @param {SideState} state */
  function update({ step, temperature, grown, written }) {
    if (step !== shown?.step) {
      rows = candidateRows(pass, step, actions.force);
      title.replaceChildren(...captionNodes(pass, ...barsTitle(pass, step)));
      list.replaceChildren(...rows);
    }
    barsOf(pass, step, temperature).forEach(({ length, number }, i) => {
      const [bar, , figure] = /** @type {HTMLElement[]} */ ([...rows[i].children]);
      bar.style.width = `${100 * length * grown}%`;
      figure.textContent = number;
    });
    list.style.setProperty("--grown", `${grown}`);
    list.inert = grown === 0;
    if (temperature !== shown?.temperature) {
      slider.valueAsNumber = facts.temperatures.indexOf(temperature);
      slider.ariaValueText = reading.textContent = `${temperature}`;
      folded.open ||= temperature !== 1;
    }
    output.pieces.forEach((piece, i) => {
      piece.hidden = i >= written;
      piece.classList.toggle("chosen", i === step);
    });
    if (written !== shown?.written) output.result.scrollTop = written < bars.length ? output.result.scrollHeight : 0;
  }

  /**
   * Says where the chosen token stands, in pixels of the stage.
   * @type {(state: SideState) => Point}
   */
  function show(state) {
    if (JSON.stringify(state) !== JSON.stringify(shown)) {
      node.style.opacity = `${state.opacity}`;
      node.style.visibility = state.opacity < 0.02 ? "hidden" : "";
      if (bars.length) update(state);
    }
    shown = state;
    const row = rows[bars[state.step]?.chosen];
    return row
      ? [node.offsetLeft + row.offsetLeft + 24, node.offsetTop + row.offsetTop + row.offsetHeight / 2]
      : [0, 0];
  }

  return { node, show };
}
