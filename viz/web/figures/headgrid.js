// A number for every head: a column for each layer and a row for each head. A click opens that head.

import { description } from "../common/description.js";
import { saveButtons } from "../common/save.js";
import { find, findAll, html, inkOn, ramp, range, svg, textWidth, theme } from "../common/shared.js";
import { fixed, headName, joined } from "../common/text.js";
import { headNumbers } from "./head-numbers.js";

/** @typedef {import("../common/text.js").Head} Head */
/**
 * As `figures/explanations.py` makes it. A grid has a number for each layer and head.
 * @typedef {import("../common/main.js").Header & {
 *   grids: Record<string, number[][]>, spreads: Record<string, number[][]>, choices: Head, title: string, signed: boolean,
 * }} HeadGridHeader
 */

const [LEFT, TOP, GAP] = [26, 44, 14]; // room for a grid's labels, and between two grids
const [NARROWEST, WIDEST] = [22, 104]; // of a cell
/** @type {Record<string, number[]>} */
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Scrolls the figure to the top, so that the head's map below it comes into view.
 * @param {HTMLElement} root
 */
export function revealBelow(root) {
  const behavior = matchMedia("(prefers-reduced-motion: reduce)").matches ? "instant" : "smooth";
  root.style.scrollMarginTop = "56px";
  root.scrollIntoView({ block: "start", behavior });
}

/**
 * @param {HTMLElement} root
 * @param {import("../common/main.js").Send} send
 */
export default function headgrid(root, send) {
  root.classList.add("lab-figure", "lab-headgrid");
  /** @type {HeadGridHeader} */
  let header;
  let [drawnWidth, picture] = [0, svg("svg")];
  const [caption, box, { element: numbers, describe }] = [
    html("p"),
    html("div", { class: "lab-scroll" }),
    description(),
  ];
  root.replaceChildren(
    caption,
    box,
    saveButtons(
      () => picture,
      () => `${header.title} ${header.wording.grid}`,
    ),
    numbers,
  );

  /** @param {Head} at */
  function spreadOf({ kind, layer, head }) {
    const spread = header.spreads[kind]?.[layer][head];
    return spread === undefined ? "" : `± ${fixed(spread, 2)}`;
  }

  /**
   * @param {Head} at
   * @param {{x: number, y: number, width: number, height: number}} box
   * @param {number} largest
   */
  function cell(at, { x, y, width, height }, largest) {
    const { grids, choices, signed, scale, wording } = header;
    const value = grids[at.kind][at.layer][at.head];
    const rgb = ramp(scale)(signed ? 0.5 + value / largest / 2 : value / largest);
    const exact = `${fixed(value, 2)} ${spreadOf(at)}`.trim();
    const fits = (/** @type {string} */ text) => textWidth([text], 15, theme(root).family) <= width - 4;
    // In a crowded grid only the heads that count are given their number.
    const worthWriting = width > 50 || Math.abs(value) > largest / 8;
    const short = fixed(value, largest < 1 ? 2 : 1).replace(/^(−?)0\./, "$1.");
    const written = worthWriting && [exact, fixed(value, 2), short].find(fits);
    const chosen = choices.kind === at.kind && choices.layer === at.layer && choices.head === at.head;
    const name = joined(headName(at, wording), exact);
    const open = () => {
      header.choices = at;
      draw();
      find(root, '[aria-pressed="true"]').focus({ preventScroll: true });
      send(at);
      revealBelow(root);
    };
    return svg(
      "g",
      {
        role: "button",
        "aria-label": name,
        "aria-pressed": chosen,
        tabindex: chosen ? 0 : -1,
        "data-name": `${at.kind}.${at.layer}.${at.head}`,
        click: open,
        keydown: (/** @type {KeyboardEvent} */ event) => onKey(event, at, open),
      },
      svg("title", {}, name),
      svg("rect", { x: x + 1.5, y: y + 1.5, width: width - 3, height: height - 3, rx: 4, fill: `rgb(${rgb})` }),
      svg("text", { x: x + width / 2, y: y + height / 2, fill: inkOn(rgb) }, written || ""),
    );
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Head} at
   * @param {() => void} open
   */
  function onKey(event, { kind, layer, head }, open) {
    const move = MOVES[event.key];
    if (!move && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    event.stopPropagation();
    if (!move) return open();
    const kinds = Object.keys(header.grids);
    const named = (/** @type {string} */ name) => findAll(root, `[data-name="${name}"]`)[0];
    const nextGrid = move[0] ? `${kinds[kinds.indexOf(kind) + move[0]]}.0.${head}` : "";
    (named(`${kind}.${layer + move[0]}.${head + move[1]}`) ?? named(nextGrid))?.focus();
  }

  function draw() {
    const { grids, title, wording } = header;
    const all = Object.values(grids);
    const [columns, rows] = [all.flat().length, Math.max(...all.map(([heads]) => heads.length))];
    drawnWidth = root.clientWidth;
    root.dataset.title = title;
    const room = drawnWidth - all.length * (LEFT + GAP) + GAP;
    const width = Math.max(NARROWEST, Math.min(WIDEST, Math.floor(room / columns)));
    const height = Math.max(23, Math.min(32, Math.floor(276 / rows)));
    const largest = Math.max(1e-6, ...all.flat(2).map(Math.abs));
    /** @type {(x: number, y: number, text: string | number, more?: {class: string}) => SVGElement} */
    const label = (x, y, text, more) => svg("text", { x, y, fill: "currentColor", ...more }, text);
    let left = 0;
    const parts = Object.entries(grids).flatMap(([kind, grid]) => {
      const x = left + LEFT;
      left = x + grid.length * width + GAP;
      return [
        label(x, 10, wording[kind], { class: "kind" }),
        ...grid.map((_, layer) => label(x + (layer + 0.5) * width, TOP - 11, layer)),
        ...range(grid[0].length).map((head) => label(x - LEFT / 2, TOP + (head + 0.5) * height, head)),
        ...grid.flatMap((heads, layer) =>
          heads.map((_, head) =>
            cell({ kind, layer, head }, { x: x + layer * width, y: TOP + head * height, width, height }, largest),
          ),
        ),
      ];
    });
    picture = svg(
      "svg",
      { role: "group", "aria-label": title, width: left - GAP + 1, height: TOP + rows * height + 1 },
      ...parts,
    );
    const scrolled = box.firstChild ? box.scrollLeft : left; // at first the last layers, which write the answer
    caption.replaceChildren(html("b", {}, title), ` ${wording.grid}`);
    box.replaceChildren(picture);
    box.scrollLeft = scrolled;
    describe(header, () => headNumbers(grids, title, wording, spreadOf));
  }

  new ResizeObserver(() => header && root.clientWidth && root.clientWidth !== drawnWidth && draw()).observe(root);
  return (/** @type {HeadGridHeader} */ next) => {
    header = { ...next };
    draw();
  };
}
