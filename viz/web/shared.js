// Small helpers for every view. Text only ever enters the page as a text node.

const SVG = "http://www.w3.org/2000/svg";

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

/** Splits what `payload.pack` joined. */
export function unpack(bytes) {
  const length = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(4, 4 + length)));
  return { header, body: new Uint8Array(bytes.subarray(4 + length)) };
}

/** A function from 0…1 to [red, green, blue] along evenly spaced hex colours. */
export function ramp(stops) {
  const rgb = stops.map((hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16)));
  return (value) => {
    const place = Math.min(Math.max(value, 0), 1) * (rgb.length - 1);
    const low = Math.min(Math.floor(place), rgb.length - 2);
    return rgb[low].map((c, i) => Math.round(c + (rgb[low + 1][i] - c) * (place - low)));
  };
}

/** The CSS for a cell of that colour, with text that stands out on it. */
export function shade([red, green, blue]) {
  const dark = 0.3 * red + 0.59 * green + 0.11 * blue < 140;
  return `background: rgb(${red} ${green} ${blue}); color: ${dark ? "#fff" : "#1c2030"}`;
}

export function theme(node) {
  const { color, fontFamily } = getComputedStyle(node);
  const dark = Number(color.match(/[\d.]+/)?.[0]) > 128; // a view that has left the page has no colour
  return { color, family: fontFamily, paper: dark ? "#0e1117" : "#ffffff" };
}

/** Puts a choice into the address without telling the server. */
export function remember(name, value) {
  const url = new URL(location);
  url.searchParams.set(name, value);
  history.replaceState(history.state, "", url);
}
