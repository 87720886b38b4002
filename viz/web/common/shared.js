// Small helpers for every view. Text only ever enters the page as a text node.

const SVG = "http://www.w3.org/2000/svg";

export const MASKED = 65535; // in 16-bit cells; a weight of 1 is one less

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export const html = (name, attributes = {}, ...children) =>
  fill(document.createElement(name), attributes, children);

export const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS(SVG, name), attributes, children);

export const range = (count) => [...Array(count).keys()];

export function fromBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

/** The numbers of a NumPy array in a header, flat. */
export const floats = ({ bdata }) => new Float32Array(fromBase64(bdata).buffer);

/** A function from 0…1 to [red, green, blue] along evenly spaced hex colours. */
export function ramp(stops) {
  const rgb = stops.map((hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16)));
  return (value) => {
    const place = Math.min(Math.max(value, 0), 1) * (rgb.length - 1);
    const low = Math.min(Math.floor(place), rgb.length - 2);
    return rgb[low].map((c, i) => Math.round(c + (rgb[low + 1][i] - c) * (place - low)));
  };
}

export const isDark = ([red, green, blue]) => 0.3 * red + 0.59 * green + 0.11 * blue < 140;

/** The CSS for a cell of that colour, with text that stands out on it. */
export const shade = (rgb) => `background: rgb(${rgb.join(" ")}); color: ${isDark(rgb) ? "#fff" : "#1c2030"}`;

const palettes = new WeakMap();

/** One pixel for each 8-bit or 16-bit cell. The highest number marks a masked cell, drawn in grey. */
export function paint(canvas, cells, width, stops, maskedOpacity) {
  if (!palettes.has(stops)) {
    const colour = ramp(stops);
    palettes.set(stops, new Uint32Array(Uint8Array.from(range(255).flatMap((i) => [...colour(i / 254), 255])).buffer));
  }
  const palette = palettes.get(stops);
  const [grey] = new Uint32Array(Uint8Array.of(138, 144, 156, 255 * maskedOpacity).buffer);
  const masked = 256 ** cells.BYTES_PER_ELEMENT - 1;
  const image = new ImageData(width, cells.length / width);
  const pixels = new Uint32Array(image.data.buffer);
  const toIndex = 254 / (masked - 1);
  for (let i = 0; i < cells.length; i++) pixels[i] = cells[i] === masked ? grey : palette[(cells[i] * toIndex + 0.5) | 0];
  Object.assign(canvas, { width, height: image.height }).getContext("2d").putImageData(image, 0, 0);
}

const ruler = document.createElement("canvas").getContext("2d");

/** Of the widest label, in pixels. `size` may begin with a weight, as in "bold 16". */
export function textWidth(labels, size, family) {
  ruler.font = `${size}px ${family}`;
  return Math.ceil(Math.max(...[...new Set(labels)].map((label) => ruler.measureText(label).width)));
}

export const afterPaint = (action) => requestAnimationFrame(() => setTimeout(() => setTimeout(action)));

export function theme(node) {
  const { color, fontFamily } = getComputedStyle(node);
  const dark = Number(color.match(/[\d.]+/)?.[0]) > 128; // a view that has left the page has no colour
  return { color, family: fontFamily, paper: dark ? "#0e1117" : "#ffffff" };
}

/** How much larger the text is on a large projector. Heights grow by this twice, which makes `--lab-stretch`. */
export const zoom = () => Math.sqrt(getComputedStyle(document.documentElement).getPropertyValue("--lab-stretch") || 1);

/** Puts a choice into the address, or with null takes it out, without telling the server. The handout has its own way. */
export function remember(name, value) {
  if (!dispatchEvent(new CustomEvent("remember", { cancelable: true, detail: { name, value } }))) return;
  const url = new URL(location);
  if (value === null || value === undefined) url.searchParams.delete(name);
  else url.searchParams.set(name, value);
  if (url.href !== location.href) history.replaceState(history.state, "", url);
}
