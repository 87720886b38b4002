// Small helpers for every view: elements, numbers, text widths and the theme.
// Text only ever enters the page as a text node.

const SVG = "http://www.w3.org/2000/svg";

export const MASKED = 65535; // in 16-bit cells; a weight of 1 is one less

/**
 * Attributes by name. A function listens for the event of that name.
 * @typedef {Record<string, string | number | boolean | ((event: never) => unknown)>} Attributes
 */
/** @typedef {Node | string | number} Child */
/** @typedef {{color: string, family: string, paper: string}} Look The text's colour and font, and what lies behind it. */
/** @typedef {{bdata: string, shape: string}} PackedArray A NumPy array in a header. */

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes
 */
export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, /** @type {EventListener} */ (value));
    else node.setAttribute(name, `${value}`);
  }
  return node;
}

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(node, attributes, children) {
  node.append(...children.map((child) => (typeof child === "number" ? `${child}` : child)));
  return setAttributes(node, attributes);
}

/**
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const html = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);

/**
 * @template {keyof SVGElementTagNameMap} Name
 * @param {Name} name
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS(SVG, name), attributes, children);

/**
 * The first element that matches. It is a bug if there is none.
 * @param {ParentNode} root
 * @param {string} selector
 */
export function find(root, selector) {
  const element = root.querySelector(selector);
  if (!element) throw new Error(`no element matches ${selector}`);
  return /** @type {HTMLElement} */ (element);
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 */
export const findAll = (root, selector) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/** @param {HTMLCanvasElement} canvas */
export const context2d = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** @param {number} count */
export const range = (count) => [...Array(count).keys()];

/**
 * The index of the largest value, or -1 if all are NaN or −∞.
 * @param {ArrayLike<number>} values
 */
export function argmax(values) {
  let [best, largest] = [-1, -Infinity];
  for (let i = 0; i < values.length; i++) {
    if (values[i] > largest) [best, largest] = [i, values[i]];
  }
  return best;
}

/** @param {string} text */
export function fromBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

/**
 * The numbers of a NumPy array in a header, flat.
 * @param {PackedArray} array
 */
export const floats = ({ bdata }) => new Float32Array(fromBase64(bdata).buffer);

/**
 * [red, green, blue] of "#rrggbb".
 * @param {string} hex
 */
const channels = (hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16));

/**
 * A function from 0…1 to [red, green, blue] along evenly spaced hex colours.
 * @param {string[]} stops
 * @returns {(value: number) => number[]}
 */
export function ramp(stops) {
  const rgb = stops.map(channels);
  return (value) => {
    const place = Math.min(Math.max(value, 0), 1) * (rgb.length - 1);
    const low = Math.min(Math.floor(place), rgb.length - 2);
    return rgb[low].map((c, i) => Math.round(c + (rgb[low + 1][i] - c) * (place - low)));
  };
}

export const PAPER = { light: "#ffffff", dark: "#0e1117" };

/**
 * WCAG's relative luminance, plus 0.05: the contrast of two colours is the ratio of these.
 * @param {number[]} rgb
 */
function brightness(rgb) {
  const [red, green, blue] = rgb.map((c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
}

/**
 * Whether white has more contrast with it than black has. The better one always has 4.5, as WCAG asks.
 * @param {number[]} rgb
 */
export const isDark = (rgb) => 1.05 / brightness(rgb) > brightness(rgb) / 0.05;

/**
 * The colour for text on that colour.
 * @param {number[]} rgb
 */
export const inkOn = (rgb) => (isDark(rgb) ? "#fff" : "#000");

/**
 * The CSS for a cell of that colour, with text that stands out on it.
 * @param {number[]} rgb
 */
export const shade = (rgb) => `background: rgb(${rgb.join(" ")}); color: ${inkOn(rgb)}; --quiet: 1`;

/**
 * A colour made darker or lighter until text in it can be read on `paper`. Both are "#rrggbb".
 * @param {string} colour
 * @param {string} paper
 */
export function readable(colour, paper) {
  const towardsInk = ramp([colour, isDark(channels(paper)) ? "#ffffff" : "#000000"]);
  const contrast = (/** @type {number[]} */ rgb) => {
    const ratio = brightness(rgb) / brightness(channels(paper));
    return Math.max(ratio, 1 / ratio);
  };
  const shades = range(21).map((step) => towardsInk(step / 20));
  return `rgb(${shades.find((rgb) => contrast(rgb) >= 5) ?? shades[20]})`;
}

/** @type {WeakMap<string[], Uint32Array>} */
const palettes = new WeakMap();

/**
 * One pixel for each 8-bit or 16-bit cell. The highest number marks a masked cell, drawn in grey.
 * @param {HTMLCanvasElement} canvas
 * @param {Uint8Array | Uint16Array} cells
 * @param {number} width
 * @param {string[]} stops
 * @param {number} maskedOpacity
 */
export function paint(canvas, cells, width, stops, maskedOpacity) {
  let palette = palettes.get(stops);
  if (!palette) {
    const colour = ramp(stops);
    palette = new Uint32Array(Uint8Array.from(range(255).flatMap((i) => [...colour(i / 254), 255])).buffer);
    palettes.set(stops, palette);
  }
  const [grey] = new Uint32Array(Uint8Array.of(138, 144, 156, 255 * maskedOpacity).buffer);
  const masked = 256 ** cells.BYTES_PER_ELEMENT - 1;
  const image = new ImageData(width, cells.length / width);
  const pixels = new Uint32Array(image.data.buffer);
  const toIndex = 254 / (masked - 1);
  for (let i = 0; i < cells.length; i++)
    pixels[i] = cells[i] === masked ? grey : palette[(cells[i] * toIndex + 0.5) | 0];
  context2d(Object.assign(canvas, { width, height: image.height })).putImageData(image, 0, 0);
}

const ruler = context2d(document.createElement("canvas"));

/**
 * Of the widest label, in pixels.
 * @param {string[]} labels
 * @param {number | string} size may begin with a weight, as in "bold 16"
 * @param {string} family
 */
export function textWidth(labels, size, family) {
  ruler.font = `${size}px ${family}`;
  return Math.ceil(Math.max(0, ...[...new Set(labels)].map((label) => ruler.measureText(label).width)));
}

/** @param {() => unknown} action */
export const afterPaint = (action) => requestAnimationFrame(() => setTimeout(() => setTimeout(action)));

/**
 * @param {Element} node
 * @returns {Look}
 */
export function theme(node) {
  const { color, fontFamily } = getComputedStyle(node);
  const dark = Number(color.match(/[\d.]+/)?.[0]) > 128; // a view that has left the page has no colour
  return { color, family: fontFamily, paper: dark ? PAPER.dark : PAPER.light };
}

/** How much larger the text is on a large projector. Heights grow by this twice, which makes `--lab-stretch`. */
export const zoom = () =>
  Math.sqrt(Number(getComputedStyle(document.documentElement).getPropertyValue("--lab-stretch")) || 1);

/**
 * Puts a choice into the address, or with null takes it out, without telling the server. The handout has its own way.
 * @param {string} name
 * @param {string | number | null | undefined} value
 */
export function remember(name, value) {
  if (!dispatchEvent(new CustomEvent("remember", { cancelable: true, detail: { name, value } }))) return;
  const url = new URL(location.href);
  if (value === null || value === undefined) url.searchParams.delete(name);
  else url.searchParams.set(name, `${value}`);
  if (url.href !== location.href) history.replaceState(history.state, "", url);
}
