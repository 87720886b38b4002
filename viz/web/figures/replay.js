// A training run's snapshots: the translation, one head's map and the loss, at each saved step.
import { plotter } from "./figure.js";
import { attentionMatrix, map } from "./map.js";
import { player } from "../common/player.js";
import { floats, html } from "../common/shared.js";
import { headName, joined } from "../common/text.js";

export default function replay(root) {
  const [controls, result, mapBox, curveBox] = [html("div"), html("p", { class: "lab-result", dir: "auto" }), html("div"), html("div")];
  root.replaceChildren(controls, result, html("div", { class: "lab-pair" }, mapBox, curveBox));
  const [load, showMap, plotCurve] = [player(controls, "frame"), map(mapBox), plotter(curveBox)];
  let shown;
  return (header) => {
    const signature = JSON.stringify({ ...header, frame: 0 });
    if (signature === shown && `${header.frame}` === root.dataset.frame) return;
    shown = signature;
    const { frames, curves: [curve], kind, layer, head, height, wording } = header;
    load(frames.length, header.frame, wording, (frame) => {
      const { step, translation, weights, rows, columns } = frames[frame];
      const caption = `${wording.training_step} ${step}`;
      result.textContent = translation || wording.nothing;
      showMap({ ...attentionMatrix(header), shape: [rows.length, columns.length], values: floats(weights), rows, columns,
        height: height - 80, title: joined(headName({ kind, layer, head }, wording), caption) });
      const x = Math.max(step, 1); // the axis is logarithmic
      const now = { type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line: { color: header.marker, width: 3 } };
      plotCurve({ data: curve.data, layout: { ...curve.layout, shapes: [...curve.layout.shapes, now] } }, wording);
      Object.assign(root.dataset, { frame, opened: `${layer} ${head}` });
      return caption;
    });
  };
}
