// A matrix's cells: as pixels for the screen, as shapes for a file, and the numbers written in them.
import { GLOSS_FONT, glossOf, languageOf, svgGloss } from "../common/gloss.js";
import { context2d, isDark, ramp, range, svg, textWidth } from "../common/shared.js";
import { directed, FONT, fixed, LINE, shortened } from "../common/text.js";

/** @import {Matrix} from "./map.js" */
/** @typedef {Pick<Matrix, "shape" | "values" | "masked" | "scale" | "low" | "high">} Cells */
/** @typedef {{dx: number, dy: number}} CellSize */

const SHADES = 256;
const MOST_NUMBERS = 200; // more than this are a blur, even where they fit
const BLANK = -1;

/** @type {Map<string, number[][]>} */
const palettes = new Map();

/**
 * [red, green, blue] for each shade.
 * @param {string[]} stops
 */
function palette(stops) {
  const key = stops.join();
  const colours =
    palettes.get(key) ??
    range(SHADES)
      .map((shade) => shade / (SHADES - 1))
      .map(ramp(stops));
  palettes.set(key, colours);
  return colours;
}

/**
 * Cell i's place in the palette. A masked cell, −∞ and NaN have no colour.
 * @param {Cells} cells
 * @param {number} i
 */
function shadeOf({ values, masked, low, high }, i) {
  if (masked?.[i] || !(values[i] > -Infinity)) return BLANK;
  return Math.round(Math.min(Math.max((values[i] - low) / (high - low), 0), 1) * (SHADES - 1));
}

/**
 * One pixel for each cell; the style sheet enlarges them.
 * @param {HTMLCanvasElement} canvas
 * @param {Cells} matrix
 */
export function paintCells(canvas, matrix) {
  const [height, width] = matrix.shape;
  const colours = new Uint32Array(Uint8Array.from(palette(matrix.scale).flatMap((rgb) => [...rgb, 255])).buffer);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < pixels.length; i++) {
    const shade = shadeOf(matrix, i);
    if (shade !== BLANK) pixels[i] = colours[shade];
  }
  context2d(Object.assign(canvas, { width, height })).putImageData(image, 0, 0);
}

/**
 * Calls `visit(row, start, end, kind)` for each run of neighbours in a row that are of one kind.
 * @param {number[]} shape
 * @param {(i: number) => number} kindOf
 * @param {(row: number, start: number, end: number, kind: number) => void} visit
 */
function eachRun([height, width], kindOf, visit) {
  for (let row = 0; row < height; row++) {
    for (let start = 0, end = 1; start < width; start = end++) {
      const kind = kindOf(row * width + start);
      while (end < width && kindOf(row * width + end) === kind) end++;
      visit(row, start, end, kind);
    }
  }
}

/**
 * The same colours as `paintCells`, as one path for each shade.
 * @param {Cells} matrix
 * @param {CellSize} size
 */
export function vectorCells(matrix, { dx, dy }) {
  const paths = Array(SHADES).fill("");
  eachRun(
    matrix.shape,
    (i) => shadeOf(matrix, i),
    (row, start, end, shade) => {
      if (shade !== BLANK) paths[shade] += `M${start} ${row}H${end}v1H${start}z`;
    },
  );
  const colours = palette(matrix.scale);
  return svg(
    "g",
    { class: "cells", transform: `scale(${dx} ${dy})`, "shape-rendering": "crispEdges" },
    ...paths.flatMap((d, shade) => (d ? svg("path", { d, fill: `rgb(${colours[shade]})` }) : [])),
  );
}

/**
 * The outline of the masked cells, as a path's data.
 * @param {Cells} cells
 * @param {CellSize} size
 */
export function maskedArea({ shape, masked }, { dx, dy }) {
  let d = "";
  if (!masked) return d;
  eachRun(
    shape,
    (i) => Number(masked[i]),
    (row, start, end, hidden) => {
      if (hidden) d += `M${start * dx} ${row * dy}H${end * dx}v${dy}H${start * dx}z`;
    },
  );
  return d;
}

/**
 * What to write in each cell: the given text, or else the values if they fit.
 * @param {Matrix} matrix
 * @param {CellSize} size
 * @param {string} family
 */
function cellTexts({ values, masked, text, high, low }, { dx, dy }, family) {
  if (Array.isArray(text)) return text.flat();
  if (!text || values.length > MOST_NUMBERS || dy < LINE) return [];
  let digits = 0;
  if (high < 100) digits = high < 10 ? 2 : 1;
  const numbers = Array.from(values, (value, i) => {
    if (value === -Infinity) return "−∞";
    return masked?.[i] || Number.isNaN(value) ? "" : fixed(value, digits);
  });
  const fits = (/** @type {string[]} */ texts) => textWidth(texts, FONT, family) + 3 <= dx;
  if (fits(numbers)) return numbers;
  const brief = numbers.map((number) => number.replace(/^(−?)0\./, "$1.").replace(/^1\.00$/, "1"));
  if (low >= 0 && fits(brief)) return brief;
  const infinities = numbers.map((number) => (number === "−∞" ? number : ""));
  return fits(infinities) ? infinities : [];
}

/**
 * Where text goes in cell i, and the class that gives it contrast there.
 * @param {Matrix} matrix
 * @param {CellSize} size
 * @param {number} i
 */
function inCell(matrix, { dx, dy }, i) {
  const [shade, width] = [shadeOf(matrix, i), matrix.shape[1]];
  const ink = shade !== BLANK && isDark(palette(matrix.scale)[shade]) ? "on-dark" : "on-light";
  return { x: ((i % width) + 0.5) * dx, y: (Math.floor(i / width) + 0.5) * dy, ink: shade === BLANK ? "" : ink };
}

/**
 * @param {Matrix} matrix
 * @param {CellSize} size
 * @param {string} family
 */
export function writtenCells(matrix, size, family) {
  return cellTexts(matrix, size, family).flatMap((text, i) => {
    if (!text) return [];
    const { x, y, ink } = inCell(matrix, size, i);
    return svg(
      "text",
      { x, y: glossOf(text, matrix.glosses) ? y - 8 : y, class: ink, ...languageOf(text) },
      directed(text),
    );
  });
}

/**
 * The meanings of the words in the cells, each below its word.
 * @param {Matrix} matrix
 * @param {CellSize} size
 * @param {string} family
 */
export function cellGlosses(matrix, size, family) {
  return (Array.isArray(matrix.text) ? matrix.text.flat() : []).flatMap((text, i) => {
    const gloss = glossOf(text, matrix.glosses);
    if (!gloss) return [];
    const { x, y, ink } = inCell(matrix, size, i);
    return svgGloss(shortened(gloss, size.dx - 4, family, GLOSS_FONT), { x, y: y + 9, class: `lab-gloss ${ink}` });
  });
}
