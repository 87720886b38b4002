// Plays frames of matrices and charts, from `figures/film.py`. Every frame is already here.
import { player } from "../common/player.js";
import { html } from "../common/shared.js";
import { plotter } from "./figure.js";
import matrixView from "./matrix.js";

/** @typedef {import("../common/main.js").Header} Header */
/** @typedef {Header & {frames: {caption: string, panels: any[]}[], step: number, widths: number[]}} Film */

/** @param {HTMLElement} root */
export default function film(root) {
  const [controls, caption, stage] = [html("div"), html("p"), html("div", { class: "lab-pair" })];
  root.classList.add("lab-film");
  root.replaceChildren(controls, caption, stage);
  const load = player(controls, "step");
  /** @type {((panel: any, header: Header) => void)[]} */
  const painters = [];

  /**
   * @param {boolean} isChart
   * @param {number} width
   * @returns {(panel: any, header: Header) => void}
   */
  function painter(isChart, width) {
    const box = stage.appendChild(html("div", { style: `flex: ${width} 1 ${220 * width}px` }));
    if (isChart) {
      const plot = plotter(box);
      return (panel, header) => plot(panel.figure, header);
    }
    const show = matrixView(box);
    return (panel, { wording, glosses }) => show({ ...panel, wording, glosses }, new Uint8Array());
  }

  return (/** @type {Film} */ header) => {
    load(header.frames.length, header.step, header.wording, (step) => {
      const frame = header.frames[step];
      caption.textContent = frame.caption;
      frame.panels.forEach((panel, i) => {
        painters[i] ??= painter("figure" in panel, header.widths[i]);
        painters[i](panel, header);
      });
      return `${step} / ${header.frames.length - 1}`;
    });
  };
}
