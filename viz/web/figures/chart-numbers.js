// For screen readers: a summary and a table of a Plotly chart, read from its data.
import { quoted } from "../common/gloss.js";
import { argmax, floats } from "../common/shared.js";
import { filled } from "../common/text.js";

/**
 * The parts of Plotly's format that `figures/charts.py` and `figures/vectors.py` use.
 * @typedef {number[] | import("../common/shared.js").PackedArray} Values
 * @typedef {{type: string, name?: string, mode?: string, orientation?: string, hoverinfo?: string,
 *   x: Values, y: Values, text?: string[]}} Series
 * @typedef {{text?: string, pad?: {t: number}}} Title
 * @typedef {{title?: Title, ticktext?: string[], tickformat?: string}} Axis
 * @typedef {{height: number, width?: number, title?: Title, xaxis?: Axis, yaxis?: Axis, margin?: {t: number},
 *   shapes?: object[], meta?: {minWidth: number}}} ChartLayout
 * @typedef {{data: Series[], layout: ChartLayout}} Chart
 */
/** @typedef {import("../common/description.js").Numbers} Numbers */

const MOST_NAMED = 4; // lines or points in the sentence

/** Text without Plotly's markup. `style.plain` has escaped the rest. */
export const plainText = (text = "") =>
  text
    .replaceAll("<br>", " ")
    .replace(/<.*?>/g, "")
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");

/** @param {Values} values */
const listed = (values) => ("bdata" in values ? [...floats(values)] : values);

/**
 * @param {number | undefined} value
 * @param {Axis} [axis]
 */
function written(value, axis) {
  if (value === undefined || Number.isNaN(value)) return "";
  const percent = axis?.tickformat?.endsWith("%");
  const shown = percent ? 100 * value : value;
  return `${Number.isInteger(shown) ? shown : Number(shown.toPrecision(4))}${percent ? "%" : ""}`.replace("-", "−");
}

/**
 * @param {Chart} chart
 * @param {string} title
 * @param {import("../common/text.js").Wording} wording
 * @returns {Numbers}
 */
function barNumbers({ data, layout }, title, wording) {
  const sideways = data[0].orientation === "h";
  const [labelAxis, valueAxis] = sideways ? [layout.yaxis, layout.xaxis] : [layout.xaxis, layout.yaxis];
  const rows = (labelAxis?.ticktext ?? []).map((text) => plainText(text));
  const values = data.map(({ x, y }) => listed(sideways ? x : y));
  const columns = data.map(({ name }) => plainText(name) || plainText(valueAxis?.title?.text) || wording.value);
  const bars = values.flatMap((series, i) =>
    series.map((value, row) => ({ value, name: quoted(rows[row], {}) + (data.length > 1 ? ` (${columns[i]})` : "") })),
  );
  const [most, least] = [1, -1].map((sign) => bars[argmax(bars.map(({ value }) => sign * value))] ?? { name: "" });
  const [high, low] = [most, least].map(({ value }) => written(value, valueAxis));
  return {
    summary: filled(wording.bars_summary, { title, count: bars.length, most: most.name, least: least.name, high, low }),
    ...{ caption: title, corner: plainText(labelAxis?.title?.text), rows, columns },
    cell: (row, column) => written(values[column][row], valueAxis),
  };
}

/**
 * A row for each x, and a column for each line.
 * @param {Chart} chart
 * @param {string} title
 * @param {import("../common/text.js").Wording} wording
 * @returns {Numbers}
 */
function lineNumbers({ data, layout }, title, wording) {
  const lines = data.map((series) => {
    const [x, y] = [listed(series.x), listed(series.y)];
    const name = plainText(series.name) || plainText(layout.yaxis?.title?.text) || wording.value;
    return { name, x, y, at: new Map(x.map((place, i) => [place, y[i]])) };
  });
  const places = [...new Set(lines.flatMap(({ x }) => x))].sort((a, b) => a - b);
  const courses = lines
    .filter(({ y }) => y.length)
    .slice(0, MOST_NAMED)
    .map(({ name, x, y }) => {
      const [first, last, high, at] = [y[0], y.at(-1), y[argmax(y)], x[argmax(y)]].map((value) => written(value));
      return filled(wording.line_course, { name, first, last, high, at });
    });
  return {
    summary: filled(wording.lines_summary, { title, courses: courses.join(wording.list_separator) }),
    caption: title,
    corner: plainText(layout.xaxis?.title?.text) || "x",
    rows: places.map((place) => written(place)),
    columns: lines.map(({ name }) => name),
    cell: (row, column) => written(lines[column].at.get(places[row])),
  };
}

/**
 * A row for each point that has a label.
 * @param {Chart} chart
 * @param {string} title
 * @param {import("../common/text.js").Wording} wording
 * @returns {Numbers}
 */
function pointNumbers({ data, layout }, title, wording) {
  const points = data.flatMap((series) => {
    const [x, y] = [listed(series.x), listed(series.y)];
    return x.map((_, i) => ({ label: plainText(series.text?.[i]) || plainText(series.name), place: [x[i], y[i]] }));
  });
  const named = points
    .slice(0, MOST_NAMED)
    .map(({ label, place }) => `${label} (${place.map((value) => written(value)).join(", ")})`);
  return {
    summary: filled(wording.points_summary, {
      title,
      count: points.length,
      points: named.join(wording.list_separator),
    }),
    caption: title,
    corner: wording.point,
    rows: points.map(({ label }, i) => label || `${i}`),
    columns: [plainText(layout.xaxis?.title?.text) || "x", plainText(layout.yaxis?.title?.text) || "y"],
    cell: (row, column) => written(points[row].place[column]),
  };
}

/**
 * @param {Chart} chart
 * @param {string} title
 * @param {import("../common/text.js").Wording} wording
 */
export function chartNumbers({ data, layout }, title, wording) {
  // What cannot be pointed at is decoration, and a series of bare labels stands beside its points, not on them.
  const chart = { layout, data: data.filter(({ hoverinfo, mode }) => hoverinfo !== "skip" && mode !== "text") };
  if (chart.data[0]?.type === "bar") return barNumbers(chart, title, wording);
  const areLines = chart.data.every(({ mode }) => mode?.startsWith("lines"));
  return (areLines ? lineNumbers : pointNumbers)(chart, title, wording);
}
