// SVG for the pen of shapes.js to draw into: a whole picture for saving, and the page's layer of tokens and glosses.
import { languageOf } from "../common/gloss.js";
import { svg } from "../common/shared.js";

/** @import { Box, Paint, Surface, Writing } from "./shapes.js" */

export const BASELINE = 0.35; // how far below its middle a text stands, in ems
const ANCHORS = { left: "start", center: "middle", right: "end" };

/** @param {number} value */
const short = (value) => Math.round(value * 100) / 100;

/** @param {Box} box */
const placed = ([x, y, width, height]) => ({ x: short(x), y: short(y), width: short(width), height: short(height) });

/**
 * @param {Paint} paint
 * @returns {Record<string, string | number>}
 */
function painted({ colour, opacity, thickness, dashes }) {
  if (thickness === undefined) return { fill: colour, opacity: short(opacity) };
  const outline = { fill: "none", stroke: colour, "stroke-width": short(thickness), opacity: short(opacity) };
  return dashes ? { ...outline, "stroke-dasharray": dashes.join(" ") } : outline;
}

/** @type {(writing: Writing, paint: Paint) => Record<string, string | number>} */
function textAttributes({ text, at: [x, y], size, bold, align, angle, halo, role }, paint) {
  return {
    x: short(x),
    y: short(y + BASELINE * size),
    "font-size": size,
    "font-weight": bold ? 600 : 400,
    "text-anchor": ANCHORS[align],
    ...painted(paint),
    ...(role === "gloss" ? { class: role, lang: "en" } : languageOf(text)),
    ...(angle ? { transform: `rotate(${short((angle * 180) / Math.PI)} ${short(x)} ${short(y)})` } : {}),
    ...(halo ? { stroke: halo, "stroke-width": 4, "stroke-linejoin": "round", "paint-order": "stroke" } : {}),
  };
}

/** @implements {Surface} */
export class SvgSurface {
  node = svg("g");

  /** @type {Surface["box"]} */
  box(box, radius, paint) {
    this.node.append(svg("rect", { ...placed(box), rx: short(radius), ...painted(paint) }));
  }

  /** @type {Surface["path"]} */
  path(path, paint) {
    const curves = path.map((curve) => `C${curve.slice(1).flat().map(short).join(" ")}`);
    this.node.append(svg("path", { d: `M${path[0][0].map(short).join(" ")}${curves.join("")}`, ...painted(paint) }));
  }

  /** @type {Surface["text"]} */
  text(writing, paint) {
    const text = writing.text.replace(/^ | $/g, "\u00a0"); // SVG would drop a plain space at either end
    this.node.append(svg("text", textAttributes(writing, paint), text));
  }

  /** @type {Surface["cells"]} */
  cells(colours, across, shown, [x, y, width, height], opacity) {
    const group = svg("g", { opacity: short(opacity), "shape-rendering": "crispEdges" });
    const [wide, tall] = [width / shown, (height * across) / colours.length];
    colours.forEach((rgb, i) => {
      const [row, column] = [Math.floor(i / across), i % across];
      if (column >= shown) return;
      const box = placed([x + column * wide, y + row * tall, wide * Math.min(shown - column, 1), tall]);
      group.append(svg("rect", { ...box, fill: `rgb(${rgb})` }));
    });
    this.node.append(group);
  }

  /** @type {Surface["cached"]} */
  cached(_key, _right, draw) {
    draw();
  }
}

/** Text above the canvas, which a browser can search and translate. A frame replaces only the texts that changed. */
export class TextLayer {
  node = svg("svg", { class: "lab-flow-labels", "aria-hidden": "true" }); // the buttons over them have the same words
  /** @type {string[]} */
  #shown = [];
  #count = 0;

  /** @type {Surface["text"]} */
  write(writing, paint) {
    const i = this.#count++;
    const signature = JSON.stringify([writing, paint]);
    if (signature === this.#shown[i]) return;
    this.#shown[i] = signature;
    const text = svg("text", textAttributes(writing, paint), writing.text);
    if (i < this.node.children.length) this.node.children[i].replaceWith(text);
    else this.node.append(text);
  }

  /** Takes away what this frame did not write. */
  endFrame() {
    while (this.node.children.length > this.#count) this.node.lastChild?.remove();
    this.#shown.length = this.#count;
    this.#count = 0;
  }
}
