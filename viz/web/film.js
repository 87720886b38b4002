// Decoding, one step at a time. Every step is already here, so playing needs no server.
import { player } from "./player.js";
import { pngButton } from "./save.js";
import { html, ramp, range, remember, shade, svg } from "./shared.js";
import { tree } from "./tree.js";

const MOST_ROWS = 24; // of the triangle, which shows the latest tokens of a longer text

const chip = (label, attributes = {}, ...note) =>
  html("span", { class: "lab-chip", ...attributes }, html("b", {}, label), ...note);
const chips = (name, items) => html("div", { class: `lab-chips ${name}` }, ...items);
const card = (title, ...content) => html("section", {}, html("p", {}, title), ...content);

function triangle({ fed, own }, row, colour) {
  const first = Math.max(0, row + 1 - MOST_ROWS);
  const count = Math.min(fed.length, MOST_ROWS);
  const side = Math.max(14, Math.min(32, 250 / count));
  const parts = range(row + 1 - first).flatMap((q) => [
    svg("text", { x: 84, y: (q + 0.5) * side, "font-size": Math.min(15, side - 1) }, fed[first + q]),
    ...range(row + 1 - first).map((k) => {
      const weight = own[first + q][first + k];
      const box = { x: 90 + k * side, y: q * side, width: side - 1, height: side - 1 };
      return k > q ? svg("rect", { ...box, class: "masked" })
        : svg("rect", { ...box, fill: `rgb(${colour(weight)})` }, svg("title", {}, weight.toFixed(3)));
    }),
  ]);
  return svg("svg", { class: "triangle", width: 90 + count * side, height: count * side }, ...parts);
}

function candidates({ steps, output, words, sampled }, step, pick) {
  const bar = (share, text) => html("td", {}, html("i", { style: `width: ${share * 100}%` }), html("span", {}, text));
  const percent = (p) => `${(100 * p).toFixed(1)}%`;
  const widest = Math.max(...steps[step].map(({ logit }) => Math.abs(logit)));
  const rows = steps[step].map(({ id, label, logit, probability, chance }) => html("tr",
    { class: id === output[step] ? "chosen" : "", click: () => pick(id) },
    html("th", {}, html("button", {}, label)),
    bar(Math.abs(logit) / widest, logit.toFixed(2)),
    bar(probability, percent(probability)),
    ...(sampled ? [bar(chance, percent(chance))] : [])));
  const titles = [words.token, words.logit, words.probability, ...(sampled ? [words.chance] : [])];
  return html("table", {}, html("tr", {}, ...titles.map((title) => html("th", {}, title))), ...rows);
}

function frame(film, step, send) {
  const { source, cross, fed, first, output, following, words } = film;
  const [row, colour] = [first + step, ramp(film.scale)];
  const pick = (id) => send({ forced: [...output.slice(0, step), id].join(","), step });
  const looked = cross && card(step ? words.encoder_reused : words.encoder_runs, chips("source",
    source.map((label, k) => chip(label, { style: shade(colour(cross[row][k])) }, html("small", {}, cross[row][k].toFixed(2))))));
  const input = card(words.input, chips("fed", [...fed.slice(0, row + 1).map((label) => chip(label)),
    html("span", { class: "arrow" }, "→"), chip(following[row], { class: "lab-chip marked" })]));
  const drawing = triangle(film, row, colour);
  const own = card(words.triangle, drawing, html("div", { class: "lab-tools" }, pngButton(() => drawing, "triangle")));
  return [html("div", {}, looked || "", input, own), html("div", {}, card(words.candidates, candidates(film, step, pick)))];
}

export default function film(root, send) {
  let shown;
  root.classList.add("lab-film");
  return (header) => {
    const { step: opening, branches, words } = header;
    const signature = JSON.stringify(header);
    if (signature === shown) return;
    shown = signature;
    const [stage, treeBox] = [html("div", { class: "stage" }), html("div", { class: "lab-scroll tree" })];
    const count = Math.max(header.steps.length, ...branches.map(({ step }) => step + 1));
    const beams = branches.length
      ? card(words.tree, treeBox, html("div", { class: "lab-tools" }, pngButton(() => treeBox.firstChild, "beams"))) : "";
    root.replaceChildren(beams, stage);
    root.prepend(player(count, opening, words, (step, moved) => {
      stage.replaceChildren(...frame(header, Math.min(step, header.steps.length - 1), send));
      if (branches.length) treeBox.replaceChildren(tree(branches, step));
      treeBox.scrollLeft = treeBox.scrollWidth;
      if (moved) remember("step", step);
      return `${words.step} ${step + 1} / ${count}`;
    }));
  };
}
