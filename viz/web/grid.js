// A thumbnail of every head: a column for each layer and a row for each head, or sorted by score.
import { html, paint, ramp, range, shade } from "./shared.js";

function build(root, { shape: [layers, heads], scores, sort, words, scale }, choose) {
  const colour = ramp(scale);
  const top = scores && Math.max(1, ...scores);
  const buttons = range(layers * heads).map((index) => {
    const [layer, head] = [Math.floor(index / heads), index % heads];
    const name = `${words.layer} ${layer}, ${heads > 1 ? `${words.head} ${head}` : words.all_heads}`;
    const button = html("button", { title: name, "aria-label": name, "data-layer": layer,
      "data-head": head, click: () => choose(layer, head) }, html("i"));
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

/** Tab stops at one button of a grid, and the arrow keys move among them. */
export function moveFocus(root, event) {
  const buttons = [...root.querySelectorAll("button")];
  const across = buttons.filter((button) => button.offsetTop === buttons[0].offsetTop).length;
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (!move) return;
  event.preventDefault();
  buttons[buttons.indexOf(event.target) + move]?.focus();
}

/**
 * Returns functions that paint the thumbnails and mark the chosen one. One canvas lies behind all
 * the buttons: the browser would handle a canvas in each as a layer of its own, on every frame.
 */
export function grid(root, choose) {
  const [sheet, stamp] = [html("canvas"), html("canvas")];
  let buttons, built, repaint;
  root.addEventListener("keydown", (event) => moveFocus(root, event));
  new ResizeObserver(() => repaint?.()).observe(root);

  function paintSheet({ shape: [layers, heads], thumbnail: [height, width], scale }, thumbnails) {
    const slots = buttons.map((button) => button.querySelector("i"))
      .map(({ offsetLeft, offsetTop, offsetWidth }) => [offsetLeft, offsetTop, offsetWidth, offsetWidth]);
    const [right, bottom] = [0, 1].map((axis) => Math.max(...slots.map((slot) => slot[axis] + slot[2])));
    const sharpness = 2; // so that a thumbnail of 28 pixels still has one for each of 40 cells
    Object.assign(sheet, { width: right * sharpness, height: bottom * sharpness });
    sheet.style.width = `${right}px`;
    const pen = Object.assign(sheet.getContext("2d"), { imageSmoothingEnabled: false });
    pen.scale(sharpness, sharpness);
    const size = heads * height * width;
    for (const layer of range(layers)) { // all at once would be taller than a canvas may be
      paint(stamp, thumbnails.subarray(layer * size, (layer + 1) * size), width, scale, 0.43);
      for (const head of range(heads)) pen.drawImage(stamp, 0, head * height, width, height, ...slots[layer * heads + head]);
    }
  }

  return {
    paint(header, thumbnails) {
      const { shape, scores, sort, words } = header;
      const plan = JSON.stringify([shape.slice(0, 2), scores, sort, words]);
      if (plan !== built) buttons = build(root, header, choose);
      built = plan;
      root.prepend(sheet);
      (repaint = () => paintSheet(header, thumbnails))();
    },
    mark(index) {
      buttons.forEach((button, i) => {
        if (button.ariaPressed === String(i === index)) return;
        Object.assign(button, { ariaPressed: i === index, tabIndex: i === index ? 0 : -1 });
      });
    },
  };
}
