// The side of the picture: one step's probabilities, the temperature, the output so far and the legend.
import { html } from "../common/shared.js";

/** The softmax of logit / T. The server has summed the whole vocabulary for each stop of the slider. */
export const probabilities = ({ logits, log_totals: logTotals }, temperatures, temperature) =>
  logits.map((logit) => Math.exp(logit / temperature - logTotals[temperatures.indexOf(temperature)]));

function share(probability) {
  if (probability < 0.0005) return "<0.1%";
  return probability > 0.9995 ? ">99.9%" : `${(100 * probability).toFixed(1)}%`;
}

/** `force(ids)` asks for an output that starts with those tokens, and `showStep` turns to another step. */
export function sidePanel(pass, { force, undo, showStep, setTemperature }) {
  const { facts, bars } = pass;
  const title = html("p", { class: "lab-flow-title" });
  const list = html("div", { class: "lab-flow-bars" });
  const reading = html("b");
  const slider = html("input", {
    type: "range",
    min: 0,
    max: facts.temperatures.length - 1,
    "aria-label": pass.word("temperature"),
    input: () => setTemperature(facts.temperatures[slider.value]),
  });
  const pieces = bars.map(({ text }, step) =>
    html("span", { click: () => showStep(step) }, step ? text : text.trimStart()),
  );
  const undoButton = html("button", { type: "button", class: "lab-flow-undo", click: undo }, pass.word("undo"));
  const letters = bars.reduce((sum, { text }) => sum + new TextEncoder().encode(text).length, 0);
  const result = html("p", { class: `lab-flow-result ${letters > 48 ? "long" : ""}`, dir: "auto" }, ...pieces);
  const output = html(
    "div",
    { class: "lab-flow-output" },
    html("p", { class: "lab-flow-title" }, pass.word("output"), facts.forced ? undoButton : ""),
    result,
  );
  const legend = html(
    "div",
    { class: "lab-flow-legend" },
    html("p", {}, html("i", { class: "strip" }), pass.word("legend_strip", { d_model: facts.d_model })),
    html("p", {}, html("i", { class: "line" }), pass.word("legend_line", { heads: facts.shapes[pass.last.name][1] })),
  );
  const node = html("div", { class: "lab-flow-side" });
  if (bars.length)
    node.append(
      html("div", { class: "lab-flow-odds" }, title, list),
      html("label", {}, html("span", {}, pass.word("temperature"), " ", reading), slider),
    );
  if (facts.generates) node.append(output);
  node.append(legend);
  let rows, listed, drawn;

  function listCandidates(step) {
    const { ids, labels, chosen, position } = bars[step];
    const before = bars.slice(0, step).map((each) => each.ids[each.chosen]);
    const row = (tag, attributes, label) => html(tag, attributes, html("i"), html("bdi", {}, label), html("span"));
    rows = labels.map((label, i) => {
      const attributes = { class: i === chosen ? "chosen" : "" };
      if (!facts.generates) return row("div", attributes, label);
      return row(
        "button",
        {
          ...attributes,
          type: "button",
          title: pass.word("force"),
          click: () => i !== chosen && force([...before, ids[i]]),
        },
        label,
      );
    });
    if (labels.length < facts.vocabulary) rows.push(row("div", { class: "others" }, pass.word("others")));
    title.textContent = pass.word(facts.generates ? "bars_next" : "bars_here", { token: pass.last.labels[position] });
    list.replaceChildren(...rows);
    listed = step;
  }

  /** The bars are `grown` from 0 to 1, and `written` tokens of the output are known. */
  function show(step, temperature, grown, written) {
    const state = String([step, temperature, grown, written]);
    if (!bars.length || state === drawn) return;
    drawn = state;
    if (step !== listed) listCandidates(step);
    const shares = probabilities(bars[step], facts.temperatures, temperature);
    shares.push(Math.max(1 - shares.reduce((sum, each) => sum + each), 0));
    rows.forEach((row, i) => {
      row.firstChild.style.width = `${100 * shares[i] * grown}%`;
      row.lastChild.textContent = share(shares[i]);
    });
    list.style.setProperty("--grown", grown);
    list.inert = grown === 0;
    slider.value = facts.temperatures.indexOf(temperature);
    reading.textContent = temperature;
    pieces.forEach((piece, i) => {
      piece.hidden = i >= written;
      piece.className = i === step ? "chosen" : "";
    });
  }

  /** Where the chosen token stands, in pixels of the stage. */
  function chosenAt() {
    const row = rows?.[bars[listed].chosen];
    return row
      ? [node.offsetLeft + row.offsetLeft + 24, node.offsetTop + row.offsetTop + row.offsetHeight / 2]
      : [0, 0];
  }

  return { node, show, chosenAt };
}
