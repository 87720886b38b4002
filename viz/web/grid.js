// A thumbnail of every head: a column for each layer and a row for each head, or sorted by score.
import { html, ramp, range, shade } from "./shared.js";

const MASKED = 255;

function paint(canvas, cells, palette) {
  const image = new ImageData(canvas.width, canvas.height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < cells.length; i++) pixels[i] = palette[cells[i]];
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function makePalette(colour) {
  const entries = range(256).flatMap((i) => (i === MASKED ? [138, 144, 156, 110] : [...colour(i / 254), 255]));
  return new Uint32Array(Uint8Array.from(entries).buffer);
}

function build(root, { shape: [layers, heads], scores, sort, words, scale }, choose) {
  const colour = ramp(scale);
  const top = scores && Math.max(1, ...scores);
  const buttons = range(layers * heads).map((index) => {
    const [layer, head] = [Math.floor(index / heads), index % heads];
    const name = `${words.layer} ${layer}, ${heads > 1 ? `${words.head} ${head}` : words.all_heads}`;
    const button = html("button", { title: name, "aria-label": name, "data-layer": layer,
      "data-head": head, click: () => choose(layer, head) }, html("canvas"));
    if (sort) button.prepend(html("span", {}, `${layer}·${head}`));
    if (scores) {
      button.append(html("span", { style: shade(colour(scores[index] / top)) }, scores[index].toFixed(2)));
    }
    return button;
  });
  const side = scores ? 44 : Math.max(28, Math.min(heads > 1 ? 64 : 96, 440 / heads - 5, 400 / layers - 5));
  root.style.setProperty("--side", `${Math.floor(side)}px`);
  if (sort) {
    root.style.gridTemplateColumns = "repeat(5, auto)";
    root.replaceChildren(...range(buttons.length).sort((a, b) => scores[b] - scores[a]).map((i) => buttons[i]));
  } else {
    root.style.gridTemplateColumns = `repeat(${layers + 1}, auto)`;
    root.replaceChildren(html("span"), ...range(layers).map((layer) => html("span", {}, layer)),
      ...range(heads).flatMap((head) => [html("span", {}, heads > 1 ? head : ""),
        ...range(layers).map((layer) => buttons[layer * heads + head])]));
  }
  return buttons;
}

/** Returns functions that paint the thumbnails and mark the chosen one. */
export function grid(root, choose) {
  let buttons, built;
  return {
    paint(header, thumbnails) {
      const { shape, scores, sort, words } = header;
      const plan = JSON.stringify([shape.slice(0, 2), scores, sort, words]);
      if (plan !== built) buttons = build(root, header, choose);
      built = plan;
      const [height, width] = header.thumbnail;
      const palette = makePalette(ramp(header.scale));
      buttons.forEach((button, i) => {
        const canvas = Object.assign(button.querySelector("canvas"), { width, height });
        paint(canvas, thumbnails.subarray(i * width * height, (i + 1) * width * height), palette);
      });
    },
    mark(index) {
      buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === index));
    },
  };
}
