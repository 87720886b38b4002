// Parts that add up: each bar starts where the one above it ended, and the last bar is their sum.
import { revealBelow } from "./headgrid.js";
import { saveButtons } from "../common/save.js";
import { html, svg, textWidth, theme } from "../common/shared.js";
import { fixed } from "../common/text.js";

const [ROW, BAR, NUMBERS] = [25, 17, 58]; // two heights, and the width of the column of numbers
const [FOR, AGAINST, SUM] = ["#d1434f", "#3f83cc", "#8a909c"];

export default function waterfall(root, send) {
  root.classList.add("lab-figure", "lab-waterfall");
  let header, drawnWidth;

  function draw() {
    const { steps, total, title } = header;
    let sum = 0;
    const bars = steps.map((step) => ({ ...step, from: sum, to: (sum += step.value), colour: step.value < 0 ? AGAINST : FOR }));
    bars.push({ ...total, choices: {}, from: 0, to: total.value, colour: SUM });
    const ends = bars.map(({ to }) => to);
    const [low, high] = [Math.min(0, ...ends), Math.max(1e-6, ...ends)];
    const left = textWidth(bars.map(({ label }) => label), "bold 15", theme(root).family) + 10;
    drawnWidth = root.clientWidth;
    root.dataset.title = title;
    const width = Math.max(drawnWidth, left + NUMBERS + 60);
    const x = (value) => left + ((value - low) / (high - low)) * (width - left - NUMBERS);

    function row({ label, value, from, to, colour, choices }, i) {
      const isLast = i === steps.length;
      const open = () => {
        send(choices);
        revealBelow(root);
      };
      const button = { role: "button", tabindex: 0, click: open, keydown: ({ key }) => key === "Enter" && open() };
      return svg("g", { transform: `translate(0 ${(i + 0.5) * ROW})`, class: isLast ? "total" : "", ...(choices.kind && button) },
        svg("rect", { class: "row", y: -ROW / 2, width, height: ROW, rx: 4 }),
        svg("text", { x: left - 8, "text-anchor": "end" }, label),
        isLast ? "" : svg("line", { x1: x(to), x2: x(to), y1: 0, y2: ROW }),
        svg("rect", { x: x(Math.min(from, to)), y: -BAR / 2, width: Math.max(1, Math.abs(x(to) - x(from))), height: BAR, rx: 2, fill: colour }),
        svg("text", { x: width - 2, "text-anchor": "end" }, (value > 0 && !isLast ? "+" : "") + fixed(value, 2)));
    }

    const height = bars.length * ROW;
    const zero = svg("line", { x1: x(0), x2: x(0), y1: 0, y2: height, "stroke-dasharray": "3 3" });
    const picture = svg("svg", { width, height }, zero, ...bars.map(row));
    root.replaceChildren(html("p", {}, html("b", {}, title)), html("div", { class: "lab-scroll" }, picture), saveButtons(() => picture, () => title));
  }

  new ResizeObserver(() => header && root.clientWidth && root.clientWidth !== drawnWidth && draw()).observe(root);
  return (next) => {
    header = next;
    draw();
  };
}
