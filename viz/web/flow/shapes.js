// The pen that draws the flow's boxes, curves, text and strips of numbers, on a canvas or into an SVG.
import { context2d, PAPER, ramp } from "../common/shared.js";
import { partOf, rounded, straight } from "./motion.js";

/** @import { Look } from "../common/shared.js" */
/** @import { Path, Point } from "./motion.js" */
/** @import { Row } from "./pass.js" */

/** @typedef {{colour: string, opacity: number, thickness?: number, dashes?: number[]}} Paint It fills, or with `thickness` outlines. */
/** @typedef {[x: number, y: number, width: number, height: number]} Box */
/** @typedef {"left" | "center" | "right"} Align */

/**
 * @typedef {object} Writing a text in its place
 * @property {string} text
 * @property {Point} at
 * @property {number} size
 * @property {boolean} bold
 * @property {Align} align
 * @property {number} angle
 * @property {string} [halo] the colour of an outline that keeps it clear of the lines behind it
 * @property {"token" | "gloss"} [role]
 */

/**
 * @typedef {object} Surface what the pen draws on: see canvas.js and svg.js
 * @property {(box: Box, radius: number, paint: Paint) => void} box
 * @property {(path: Path, paint: Paint) => void} path
 * @property {(writing: Writing, paint: Paint) => void} text
 * @property {(colours: number[][], across: number, shown: number, box: Box, opacity: number) => void} cells
 *   a grid of colours, `across` to a row, of which the first `shown` in each row fill the box
 * @property {(key: string, right: number, draw: () => void) => void} cached
 *   for the first thing in a frame, left of `right`; while `key` stays the same, a copy may stand in for `draw`
 */

/**
 * @typedef {object} TextStyle
 * @property {number} [size]
 * @property {Colour} [colour]
 * @property {number} [opacity]
 * @property {Align} [align]
 * @property {boolean} [bold]
 * @property {number} [angle]
 * @property {number} [room] a wider text is cut short
 * @property {boolean} [halo]
 * @property {Writing["role"]} [role]
 */

// The text colours of common/style.css. A saved picture may need those of the theme that is not on the page.
const LIGHT = {
  query: "#a85400",
  key: "#0b756b",
  value: "#8240ba",
  line: "#2f5fcb",
  chosen: "#bd2c53",
  quiet: "#565d6b",
};
const DARK = {
  query: "#eb8f35",
  key: "#2db5a8",
  value: "#bb8ce3",
  line: "#82a7f5",
  chosen: "#ee819d",
  quiet: "#b0b6c2",
};
const SIGNED_ON_LIGHT = ["#1d5fa8", "#7fb2dc", "#eceef2", "#f09a7c", "#b3202f"];
const SIGNED_ON_DARK = ["#7cc4ff", "#2f6fb0", "#2a2f3a", "#b8503c", "#ffa07e"];
const TINTS = {
  input: "#d6456b",
  self: "#3b6fe0",
  cross: "#9b59d0",
  add: "#c4a000",
  norm: "#c4a000",
  ffn: "#2aa4cf",
  output: "#5a9e3a",
  grey: "#8a909c",
};
/** @typedef {keyof typeof LIGHT | keyof typeof TINTS | "ink" | "paper"} Colour */

const CELL = 6; // pixels for one number of a strip
const MASKED = [160, 165, 175];
const FAINTEST = 0.01;
const ruler = context2d(document.createElement("canvas"));

/** @type {(size: number, bold: boolean, family: string) => string} */
export const fontOf = (size, bold, family) => `${bold ? 600 : 400} ${size}px ${family}`;

export class Pen {
  opacity = 1;
  /** @type {object[]} the numbers that this frame shows, with their places, for tests to compare with the trace */
  marks = [];
  /** @type {object[]} */
  #cachedMarks = [];
  /** @type {Map<string, number>} */
  #widths = new Map();
  /** @type {Map<Row, number[][]>} */
  #shades = new Map();

  /**
   * @param {Surface} surface
   * @param {Look} look
   * @param {string[]} scale the colours of attention weights, which every figure shares
   */
  constructor(surface, look, scale) {
    const onLight = look.paper === PAPER.light;
    this.surface = surface;
    this.family = look.family;
    this.colours = { ...TINTS, ...(onLight ? LIGHT : DARK), ink: look.color, paper: look.paper };
    this.signed = ramp(onLight ? SIGNED_ON_LIGHT : SIGNED_ON_DARK);
    this.sequential = ramp(scale);
  }

  /**
   * Runs `draw` with all that it draws made fainter.
   * @param {number} opacity
   * @param {() => void} draw
   */
  faded(opacity, draw) {
    const before = this.opacity;
    this.opacity *= opacity;
    if (this.opacity > FAINTEST) draw();
    this.opacity = before;
  }

  /** @type {Surface["cached"]} */
  cached(key, right, draw) {
    this.surface.cached(key, right, () => {
      draw();
      this.#cachedMarks = this.marks;
    });
    this.marks = [...this.#cachedMarks];
  }

  /**
   * Nothing, if it would be too faint to see.
   * @type {(colour: Colour, opacity: number, thickness?: number) => Paint | undefined}
   */
  #paint(colour, opacity, thickness) {
    const shown = Math.min(opacity * this.opacity, 1);
    return shown > FAINTEST ? { colour: this.colours[colour], opacity: shown, thickness } : undefined;
  }

  /**
   * `solid`, `fill` and `edge` are the opacities of the page's colour behind it, of its inside and of its outline.
   * @param {Box} box
   * @param {{colour: Colour, fill?: number, edge?: number, thickness?: number, radius?: number, solid?: number}} style
   */
  box(box, { colour, fill = 0, edge = 0, thickness = 1, radius = 5, solid = 0 }) {
    if (box[2] <= 0 || box[3] <= 0) return;
    for (const paint of [
      this.#paint("paper", solid),
      this.#paint(colour, fill),
      this.#paint(colour, edge, thickness),
    ]) {
      if (paint) this.surface.box(box, radius, paint);
    }
  }

  /** @type {(box: Box, colour: Colour, opacity: number) => void} */
  rectangle(box, colour, opacity) {
    this.box(box, { colour, fill: opacity, radius: 0 });
  }

  /** @type {(centre: Point, radius: number, colour: Colour, opacity?: number) => void} */
  dot([x, y], radius, colour, opacity = 1) {
    this.box([x - radius, y - radius, 2 * radius, 2 * radius], { colour, fill: opacity, radius });
  }

  /**
   * @param {Path} path
   * @param {{colour: Colour, opacity?: number, thickness?: number, progress?: number}} style
   */
  curve(path, { colour, opacity = 1, thickness = 1, progress = 1 }) {
    const paint = this.#paint(colour, opacity, thickness);
    if (paint && progress > 0) this.surface.path(partOf(path, progress), paint);
  }

  /**
   * An arrow through the points, with rounded corners.
   * @param {Point[]} points
   * @param {{colour: Colour, opacity?: number, thickness?: number, head?: number, dashes?: number[]}} style
   */
  arrow(points, { colour, opacity = 1, thickness = 1.5, head = 5, dashes }) {
    const paint = this.#paint(colour, opacity);
    if (!paint) return;
    this.surface.path(rounded(points), { ...paint, thickness, dashes });
    const [before, [x, y]] = points.slice(-2);
    const angle = Math.atan2(y - before[1], x - before[0]);
    /** @type {(turn: number, length: number) => Point} */
    const corner = (turn, length) => [x + length * Math.cos(angle + turn), y + length * Math.sin(angle + turn)];
    const tip = corner(0, 0.4 * head);
    this.surface.path([straight(corner(2.4, head), tip), straight(tip, corner(-2.4, head))], paint);
  }

  /** @type {(text: string, size: number, bold?: boolean) => number} */
  measure(text, size, bold = false) {
    const key = `${bold} ${text}`;
    let width = this.#widths.get(key);
    if (width === undefined) {
      ruler.font = fontOf(16, bold, this.family);
      width = ruler.measureText(text).width / 16;
      this.#widths.set(key, width);
    }
    return width * size;
  }

  /** @type {(text: string, at: Point, style?: TextStyle) => void} */
  text(text, at, { size = 15, colour = "ink", opacity = 1, align = "center", bold = false, ...rest } = {}) {
    const { angle = 0, room = Infinity, role } = rest;
    const paint = this.#paint(colour, opacity);
    if (!paint || !text) return;
    const letters = [...text];
    let shown = text;
    while (letters.length > 1 && this.measure(shown, size, bold) > room + 0.5) {
      letters.pop();
      shown = `${letters.join("")}…`;
    }
    const halo = rest.halo ? this.colours.paper : undefined;
    this.surface.text({ text: shown, at, size: Math.round(size * 2) / 2, bold, align, angle, halo, role }, paint);
  }

  /** @param {Row} row gets a colour for each number, on a scale of its own that is centred on 0 */
  #shadesOf(row) {
    let shades = this.#shades.get(row);
    if (!shades) {
      const typical = Math.hypot(...row.values) / Math.sqrt(row.values.length) || 1;
      shades = row.values.map((value) => this.signed(0.5 + value / (3.6 * typical)));
      this.#shades.set(row, shades);
    }
    return shades;
  }

  /**
   * A vector's first numbers as coloured cells, as many as fit.
   * @type {(row: Row, centre: Point, width: number, height: number, style?: {opacity?: number, edge?: Colour}) => void}
   */
  strip(row, [x, y], width, height, { opacity = 1, edge } = {}) {
    const paint = this.#paint("grey", opacity);
    if (!row.values.length || height < 1 || !paint) return;
    const cells = Math.min(row.values.length, Math.max(width / CELL, 2));
    const [left, top] = [x - width / 2, y - height / 2];
    this.surface.cells(this.#shadesOf(row), row.values.length, cells, [left, top, width, height], paint.opacity);
    if (edge)
      this.box([left - 1, top - 1, width + 2, height + 2], { colour: edge, edge: opacity, thickness: 2, radius: 2 });
    this.marks.push({ type: "strip", ...row, left, top, width, height, cells });
  }

  /**
   * One head's weights from 0 to 1, a row for each query. Masked cells are grey.
   * @type {(rows: Row[], allowed: Row[], box: Box) => void}
   */
  map(rows, allowed, box) {
    const shades =
      this.#shades.get(rows[0]) ??
      rows.flatMap(({ values }, query) =>
        values.map((weight, key) => (allowed[query].values[key] ? this.sequential(weight) : MASKED)),
      );
    this.#shades.set(rows[0], shades);
    const keys = rows[0].values.length;
    this.surface.cells(shades, keys, keys, box, this.opacity);
    for (const row of rows) this.marks.push({ type: "map", ...row });
  }

  /**
   * A vector's first `count` numbers one below another, each printed on its colour.
   * @param {Row} row
   * @param {Point} top
   * @param {{width: number, count: number, cell: number, opacity: number, print?: (value: number) => string}} style
   */
  column(row, [x, top], { width, count, cell, opacity, print }) {
    const paper = this.#paint("paper", opacity);
    if (!row.values.length || !paper) return;
    const shades = this.#shadesOf(row);
    row.values.slice(0, count).forEach((value, i) => {
      const [left, y] = [x - width / 2, top + i * cell];
      this.surface.box([left, y, width, cell], 0, paper);
      this.surface.box([left, y, width, cell - 1], 0, { colour: `rgb(${shades[i]})`, opacity: paper.opacity * 0.5 });
      if (print && cell > 13) this.text(print(value), [x, y + cell / 2 - 0.5], { size: width > 50 ? 15 : 13, opacity });
    });
    this.marks.push({ type: "column", ...row });
  }
}
