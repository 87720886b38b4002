// Saves drawings as PNG in the browser, which has the fonts that Chinese needs.
import { html, theme } from "./shared.js";

const SCALE = 2;
const STYLES = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity",
  "stroke-dasharray", "opacity", "visibility", "font", "text-anchor", "dominant-baseline"];

function paper(node, width, height) {
  const canvas = html("canvas", { width: width * SCALE, height: height * SCALE });
  const pen = canvas.getContext("2d");
  pen.scale(SCALE, SCALE);
  pen.fillStyle = theme(node).paper;
  pen.fillRect(0, 0, width, height);
  return pen;
}

function download(pen, name) {
  html("a", { href: pen.canvas.toDataURL(), download: `${name}.png` }).click();
}

async function saveSvg(drawing, name) {
  const { width, height } = drawing.getBoundingClientRect();
  const copy = drawing.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  drawing.querySelectorAll("*").forEach((node, i) => {
    const style = getComputedStyle(node);
    for (const name of STYLES) copies[i].style.setProperty(name, style.getPropertyValue(name));
  });
  copy.setAttribute("width", width);
  copy.setAttribute("height", height);
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
  await image.decode();
  const pen = paper(drawing, width, height);
  pen.drawImage(image, 0, 0, width, height);
  download(pen, name);
}

/** Copies the canvases and the labels inside `root`, each where it stands. */
function saveCanvases(root, name) {
  const origin = root.getBoundingClientRect();
  const pen = paper(root, root.scrollWidth, root.scrollHeight);
  Object.assign(pen, { imageSmoothingEnabled: false, textAlign: "center", textBaseline: "middle" });
  for (const node of root.querySelectorAll("canvas, span")) {
    const { left, top, width, height } = node.getBoundingClientRect();
    const [x, y] = [left - origin.left + root.scrollLeft, top - origin.top + root.scrollTop];
    if (node instanceof HTMLCanvasElement) {
      pen.drawImage(node, x, y, width, height);
      continue;
    }
    const style = getComputedStyle(node);
    pen.fillStyle = style.backgroundColor;
    pen.fillRect(x, y, width, height);
    Object.assign(pen, { fillStyle: style.color, font: `${style.fontSize} ${style.fontFamily}` });
    pen.fillText(node.textContent, x + width / 2, y + height / 2);
  }
  download(pen, name);
}

/** `find` gives the drawing at the moment of the click. */
export function pngButton(find, name) {
  const click = () => (find() instanceof SVGElement ? saveSvg : saveCanvases)(find(), name);
  return html("button", { class: "lab-save", click }, "PNG");
}
