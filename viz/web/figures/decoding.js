// Decoding, one step at a time. Every step is already here, so playing needs no server.
import { attentionMatrix, map } from "./map.js";
import { player } from "../common/player.js";
import { saveButtons } from "../common/save.js";
import { floats, html, ramp, shade } from "../common/shared.js";
import { filled, fixed, headName, joined } from "../common/text.js";
import { tree } from "./tree.js";

const chip = (label, attributes = {}, ...note) =>
  html("span", { class: "lab-chip", ...attributes }, html("b", { dir: "auto" }, label), ...note);
const chips = (name, items) => html("div", { class: `lab-chips ${name}` }, ...items);
const card = (title, ...content) => html("section", {}, html("p", {}, title), ...content);

/** The decoder's self-attention as far as `row`. Later rows are still blank, and later keys masked. */
function triangle(header, own, row) {
  const { fed, following, layer, head, wording } = header;
  const count = fed.length;
  const masked = new Uint8Array(count * count);
  for (let query = 0; query <= row; query++) masked.fill(1, query * count + query + 1, query * count + row + 1);
  const values = own.map((weight, i) => (Math.floor(i / count) <= row && i % count <= row ? weight : NaN));
  return { ...attentionMatrix({ ...header, kind: "decoder" }), shape: [count, count], values, masked,
    rows: fed.map((label, i) => `${label} → ${following[i]}`), columns: fed, revealed: row + 1, fit: true, height: 300,
    title: joined(headName({ kind: "decoder", layer, head }, wording), wording.triangle) };
}

/** A number, and a bar from 0 to it on an axis from `low` to `high`. */
function bar(value, [low, high], text) {
  const place = (x) => 100 * (x - low) / (high - low || 1);
  const style = `left: ${place(Math.min(value, 0))}%; width: ${place(Math.abs(value)) - place(0)}%`;
  return html("td", {}, html("span", {}, text),
    html("div", { class: "axis", style: `--zero: ${place(0)}%` }, html("i", { class: value < 0 ? "negative" : "", style })));
}

function candidates({ steps, output, wording, sampled }, step, pick) {
  const percent = (p) => bar(p, [0, 1], `${(100 * p).toFixed(1)}%`);
  const logits = steps[step].map(({ logit }) => logit);
  const axis = [Math.min(0, ...logits), Math.max(0, ...logits)];
  const rows = steps[step].map(({ id, label, logit, probability, chance }) => html("tr",
    { class: id === output[step] ? "chosen" : "", click: () => pick(id) },
    html("th", {}, html("button", { dir: "auto", title: label }, label)),
    bar(logit, axis, fixed(logit, 2)), percent(probability), sampled ? percent(chance) : ""));
  const titles = [wording.token, wording.logit, wording.probability, ...(sampled ? [wording.chance] : [])];
  return html("table", {}, html("tr", {}, ...titles.map((title) => html("th", {}, title))), ...rows);
}

function sourceCard({ source, scale, layer, head, wording }, weights, step) {
  const colour = ramp(scale);
  return card(filled(step ? wording.encoder_reused : wording.encoder_runs, { layer, head }), chips("source",
    source.map((label, k) => chip(label, { style: shade(colour(weights[k])) }, html("small", {}, weights[k].toFixed(2))))));
}

const inputCard = ({ fed, following, wording }, row) => card(wording.input, chips("fed",
  [...fed.slice(0, row + 1).map((label) => chip(label)), html("span", { class: "arrow" }, "→"), chip(following[row], { class: "lab-chip marked" })]));

export default function decoding(root, send) {
  const [controls, tokens, mapBox, choices] = [html("div"), html("div"), html("div", { class: "triangle" }), html("div")];
  const [treeCaption, treeBox] = [html("p"), html("div", { class: "lab-scroll tree" })];
  const beams = html("section", {}, treeCaption, treeBox, saveButtons(() => treeBox.firstChild, () => treeTitle));
  root.classList.add("lab-decoding");
  root.replaceChildren(controls, beams, html("div", { class: "stage" }, html("div", {}, tokens, mapBox), choices));
  const [load, showMap] = [player(controls, "step"), map(mapBox)];
  let shown, treeTitle;

  /** Other beams may outlive the winner. Its last step then shows the rest of the search, and says so. */
  function showTree({ branches, steps, wording }, step) {
    const searched = Math.max(...branches.map((branch) => branch.step)) + 1;
    const outlived = step === steps.length - 1 && searched > steps.length;
    treeCaption.textContent = outlived ? `${wording.tree} ${filled(wording.searched_on, { won: steps.length, searched })}` : wording.tree;
    treeTitle = joined(wording.beam_search, `${wording.step} ${step + 1}`);
    treeBox.replaceChildren(tree(branches, outlived ? searched - 1 : step, step));
    treeBox.scrollLeft = treeBox.scrollWidth;
  }

  return (header) => {
    const signature = JSON.stringify({ ...header, step: 0 });
    if (signature === shown && `${header.step}` === root.dataset.step) return;
    shown = signature;
    const { source, first, output, steps, branches, wording } = header;
    const [own, cross] = [floats(header.own), header.cross && floats(header.cross)];
    beams.hidden = !branches.length;
    load(steps.length, header.step, wording, (step) => {
      const row = first + step;
      const pick = (id) => send({ forced: [...output.slice(0, step), id].join(","), step });
      tokens.replaceChildren(cross ? sourceCard(header, cross.subarray(row * source.length), step) : "", inputCard(header, row));
      choices.replaceChildren(card(wording.candidates, candidates(header, step, pick)));
      showMap(triangle(header, own, row));
      if (branches.length) showTree(header, step);
      Object.assign(root.dataset, { step, opened: `${header.layer} ${header.head}` });
      return `${wording.step} ${step + 1} / ${steps.length}`;
    });
  };
}
