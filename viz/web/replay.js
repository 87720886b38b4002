// A training run's snapshots: the translation, one head's map and the loss, at each saved step.
import { plotter } from "./figure.js";
import { player } from "./player.js";
import { html, remember } from "./shared.js";

export default function replay(root) {
  const [controls, result, mapBox, curveBox] = [html("div"), html("p", { class: "lab-result" }), html("div"), html("div")];
  root.replaceChildren(controls, result, html("div", { class: "lab-pair" }, mapBox, curveBox));
  const [plotMap, plotCurve] = [plotter(mapBox), plotter(curveBox)];
  let shown;
  return (header) => {
    const { frames, map, curve, words } = header;
    const signature = JSON.stringify(header);
    if (signature === shown) return;
    shown = signature;
    controls.replaceChildren(player(frames.length, header.frame, words, (index, moved) => {
      const { step, translation, weights: z } = frames[index];
      result.textContent = translation || words.nothing;
      const text = map.data[0].text && z.map((row) => row.map((weight) => weight.toFixed(2)));
      plotMap({ data: [{ ...map.data[0], z, text }], layout: map.layout });
      const x = Math.max(step, 1);
      plotCurve({ data: curve.data, layout: { ...curve.layout, shapes: [{ ...curve.layout.shapes[0], x0: x, x1: x }] } });
      if (moved) remember("frame", index);
      return `${words.training_step} ${step}`;
    }));
  };
}
