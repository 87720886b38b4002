// A switch for every head, coloured by how much the loss changes without it.

import { description } from "../common/description.js";
import { saveButtons } from "../common/save.js";
import { findAll, html, inkOn, ramp, range, svg } from "../common/shared.js";
import { fixed, headName, joined } from "../common/text.js";
import { headNumbers } from "./head-numbers.js";
import { moveFocus } from "./thumbnails.js";

/**
 * As `figures/switches.py` makes it. Heads are named as in "cross.2.1".
 * @typedef {import("../common/main.js").Header & {
 *   shapes: Record<string, number[]>, choices: {off: string}, changes: Record<string, number>,
 * }} SwitchesHeader
 */
/** @typedef {{label: string, rgb?: number[]}} Tile */

const [WIDTH, HEIGHT] = [60, 30]; // of a tile in a saved picture

/**
 * One kind's tiles as a picture to save. `tile(layer, head)` gives its text and its colour, if it has one.
 * @param {number[]} shape
 * @param {(layer: number, head: number) => Tile} tile
 * @param {string} caption
 */
function picture([layers, heads], tile, caption) {
  /** @type {(column: number, row: number, content: string | number, fill?: string) => SVGElement} */
  const text = (column, row, content, fill = "currentColor") =>
    svg("text", { x: (column + 1) * WIDTH, y: (row + 2.5) * HEIGHT, fill, "text-anchor": "middle" }, content);
  const tiles = range(layers).flatMap((layer) =>
    range(heads).flatMap((head) => {
      const { label, rgb = [222, 230, 248] } = tile(layer, head);
      const box = {
        x: (layer + 0.5) * WIDTH + 2,
        y: (head + 2) * HEIGHT + 2,
        width: WIDTH - 4,
        height: HEIGHT - 4,
        rx: 4,
      };
      return [svg("rect", { ...box, fill: `rgb(${rgb})` }), text(layer, head, label, inkOn(rgb))];
    }),
  );
  return svg(
    "svg",
    { width: Math.max(layers + 0.5, 3) * WIDTH, height: (heads + 2) * HEIGHT, "font-size": 15 },
    svg("text", { y: HEIGHT / 2, fill: "currentColor" }, caption),
    ...tiles,
    ...range(layers).map((layer) => text(layer, -1, layer)),
    ...range(heads).map((head) => text(-0.75, head, head)),
  );
}

/**
 * @param {HTMLElement} root
 * @param {import("../common/main.js").Send} send
 */
export default function switches(root, send) {
  root.classList.add("lab-switches");
  return (/** @type {SwitchesHeader} */ header) => {
    const {
      shapes,
      choices: { off },
      changes,
      scale,
      wording,
    } = header;
    const colour = ramp(scale);
    const widest = Math.max(1e-6, ...Object.values(changes).map(Math.abs));
    const chosen = new Set(off.split(",").filter(Boolean));
    /** @type {(name: string) => Tile} */
    const look = (name) =>
      name in changes
        ? { label: fixed(changes[name], 2), rgb: colour(0.5 + changes[name] / widest / 2) }
        : { label: "" };

    /**
     * @param {string} kind
     * @param {number} layer
     * @param {number} head
     */
    function button(kind, layer, head) {
      const name = `${kind}.${layer}.${head}`;
      const { label, rgb } = look(name);
      return html(
        "button",
        {
          "data-name": name,
          "aria-pressed": chosen.has(name),
          tabindex: layer || head ? -1 : 0,
          "aria-label": joined(headName({ kind, layer, head }, wording), label),
          style: rgb ? `--tile: rgb(${rgb}); --tile-ink: ${inkOn(rgb)}` : "",
          click(/** @type {{currentTarget: HTMLElement}} */ { currentTarget }) {
            if (!chosen.delete(name)) chosen.add(name);
            currentTarget.ariaPressed = `${chosen.has(name)}`;
            root.dataset.off = [...chosen].sort().join(",");
            send({ off: root.dataset.off });
          },
        },
        label,
      );
    }

    /** @param {[string, number[]]} entry */
    function panel([kind, [layers, heads]]) {
      const tile = (/** @type {number} */ layer, /** @type {number} */ head) => {
        const name = `${kind}.${layer}.${head}`;
        return { ...look(name), label: (chosen.has(name) ? "✕ " : "") + look(name).label };
      };
      const title = joined(wording[kind], Object.keys(changes).length ? wording.importance : wording.switched_off);
      const grid = range(layers).map((layer) => range(heads).map((head) => changes[`${kind}.${layer}.${head}`] ?? NaN));
      const { element: numbers, describe } = description();
      describe(header, () =>
        headNumbers({ [kind]: grid }, title, wording, (at) =>
          chosen.has(`${kind}.${at.layer}.${at.head}`) ? wording.is_off : "",
        ),
      );
      return html(
        "div",
        { class: "lab-panel" },
        html("p", {}, html("b", {}, wording[kind]), ` ${wording.grid}`),
        html(
          "div",
          {
            class: "lab-grid",
            keydown: (/** @type {KeyboardEvent & {currentTarget: HTMLElement}} */ event) =>
              moveFocus(event.currentTarget, event),
            style: `grid-template-columns: repeat(${layers + 1}, auto)`,
          },
          html("span"),
          ...range(layers).map((layer) => html("span", {}, layer)),
          ...range(heads).flatMap((head) => [
            html("span", {}, head),
            ...range(layers).map((layer) => button(kind, layer, head)),
          ]),
        ),
        saveButtons(
          () => picture([layers, heads], tile, wording.grid),
          () => title,
        ),
        numbers,
      );
    }

    const scrolled = findAll(root, ".lab-grid").map((grid) => grid.scrollLeft);
    root.replaceChildren(...Object.entries(shapes).map(panel));
    for (const [i, grid] of findAll(root, ".lab-grid").entries()) grid.scrollTo(scrolled[i] ?? 0, 0);
    root.dataset.off = off;
  };
}
