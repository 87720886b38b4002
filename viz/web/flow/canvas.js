// A canvas for the pen of shapes.js to draw on. On the page, tokens and glosses go to a layer of real text above it.
import { context2d } from "../common/shared.js";
import { fontOf } from "./shapes.js";
import { BASELINE } from "./svg.js";

/** @import { Paint, Surface } from "./shapes.js" */
/** @import { TextLayer } from "./svg.js" */

/** @type {WeakMap<number[][], ImageBitmap>} */
const bitmaps = new WeakMap();

/**
 * One pixel for each [red, green, blue].
 * @type {(colours: number[][], across: number) => ImageBitmap}
 */
function bitmapOf(colours, across) {
  let bitmap = bitmaps.get(colours);
  if (!bitmap) {
    const image = new OffscreenCanvas(across, colours.length / across);
    const pixels = Uint8ClampedArray.from(colours.flatMap((rgb) => [...rgb, 255]));
    image.getContext("2d")?.putImageData(new ImageData(pixels, across), 0, 0);
    bitmap = image.transferToImageBitmap();
    bitmaps.set(colours, bitmap);
  }
  return bitmap;
}

/** @implements {Surface} */
export class CanvasSurface {
  #font = "";
  /** @type {{key: string, image: ImageBitmap} | undefined} */
  #copy;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {{scale: number, margin?: number, family: string, textLayer?: TextLayer}} options
   *   `scale` is the canvas's pixels for each unit of the drawing, which begins `margin` units from its corner
   */
  constructor(canvas, { scale, margin = 0, family, textLayer }) {
    this.context = context2d(canvas);
    this.transform = new DOMMatrix().scale(scale).translate(margin, margin);
    this.family = family;
    this.textLayer = textLayer;
  }

  clear() {
    const { context } = this;
    context.resetTransform();
    context.clearRect(0, 0, context.canvas.width, context.canvas.height);
    context.setTransform(this.transform);
    context.imageSmoothingEnabled = false;
  }

  /** @param {Paint} paint for the current path */
  #apply({ colour, opacity, thickness, dashes }) {
    const { context } = this;
    context.globalAlpha = opacity;
    if (thickness === undefined) {
      context.fillStyle = colour;
      return context.fill();
    }
    context.strokeStyle = colour;
    context.lineWidth = thickness;
    context.setLineDash(dashes ?? []);
    context.stroke();
  }

  /** @type {Surface["box"]} */
  box(box, radius, paint) {
    this.context.beginPath();
    this.context.roundRect(...box, radius);
    this.#apply(paint);
  }

  /** @type {Surface["path"]} */
  path(path, paint) {
    this.context.beginPath();
    this.context.moveTo(...path[0][0]);
    for (const [, b, c, d] of path) this.context.bezierCurveTo(...b, ...c, ...d);
    this.#apply(paint);
  }

  /** @type {Surface["text"]} */
  text(writing, paint) {
    if (writing.role && this.textLayer) return this.textLayer.write(writing, paint);
    const { context } = this;
    const { text, at, size, bold, align, angle, halo } = writing;
    const font = fontOf(size, bold, this.family);
    if (font !== this.#font) context.font = font; // setting it is slow
    this.#font = font;
    Object.assign(context, { textAlign: align, globalAlpha: paint.opacity, fillStyle: paint.colour });
    context.translate(...at);
    context.rotate(angle);
    if (halo) {
      Object.assign(context, { strokeStyle: halo, lineWidth: 4, lineJoin: "round" }).setLineDash([]);
      context.strokeText(text, 0, BASELINE * size);
    }
    context.fillText(text, 0, BASELINE * size);
    context.setTransform(this.transform);
  }

  /** @type {Surface["cells"]} */
  cells(colours, across, shown, box, opacity) {
    const bitmap = bitmapOf(colours, across);
    this.context.globalAlpha = opacity;
    this.context.drawImage(bitmap, 0, 0, shown, bitmap.height, ...box);
  }

  /** @type {Surface["cached"]} */
  cached(key, right, draw) {
    const { context } = this;
    if (this.#copy?.key === key) {
      context.resetTransform();
      context.globalAlpha = 1;
      context.drawImage(this.#copy.image, 0, 0);
      return context.setTransform(this.transform);
    }
    draw();
    const image = new OffscreenCanvas(Math.ceil(this.transform.transformPoint({ x: right }).x), context.canvas.height);
    image.getContext("2d")?.drawImage(context.canvas, 0, 0);
    this.#copy = { key, image: image.transferToImageBitmap() };
  }
}
