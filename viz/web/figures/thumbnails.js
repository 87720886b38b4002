// A thumbnail of every head: a column for each layer and a row for each head, or sorted by score.

import { context2d, find, findAll, html, paint, ramp, range, shade, svg } from "../common/shared.js";
import { filled, fixed, joined } from "../common/text.js";
import { vectorCells } from "./map-cells.js";

/** @typedef {import("./explorer.js").ExplorerHeader} ExplorerHeader */
/** @typedef {(layer: number, head: number) => void} Choose */

const MASKED_THUMBNAIL = 255;
/** @param {number[]} scores */
const byScore = (scores) => range(scores.length).sort((a, b) => scores[b] - scores[a]);

/**
 * The grid as a picture to save. Sorted, it fills a page's shape rather than the screen's narrow column.
 * @param {ExplorerHeader} header
 * @param {Uint8Array} thumbnails
 */
function picture({ shape: [layers, heads], thumbnail, scores, sort, scale, wording }, thumbnails) {
  const [side, line, size] = [64, 20, thumbnail[0] * thumbnail[1]];
  const [dx, dy] = [side + 8, side + 8 + (sort ? line : 0) + (scores ? line : 0)];
  const [left, top] = sort ? [0, 1.5 * line] : [1.5 * line, 2.5 * line];
  const across = sort ? Math.ceil(Math.sqrt(2 * layers * heads)) : layers;
  const order =
    sort && scores
      ? byScore(scores)
      : range(heads).flatMap((head) => range(layers).map((layer) => layer * heads + head));
  const text = (/** @type {number} */ x, /** @type {number} */ y, /** @type {string | number} */ content) =>
    svg("text", { x, y, "text-anchor": "middle" }, content);
  const tiles = order.map((index, place) => {
    const values = thumbnails.subarray(index * size, (index + 1) * size);
    const matrix = {
      shape: thumbnail,
      values,
      masked: [...values].map((value) => value === MASKED_THUMBNAIL),
      scale,
      low: 0,
      high: 254,
    };
    const [x, y] = [left + (place % across) * dx, top + Math.floor(place / across) * dy + (sort ? line : 0)];
    return svg(
      "g",
      { transform: `translate(${x} ${y})` },
      svg("rect", { width: side, height: side, fill: "#8a909c", "fill-opacity": 0.43, stroke: "#8a909c" }),
      vectorCells(matrix, { dx: side / thumbnail[1], dy: side / thumbnail[0] }),
      sort ? text(side / 2, -line / 2, `${Math.floor(index / heads)}·${index % heads}`) : "",
      scores ? text(side / 2, side + line / 2, fixed(scores[index], 2)) : "",
    );
  });
  const numbers = sort
    ? []
    : [
        ...range(layers).map((layer) => text(left + layer * dx + side / 2, top - line / 2, layer)),
        ...range(heads).map((head) => text(line / 2, top + head * dy + side / 2, head)),
      ];
  const shape = { width: Math.max(left + across * dx, 200), height: top + Math.ceil(order.length / across) * dy };
  return svg(
    "svg",
    { ...shape, fill: "currentColor", "font-size": 15 },
    svg("text", { y: line / 2 }, sort ? wording.sorted : wording.grid),
    ...numbers,
    ...tiles,
  );
}

/**
 * @param {HTMLElement} root
 * @param {ExplorerHeader} header
 * @param {Choose} choose
 */
function build(root, { shape: [layers, heads], scores, sort, lens, wording, scale }, choose) {
  const colour = ramp(scale);
  const top = Math.max(1, ...(scores ?? []));
  const buttons = range(layers * heads).map((index) => {
    const [layer, head] = [Math.floor(index / heads), index % heads];
    const name = joined(
      filled(wording.layer_number, { layer }),
      heads === 1 && lens ? lens : filled(wording.head_number, { head }),
    );
    const button = html(
      "button",
      { title: name, "aria-label": name, "data-layer": layer, "data-head": head, click: () => choose(layer, head) },
      html("i"),
    );
    if (sort) button.prepend(html("span", {}, `${layer}·${head}`));
    if (scores) {
      button.append(html("span", { style: shade(colour(scores[index] / top)) }, fixed(scores[index], 2)));
    }
    return button;
  });
  const side = scores ? 44 : Math.max(28, Math.min(heads > 1 ? 64 : 96, 440 / heads - 5, 400 / layers - 5));
  root.style.setProperty("--side", `${Math.floor(side)}px`);
  if (sort && scores) {
    root.style.gridTemplateColumns = "repeat(5, auto)";
    root.replaceChildren(...byScore(scores).map((i) => buttons[i]));
  } else {
    root.style.gridTemplateColumns = `repeat(${layers + 1}, auto)`;
    root.replaceChildren(
      html("span"),
      ...range(layers).map((layer) => html("span", {}, layer)),
      ...range(heads).flatMap((head) => [
        html("span", {}, heads > 1 ? head : ""),
        ...range(layers).map((layer) => buttons[layer * heads + head]),
      ]),
    );
  }
  return buttons;
}

/**
 * Tab stops at one button of a grid, and the arrow keys move among them.
 * @param {HTMLElement} root
 * @param {KeyboardEvent} event
 */
export function moveFocus(root, event) {
  const buttons = findAll(root, "button");
  const across = buttons.filter((button) => button.offsetTop === buttons[0].offsetTop).length;
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (!move) return;
  event.preventDefault();
  buttons[buttons.indexOf(/** @type {HTMLElement} */ (event.target)) + move]?.focus();
}

/**
 * Returns functions that paint the thumbnails, mark the chosen one and make a picture to save. One canvas
 * lies behind all the buttons: the browser would handle a canvas in each as a layer of its own, on every frame.
 * @param {HTMLElement} root
 * @param {Choose} choose
 */
export function thumbnailGrid(root, choose) {
  const [sheet, stamp] = [html("canvas"), html("canvas")];
  /** @type {HTMLButtonElement[]} */
  let buttons = [];
  /** @type {[ExplorerHeader, Uint8Array]} */
  let latest;
  let built = "";
  root.addEventListener("keydown", (event) => moveFocus(root, event));
  new ResizeObserver(() => latest && root.isConnected && paintSheet(...latest)).observe(root);

  /**
   * @param {ExplorerHeader} header
   * @param {Uint8Array} thumbnails
   */
  function paintSheet({ shape: [layers, heads], thumbnail: [height, width], scale }, thumbnails) {
    const slots = buttons
      .map((button) => find(button, "i"))
      .map(({ offsetLeft, offsetTop, offsetWidth }) => [offsetLeft, offsetTop, offsetWidth]);
    const [right, bottom] = [0, 1].map((axis) => Math.max(...slots.map((slot) => slot[axis] + slot[2])));
    const sharpness = 2; // so that a thumbnail of 28 pixels still has one for each of 40 cells
    Object.assign(sheet, { width: right * sharpness, height: bottom * sharpness });
    sheet.style.width = `${right}px`;
    const pen = Object.assign(context2d(sheet), { imageSmoothingEnabled: false });
    pen.scale(sharpness, sharpness);
    const size = heads * height * width;
    for (const layer of range(layers)) {
      // all at once would be taller than a canvas may be
      paint(stamp, thumbnails.subarray(layer * size, (layer + 1) * size), width, scale, 0.43);
      for (const head of range(heads)) {
        const [x, y, side] = slots[layer * heads + head];
        pen.drawImage(stamp, 0, head * height, width, height, x, y, side, side);
      }
    }
  }

  return {
    /**
     * @param {ExplorerHeader} header
     * @param {Uint8Array} thumbnails
     */
    paint(header, thumbnails) {
      const { shape, scores, sort, lens, wording } = header;
      const plan = JSON.stringify([shape.slice(0, 2), scores, sort, lens, wording.grid]);
      if (plan !== built) buttons = build(root, header, choose);
      built = plan;
      root.prepend(sheet);
      latest = [header, thumbnails];
      paintSheet(...latest);
    },
    picture: () => picture(...latest),
    /** @param {number} index */
    mark(index) {
      buttons.forEach((button, i) => {
        if (button.ariaPressed === String(i === index)) return;
        Object.assign(button, { ariaPressed: i === index, tabIndex: i === index ? 0 : -1 });
      });
    },
  };
}
