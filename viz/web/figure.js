// A Plotly figure in the page's theme, with buttons that save it.
import { loadPlotly } from "./main.js";
import { saveButton } from "./save.js";
import { html, textWidth, theme } from "./shared.js";

function plotButton(plot, format) {
  return saveButton(format.toUpperCase(), () => {
    const { width, height } = plot.getBoundingClientRect();
    const layout = { ...plot.layout, paper_bgcolor: theme(plot).paper };
    const options = { format, width, height, scale: format === "png" ? 2 : 1, filename: "figure" };
    window.Plotly.downloadImage({ data: plot.data, layout }, options);
  });
}

/** Returns a function that draws a figure in `root`, and redraws it when `root` is resized. */
export function plotter(root) {
  const plot = html("div");
  const tools = html("div", { class: "lab-tools" }, plotButton(plot, "png"), plotButton(plot, "svg"));
  root.classList.add("lab-figure");
  root.replaceChildren(html("div", { class: "lab-scroll" }, plot), tools);
  let latest, drawnAt;

  async function draw(figure) {
    latest = figure;
    root.style.minHeight = `${figure.layout.height}px`;
    if (!await loadPlotly() || !root.isConnected || figure !== latest) return plot;
    const { color, family } = theme(root);
    drawnAt = root.clientWidth;
    const width = Math.max(drawnAt, figure.layout.meta?.minWidth ?? 0);
    plot.style.width = `${width}px`;
    const layout = Object.assign(figure.layout, { width, font: { color, family, size: 14 } });
    const heading = layout.title.text.replace(/<.*?>/g, ""); // shrunk if it would be cut off
    layout.title.font.size = Math.min(16, 16 * (width - 4) / textWidth([heading], "bold 16", family));
    const config = { displayModeBar: false, typesetMath: false, showTips: false };
    return window.Plotly.react(plot, figure.data, { ...layout }, config);
  }

  const observer = new ResizeObserver(() => {
    if (!root.isConnected) {
      observer.disconnect();
      window.Plotly?.purge(plot);
    } else if (drawnAt !== undefined && Math.abs(root.clientWidth - drawnAt) > 1) draw(latest);
  });
  observer.observe(root);
  return draw;
}

export default function figure(root) {
  const draw = plotter(root);
  let shown;
  return (header) => {
    const signature = JSON.stringify(header) + theme(root).color;
    if (signature !== shown) draw(header.figure);
    shown = signature;
  };
}
