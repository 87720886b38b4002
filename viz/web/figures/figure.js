// A Plotly chart in the page's theme, with its table and buttons that save it.
import { description } from "../common/description.js";
import { isChinese } from "../common/gloss.js";
import { loadPlotly } from "../common/main.js";
import { pictureButtons } from "../common/save.js";
import { html, readable, setAttributes, theme, zoom } from "../common/shared.js";
import { FONT, wrapped } from "../common/text.js";
import { chartNumbers, plainText } from "./chart-numbers.js";

/** @import {Chart, ChartLayout} from "./chart-numbers.js" */
/** @typedef {import("../common/shared.js").Look} Look */
/** @typedef {import("../common/main.js").Header} Header */

/**
 * @typedef {object} Plotly
 * @property {(place: Element, data: object, layout: object, config: object) => Promise<unknown>} react
 * @property {(chart: object, options: object) => Promise<string>} toImage
 * @property {(place: Element) => void} purge
 */
const plotly = () => /** @type {Plotly} */ (Reflect.get(window, "Plotly"));

const TITLE_LINE = 21;

/**
 * A copy, since Plotly writes into what it is given. Its fonts are enlarged for a projector, and readable on `paper`.
 * @template {object} Spec
 * @param {Spec} spec
 * @param {string} paper
 * @returns {Spec}
 */
function withFonts(spec, paper) {
  const factor = zoom();
  const font = (/** @type {{size?: number, color?: string}} */ { size, color, ...rest }) => ({
    ...rest,
    size: size && size * factor,
    color: /^#[\da-f]{6}$/.test(`${color}`) ? readable(`${color}`, paper) : color,
  });
  return JSON.parse(JSON.stringify(spec, (key, value) => (key.endsWith("font") ? font(value) : value)));
}

/**
 * The chart for that width and look, with its title broken into lines that fit.
 * @param {Chart} chart
 * @param {number} width
 * @param {Look} look
 */
function fitted({ data, layout }, width, { color, family, paper }) {
  const factor = zoom();
  const lines = wrapped(plainText(layout.title?.text), width / factor - 6, "bold 16", family);
  const text = lines.map((line) => `<b>${html("b", {}, line).innerHTML.replaceAll("&nbsp;", " ")}</b>`).join("<br>");
  const more = TITLE_LINE * Math.max(0, lines.length - 1);
  const fonts = { font: { color, family, size: FONT }, hoverlabel: { font: { family, size: FONT } } };
  const fit = withFonts({ ...layout, ...fonts, width, height: layout.height * factor ** 2 }, paper);
  // Plotly anchors a title of several lines by the first one's baseline.
  if (more) fit.title = { ...fit.title, text, pad: { ...fit.title?.pad, t: 19 * factor } };
  if (fit.margin) fit.margin.t = (fit.margin.t + more) * factor;
  return { data: withFonts(data, paper), layout: fit };
}

/**
 * Gives Chinese labels their language, and their glosses, which `figures/glossing.py` made fainter, theirs.
 * @param {Element} plot
 */
function markLanguages(plot) {
  for (const text of plot.querySelectorAll("text")) if (isChinese(text.textContent)) text.setAttribute("lang", "zh");
  for (const gloss of plot.querySelectorAll("tspan[style*=fill-opacity]"))
    setAttributes(gloss, { lang: "en", class: "lab-gloss" });
}

/**
 * Returns a function that draws a chart in `root`, and redraws it when `root` is resized.
 * @param {HTMLElement} root
 */
export function plotter(root) {
  const plot = html("div", { role: "img" });
  const { element, describe } = description();
  /** @type {Chart} */
  let latest;
  /** @type {Header} */
  let header;
  let drawnAt = -1; // the width; -1 before the first drawing
  const title = () =>
    plainText(latest.layout.title?.text) || plainText(latest.layout.yaxis?.title?.text) || header.wording.chart;

  /** @param {Look} look */
  async function render(look) {
    const { data, layout } = fitted(latest, plot.clientWidth, look);
    const size = { width: layout.width, height: layout.height };
    const url = await plotly().toImage(
      { data, layout: { ...layout, paper_bgcolor: look.paper } },
      { format: "svg", ...size },
    );
    return new DOMParser().parseFromString(decodeURIComponent(url.slice(url.indexOf(",") + 1)), "image/svg+xml")
      .documentElement;
  }

  root.classList.add("lab-figure");
  root.replaceChildren(html("div", { class: "lab-scroll" }, plot), pictureButtons(render, title), element);

  /**
   * @param {Chart} chart
   * @param {Header} nextHeader
   */
  async function draw(chart, nextHeader) {
    [latest, header] = [chart, nextHeader];
    root.style.minHeight = `${chart.layout.height * zoom() ** 2}px`;
    plot.ariaLabel = title();
    describe(header, () => chartNumbers(chart, title(), header.wording));
    if (drawnAt < 0) root.dataset.loading = header.wording.loading;
    const loaded = await loadPlotly();
    if (!loaded) root.dataset.loading = header.wording.not_loaded;
    if (!loaded || !root.isConnected || chart !== latest) return;
    delete root.dataset.loading;
    drawnAt = root.clientWidth;
    const width = Math.max(drawnAt, chart.layout.meta?.minWidth ?? 0);
    plot.style.width = `${width}px`;
    plot.tabIndex = width > drawnAt ? 0 : -1; // so that a keyboard can scroll it
    const { data, layout } = fitted(chart, width, theme(root));
    await plotly().react(plot, data, layout, { displayModeBar: false, typesetMath: false, showTips: false });
    markLanguages(plot);
    root.dataset.title = plainText(chart.layout.title?.text);
  }

  const observer = new ResizeObserver(() => {
    if (!root.isConnected) {
      observer.disconnect();
      plotly()?.purge(plot);
    } else if (drawnAt >= 0 && Math.abs(root.clientWidth - drawnAt) > 1) draw(latest, header);
  });
  observer.observe(root);
  return draw;
}

/** @param {HTMLElement} root */
export default function figure(root) {
  const draw = plotter(root);
  let shown = "";
  return (/** @type {Omit<Header, "figure"> & {figure: Chart}} */ header) => {
    const signature = JSON.stringify(header.figure) + theme(root).color + zoom() + header.wording.table;
    if (signature !== shown || root.dataset.loading) draw(header.figure, header);
    shown = signature;
  };
}
