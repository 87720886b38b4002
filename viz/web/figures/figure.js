// A Plotly chart in the page's theme, with buttons that save it.
import { loadPlotly } from "../common/main.js";
import { pictureButtons } from "../common/save.js";
import { html, theme, zoom } from "../common/shared.js";
import { FONT, wrapped } from "../common/text.js";

const TITLE_LINE = 21;

/** The title as plain text. `style.layout` has escaped it and set it in bold. */
const titleOf = ({ title }) => (title?.text ?? "").replace(/<.*?>/g, "")
  .replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

/** A copy of a layout or of its data, with every font `factor` times as large. Plotly writes into what it is given. */
const enlarged = (spec, factor) => JSON.parse(JSON.stringify(spec,
  (key, value) => (/font$/.test(key) && value.size ? { ...value, size: value.size * factor } : value)));

/** A layout for that width and look, whose title is broken into lines that fit. */
function fitted(layout, width, { color, family }) {
  const factor = zoom();
  const lines = wrapped(titleOf(layout), width / factor - 6, "bold 16", family);
  const text = lines.map((line) => `<b>${html("b", {}, line).innerHTML.replaceAll("&nbsp;", " ")}</b>`).join("<br>");
  const more = TITLE_LINE * Math.max(0, lines.length - 1);
  const fit = enlarged({ ...layout, width, height: layout.height * factor ** 2,
    font: { color, family, size: FONT }, hoverlabel: { font: { family, size: FONT } } }, factor);
  // Plotly anchors a title of several lines by the first one's baseline.
  if (more) Object.assign(fit.title, { text, pad: { ...fit.title.pad, t: 19 * factor } });
  if (fit.margin) fit.margin.t = (fit.margin.t + more) * factor;
  return fit;
}

/** Returns a function that draws a chart in `root`, and redraws it when `root` is resized. */
export function plotter(root) {
  const plot = html("div");
  let latest, wording, drawnAt;
  const title = () => titleOf(latest.layout) || latest.layout.yaxis?.title?.text || wording.chart;

  async function render(look) {
    const layout = { ...fitted(latest.layout, plot.clientWidth, look), paper_bgcolor: look.paper };
    const url = await window.Plotly.toImage({ data: plot.data, layout }, { format: "svg", width: layout.width, height: layout.height });
    return new DOMParser().parseFromString(decodeURIComponent(url.slice(url.indexOf(",") + 1)), "image/svg+xml").documentElement;
  }

  root.classList.add("lab-figure");
  root.replaceChildren(html("div", { class: "lab-scroll" }, plot), pictureButtons(render, title));

  async function draw(figure, nextWording = wording) {
    [latest, wording] = [figure, nextWording];
    root.style.minHeight = `${figure.layout.height * zoom() ** 2}px`;
    if (drawnAt === undefined) root.dataset.loading = wording.loading;
    const loaded = await loadPlotly();
    if (!loaded) root.dataset.loading = wording.not_loaded;
    if (!loaded || !root.isConnected || figure !== latest) return;
    delete root.dataset.loading;
    drawnAt = root.clientWidth;
    const width = Math.max(drawnAt, figure.layout.meta?.minWidth ?? 0);
    plot.style.width = `${width}px`;
    const config = { displayModeBar: false, typesetMath: false, showTips: false };
    await window.Plotly.react(plot, enlarged(figure.data, zoom()), fitted(figure.layout, width, theme(root)), config);
    root.dataset.title = titleOf(figure.layout);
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
    const signature = JSON.stringify(header.figure) + theme(root).color + zoom();
    if (signature !== shown || root.dataset.loading) draw(header.figure, header.wording);
    shown = signature;
  };
}
