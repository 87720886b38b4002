// Saves drawings in the browser, which has the fonts that Chinese needs.
import { html, svg, theme } from "./shared.js";

const SCALE = 2;
const STYLES = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity",
  "stroke-dasharray", "opacity", "visibility", "font", "text-anchor", "dominant-baseline"];

function paper(node, width, height) {
  const canvas = html("canvas", { width: width * SCALE, height: height * SCALE });
  const pen = canvas.getContext("2d");
  pen.scale(SCALE, SCALE);
  pen.imageSmoothingEnabled = false;
  pen.fillStyle = theme(node).paper;
  pen.fillRect(0, 0, width, height);
  return pen;
}

const download = (href, name) => html("a", { href, download: name }).click();

/** The address of a copy of `drawing` that needs no style sheet. `behind` is a canvas under it. */
function standalone(drawing, behind) {
  const { left, top, width, height } = drawing.getBoundingClientRect();
  const copy = drawing.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  drawing.querySelectorAll("*").forEach((node, i) => {
    const style = getComputedStyle(node);
    for (const name of STYLES) copies[i].style.setProperty(name, style.getPropertyValue(name));
  });
  if (behind) {
    const place = behind.getBoundingClientRect();
    const pen = paper(drawing, place.width, place.height); // enlarged here, as viewers would blur it
    pen.drawImage(behind, 0, 0, place.width, place.height);
    copy.prepend(svg("image", { href: pen.canvas.toDataURL(), x: place.left - left, y: place.top - top,
      width: place.width, height: place.height }));
  }
  copy.prepend(svg("rect", { width, height, fill: theme(drawing).paper }));
  copy.setAttribute("width", width);
  copy.setAttribute("height", height);
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
}

async function saveDrawing(drawing, name, behind) {
  const { width, height } = drawing.getBoundingClientRect();
  const image = Object.assign(new Image(), { src: standalone(drawing, behind) });
  await image.decode();
  const pen = paper(drawing, width, height);
  pen.drawImage(image, 0, 0, width, height);
  download(pen.canvas.toDataURL(), `${name}.png`);
}

/** Copies the canvases and the labels inside `root`, each where it stands. */
function saveCanvases(root, name) {
  const origin = root.getBoundingClientRect();
  const pen = paper(root, root.scrollWidth, root.scrollHeight);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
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
  download(pen.canvas.toDataURL(), `${name}.png`);
}

export const saveButton = (label, click) => html("button", { class: "lab-save", click }, label);

/** `find` gives the drawing at the moment of the click. */
export const pngButton = (find, name, behind) =>
  saveButton("PNG", () => (find() instanceof SVGElement ? saveDrawing : saveCanvases)(find(), name, behind));

export const drawingButtons = (find, name, behind) => html("div", { class: "lab-tools" },
  pngButton(find, name, behind), saveButton("SVG", () => download(standalone(find(), behind), `${name}.svg`)));
