// Draws boxes, text, curves and strips on a canvas. `canvas.marks` lists the numbers that are on it.
import { partOf } from "./motion.js";
import { isDark, ramp, theme } from "../common/shared.js";

const LIGHT = {
  query: "#c9650a",
  key: "#0c857a",
  value: "#9b59d0",
  line: "#2f5fcb",
  chosen: "#d6456b",
  quiet: "#626977",
  signed: ["#1d5fa8", "#7fb2dc", "#eceef2", "#f09a7c", "#b3202f"],
};
const DARK = {
  query: "#f59a3c",
  key: "#2cc4b5",
  value: "#bd8af0",
  line: "#7fa9f5",
  chosen: "#f0648a",
  quiet: "#a0a7b4",
  signed: ["#7cc4ff", "#2f6fb0", "#2a2f3a", "#b8503c", "#ffa07e"],
};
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
const CELL = 6; // pixels for one number of a strip
const MASKED = [160, 165, 175];

/** One pixel for each [red, green, blue]. */
function picture(cells, width) {
  const image = new OffscreenCanvas(width, cells.length / width);
  const pixels = Uint8ClampedArray.from(cells.flatMap((rgb) => [...rgb, 255]));
  image.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);
  return image.transferToImageBitmap();
}

export class Pen {
  /** `scale` holds the colours of attention weights, which every figure shares. */
  constructor(canvas, scale) {
    this.canvas = canvas;
    this.sequential = ramp(scale);
    this.context = canvas.getContext("2d");
  }

  /** Everything is drawn in units of `zoom` pixels, so that a projector gets larger type. */
  resize(width, height, zoom) {
    const { color, family, paper } = theme(this.canvas);
    const palette = isDark(color.match(/[\d.]+/g).map(Number)) ? LIGHT : DARK; // dark ink means a light page
    this.colours = { ...TINTS, ...palette, ink: color, paper };
    this.signed = ramp(palette.signed);
    this.family = family;
    this.widths = new Map();
    this.images = new Map();
    this.scale = zoom * devicePixelRatio;
    Object.assign(this.canvas, { width: Math.round(width * this.scale), height: Math.round(height * this.scale) });
    this.font = this.kept = undefined;
  }

  clear() {
    this.context.resetTransform();
    this.context.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.context.scale(this.scale, this.scale);
    this.context.imageSmoothingEnabled = false;
    this.canvas.marks = [];
    this.opacity = 1;
  }

  /** Runs `draw` with all that it draws made fainter. */
  faded(opacity, draw) {
    const before = this.opacity;
    this.opacity *= opacity;
    if (this.opacity > 0.01) draw();
    this.opacity = before;
  }

  /** For the first thing in a frame, left of `right`. While `key` stays the same, a copy stands in for `draw`. */
  still(key, right, draw) {
    const { canvas, context } = this;
    if (this.kept?.key === key) {
      const { image, marks } = this.kept;
      context.globalAlpha = 1;
      context.drawImage(image, 0, 0, image.width / this.scale, image.height / this.scale);
      canvas.marks.push(...marks);
      return;
    }
    draw();
    const image = new OffscreenCanvas(Math.ceil(right * this.scale), canvas.height);
    image.getContext("2d").drawImage(canvas, 0, 0);
    this.kept = { key, image: image.transferToImageBitmap(), marks: [...canvas.marks] };
  }

  /** Takes up a colour, and says whether it would show. */
  dip(colour, opacity) {
    if (opacity * this.opacity <= 0.01) return false;
    this.context.globalAlpha = Math.min(opacity * this.opacity, 1);
    this.context.fillStyle = this.context.strokeStyle = this.colours[colour];
    return true;
  }

  mark(mark) {
    this.canvas.marks.push(mark);
  }

  box(x, y, width, height, { colour, fill = 0, edge = 0, thickness = 1, radius = 5, solid = 0 }) {
    if (width <= 0 || height <= 0) return;
    const { context } = this;
    context.beginPath();
    context.roundRect(x, y, width, height, radius);
    context.lineWidth = thickness;
    if (this.dip("paper", solid)) context.fill();
    if (this.dip(colour, fill)) context.fill();
    if (this.dip(colour, edge)) context.stroke();
  }

  rectangle(x, y, width, height, colour, opacity) {
    if (this.dip(colour, opacity)) this.context.fillRect(x, y, width, height);
  }

  dot([x, y], radius, colour, opacity = 1) {
    if (!this.dip(colour, opacity)) return;
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    this.context.fill();
  }

  curve(path, { colour, opacity = 1, thickness = 1, progress = 1 }) {
    if (progress <= 0 || !this.dip(colour, opacity)) return;
    const { context } = this;
    context.beginPath();
    context.moveTo(...path[0][0]);
    for (const [, b, c, d] of partOf(path, progress)) context.bezierCurveTo(b[0], b[1], c[0], c[1], d[0], d[1]);
    context.lineWidth = thickness;
    context.stroke();
  }

  /** An arrow through the points, with rounded corners. */
  wire(points, { colour = "grey", opacity = 1, thickness = 1.5, head = 5, dashes = [] } = {}) {
    if (!this.dip(colour, opacity)) return;
    const { context } = this;
    const [before, [x, y]] = points.slice(-2);
    context.beginPath();
    context.moveTo(...points[0]);
    for (let i = 1; i < points.length - 1; i++) context.arcTo(...points[i], ...points[i + 1], 5);
    context.lineTo(x, y);
    context.lineWidth = thickness;
    context.setLineDash(dashes);
    context.stroke();
    context.setLineDash([]);
    const angle = Math.atan2(y - before[1], x - before[0]);
    context.beginPath();
    for (const turn of [0, 2.4, -2.4])
      context.lineTo(
        x + head * Math.cos(angle + turn) * (turn ? 1 : 0.4),
        y + head * Math.sin(angle + turn) * (turn ? 1 : 0.4),
      );
    context.fill();
  }

  setFont(size, bold) {
    const font = `${bold ? 600 : 400} ${size}px ${this.family}`;
    if (font !== this.font) this.context.font = this.font = font;
  }

  measure(text, size, bold = false) {
    const key = `${bold} ${text}`;
    if (!this.widths.has(key)) {
      this.setFont(16, bold);
      this.widths.set(key, this.context.measureText(text).width / 16);
    }
    return this.widths.get(key) * size;
  }

  /** Text that is wider than `room` is cut short. A `halo` keeps it clear of the lines behind it. */
  text(
    text,
    x,
    y,
    {
      size = 15,
      colour = "ink",
      opacity = 1,
      align = "center",
      bold = false,
      angle = 0,
      room = Infinity,
      halo = false,
    } = {},
  ) {
    const letters = [...text];
    while (letters.length > 1 && this.measure(text, size, bold) > room + 0.5) {
      letters.pop();
      text = `${letters.join("")}…`;
    }
    const { context } = this;
    this.setFont(Math.round(size * 2) / 2, bold);
    Object.assign(context, { textAlign: align, textBaseline: "middle", lineWidth: 4, lineJoin: "round" });
    context.translate(x, y);
    context.rotate(angle);
    if (halo && this.dip("paper", opacity)) context.strokeText(text, 0, 1);
    if (this.dip(colour, opacity)) context.fillText(text, 0, 1);
    context.setTransform(this.scale, 0, 0, this.scale, 0, 0);
  }

  /** A colour for each number. Every vector has a scale of its own, centred on 0. */
  shades({ values }) {
    const typical = Math.hypot(...values) / Math.sqrt(values.length) || 1;
    return values.map((value) => this.signed(0.5 + value / (3.6 * typical)));
  }

  /** A vector's first numbers as coloured cells, as many as fit, centred on a point. */
  strip(row, [x, y], width, height, { opacity = 1, edge } = {}) {
    if (!row || height < 1 || !this.dip("grey", opacity)) return;
    const cells = Math.min(row.values.length, Math.max(width / CELL, 2));
    const [left, top] = [x - width / 2, y - height / 2];
    if (!this.images.has(row)) this.images.set(row, picture(this.shades(row), row.values.length));
    this.context.drawImage(this.images.get(row), 0, 0, cells, 1, left, top, width, height);
    if (edge)
      this.box(left - 1, top - 1, width + 2, height + 2, { colour: edge, edge: opacity, thickness: 2, radius: 2 });
    this.mark({ type: "strip", ...row, left, top, width, height, cells });
  }

  /** One head's weights from 0 to 1, a row for each query. Masked cells are grey. */
  map(rows, allowed, x, y, side) {
    if (!this.dip("grey", 1)) return;
    if (!this.images.has(rows[0])) {
      const cells = rows.flatMap((row, query) =>
        row.values.map((weight, key) => (allowed[query].values[key] ? this.sequential(weight) : MASKED)),
      );
      this.images.set(rows[0], picture(cells, rows[0].values.length));
    }
    this.context.drawImage(this.images.get(rows[0]), x, y, side, side);
    for (const row of rows) this.mark({ type: "map", ...row });
  }

  /** A vector as a column of printed numbers, each on its colour. */
  column(row, [x, top], width, count, cell, { opacity = 1, print }) {
    if (!row) return;
    const shades = this.shades(row);
    row.values.slice(0, count).forEach((value, i) => {
      if (!this.dip("paper", opacity)) return;
      this.context.fillRect(x - width / 2, top + i * cell, width, cell);
      this.context.globalAlpha *= 0.62;
      this.context.fillStyle = `rgb(${shades[i]})`;
      this.context.fillRect(x - width / 2, top + i * cell, width, cell - 1);
      if (print && cell > 13)
        this.text(print(value), x, top + (i + 0.5) * cell - 0.5, { size: width > 50 ? 15 : 13, opacity });
    });
    this.mark({ type: "column", ...row });
  }
}
