// A matrix's cells: as pixels for the screen, as shapes for a file, and the numbers written in them.
// `matrix` is described in map.js, and `dx` and `dy` are a cell's width and height.
import { isDark, ramp, range, svg, textWidth } from "../common/shared.js";
import { directed, fixed, FONT, LINE } from "../common/text.js";

const SHADES = 256;
const MOST_NUMBERS = 200; // more than this are a blur, even where they fit
const BLANK = -1;

const palettes = new Map();

/** [red, green, blue] for each shade. */
function palette(stops) {
  const key = stops.join();
  if (!palettes.has(key)) {
    const colour = ramp(stops);
    palettes.set(key, range(SHADES).map((shade) => colour(shade / (SHADES - 1))));
  }
  return palettes.get(key);
}

/** Cell i's place in the palette. A masked cell, −∞ and NaN have no colour. */
function shadeOf({ values, masked, low, high }, i) {
  if (masked?.[i] || !(values[i] > -Infinity)) return BLANK;
  return Math.round(Math.min(Math.max((values[i] - low) / (high - low), 0), 1) * (SHADES - 1));
}

/** One pixel for each cell; the style sheet enlarges them. */
export function paintCells(canvas, matrix) {
  const [height, width] = matrix.shape;
  const colours = new Uint32Array(Uint8Array.from(palette(matrix.scale).flatMap((rgb) => [...rgb, 255])).buffer);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < pixels.length; i++) {
    const shade = shadeOf(matrix, i);
    if (shade !== BLANK) pixels[i] = colours[shade];
  }
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
}

/** Calls `visit(row, start, end, kind)` for each run of neighbours in a row that are of one kind. */
function eachRun([height, width], kindOf, visit) {
  for (let row = 0; row < height; row++) {
    for (let start = 0, end = 1; start < width; start = end++) {
      const kind = kindOf(row * width + start);
      while (end < width && kindOf(row * width + end) === kind) end++;
      visit(row, start, end, kind);
    }
  }
}

/** The same colours as `paintCells`, as one path for each shade. */
export function vectorCells(matrix, { dx, dy }) {
  const paths = Array(SHADES).fill("");
  eachRun(matrix.shape, (i) => shadeOf(matrix, i), (row, start, end, shade) => {
    if (shade !== BLANK) paths[shade] += `M${start} ${row}H${end}v1H${start}z`;
  });
  const colours = palette(matrix.scale);
  return svg("g", { class: "cells", transform: `scale(${dx} ${dy})`, "shape-rendering": "crispEdges" },
    ...paths.flatMap((d, shade) => (d ? svg("path", { d, fill: `rgb(${colours[shade]})` }) : [])));
}

/** The outline of the masked cells, as a path's data. */
export function maskedArea({ shape, masked }, { dx, dy }) {
  let d = "";
  if (!masked) return d;
  eachRun(shape, (i) => masked[i], (row, start, end, hidden) => {
    if (hidden) d += `M${start * dx} ${row * dy}H${end * dx}v${dy}H${start * dx}z`;
  });
  return d;
}

/** What to write in each cell: the given text, or else the values if they fit. */
function cellTexts({ values, masked, text, high, low }, { dx, dy }, family) {
  if (Array.isArray(text)) return text.flat();
  if (!text || values.length > MOST_NUMBERS || dy < LINE) return [];
  let digits = 0;
  if (high < 100) digits = high < 10 ? 2 : 1;
  const numbers = [...values].map((value, i) => {
    if (value === -Infinity) return "−∞";
    return masked?.[i] || Number.isNaN(value) ? "" : fixed(value, digits);
  });
  const fits = (texts) => textWidth(texts, FONT, family) + 3 <= dx;
  if (fits(numbers)) return numbers;
  const brief = numbers.map((number) => number.replace(/^(−?)0\./, "$1.").replace(/^1\.00$/, "1"));
  if (low >= 0 && fits(brief)) return brief;
  const infinities = numbers.map((number) => (number === "−∞" ? number : ""));
  return fits(infinities) ? infinities : [];
}

export function writtenCells(matrix, box, family) {
  const [colours, width] = [palette(matrix.scale), matrix.shape[1]];
  return cellTexts(matrix, box, family).flatMap((text, i) => {
    if (!text) return [];
    const shade = shadeOf(matrix, i);
    const place = { x: ((i % width) + 0.5) * box.dx, y: (Math.floor(i / width) + 0.5) * box.dy };
    if (shade !== BLANK) place.class = isDark(colours[shade]) ? "on-dark" : "on-light";
    return svg("text", place, directed(text));
  });
}
