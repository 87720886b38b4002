// Parts that add up: each bar starts where the one above it ended, and the last bar is their sum.

import { description } from "../common/description.js";
import { withGloss } from "../common/gloss.js";
import { saveButtons } from "../common/save.js";
import { argmax, html, svg, textWidth, theme } from "../common/shared.js";
import { filled, fixed } from "../common/text.js";
import { revealBelow } from "./headgrid.js";

/**
 * As `figures/explanations.py` makes them.
 * @typedef {{label: string, value: number, choices: import("../common/main.js").Choices}} Part
 * @typedef {import("../common/main.js").Header & {steps: Part[], total: {label: string, value: number}, title: string}} WaterfallHeader
 */

const [ROW, BAR, NUMBERS] = [25, 17, 58]; // two heights, and the width of the column of numbers
const [FOR, AGAINST, SUM] = ["#d1434f", "#3f83cc", "#8a909c"];

/**
 * @param {WaterfallHeader} header
 * @returns {import("../common/description.js").Numbers}
 */
function partNumbers({ steps, total, title, wording }) {
  const largest = steps[argmax(steps.map(({ value }) => Math.abs(value)))] ?? total;
  const bars = [...steps, total];
  const found = {
    count: steps.length,
    total: fixed(total.value, 2),
    part: largest.label,
    value: fixed(largest.value, 2),
  };
  return {
    summary: filled(wording.parts_summary, { title, ...found }),
    caption: title,
    corner: wording.part,
    rows: bars.map(({ label }) => label),
    columns: [wording.value],
    cell: (row) => fixed(bars[row].value, 3),
  };
}

/**
 * @param {HTMLElement} root
 * @param {import("../common/main.js").Send} send
 */
export default function waterfall(root, send) {
  root.classList.add("lab-figure", "lab-waterfall");
  /** @type {WaterfallHeader} */
  let header;
  let [drawnWidth, picture] = [0, svg("svg")];
  const [caption, box, { element: numbers, describe }] = [
    html("b"),
    html("div", { class: "lab-scroll" }),
    description(),
  ];
  root.replaceChildren(
    html("p", {}, caption),
    box,
    saveButtons(
      () => picture,
      () => header.title,
    ),
    numbers,
  );

  function draw() {
    const { steps, total, title } = header;
    let sum = 0;
    const bars = steps.map(({ label, value, choices }) => {
      sum += value;
      return {
        label: withGloss(label, header.glosses),
        value,
        choices,
        from: sum - value,
        to: sum,
        colour: value < 0 ? AGAINST : FOR,
      };
    });
    bars.push({ ...total, choices: {}, from: 0, to: total.value, colour: SUM });
    const ends = bars.map(({ to }) => to);
    const [low, high] = [Math.min(0, ...ends), Math.max(1e-6, ...ends)];
    const left =
      textWidth(
        bars.map(({ label }) => label),
        "bold 15",
        theme(root).family,
      ) + 10;
    drawnWidth = root.clientWidth;
    root.dataset.title = title;
    const width = Math.max(drawnWidth, left + NUMBERS + 60);
    const x = (/** @type {number} */ value) => left + ((value - low) / (high - low)) * (width - left - NUMBERS);

    /**
     * @param {Part & {from: number, to: number, colour: string}} bar
     * @param {number} i
     */
    function row({ label, value, from, to, colour, choices }, i) {
      const isLast = i === steps.length;
      const open = () => {
        send(choices);
        revealBelow(root);
      };
      const keydown = (/** @type {KeyboardEvent} */ event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        open();
      };
      const button = { role: "button", tabindex: 0, click: open, keydown };
      return svg(
        "g",
        { transform: `translate(0 ${(i + 0.5) * ROW})`, class: isLast ? "total" : "", ...(choices.kind ? button : {}) },
        svg("rect", { class: "row", y: -ROW / 2, width, height: ROW, rx: 4 }),
        svg("text", { x: left - 8, "text-anchor": "end" }, label),
        isLast ? "" : svg("line", { x1: x(to), x2: x(to), y1: 0, y2: ROW }),
        svg("rect", {
          x: x(Math.min(from, to)),
          y: -BAR / 2,
          width: Math.max(1, Math.abs(x(to) - x(from))),
          height: BAR,
          rx: 2,
          fill: colour,
        }),
        svg("text", { x: width - 2, "text-anchor": "end" }, (value > 0 && !isLast ? "+" : "") + fixed(value, 2)),
      );
    }

    const height = bars.length * ROW;
    const zero = svg("line", { x1: x(0), x2: x(0), y1: 0, y2: height, "stroke-dasharray": "3 3" });
    picture = svg("svg", { role: "group", "aria-label": title, width, height }, zero, ...bars.map(row));
    caption.textContent = title;
    box.replaceChildren(picture);
    describe(header, () => partNumbers(header));
  }

  new ResizeObserver(() => header && root.clientWidth && root.clientWidth !== drawnWidth && draw()).observe(root);
  return (/** @type {WaterfallHeader} */ next) => {
    header = next;
    draw();
  };
}
