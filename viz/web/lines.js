// One head as lines from queries to keys. Pointing at a token lights up its weights.
import { range, svg } from "./shared.js";

const SPAN = 76; // pixels between the two columns
const NUMBER = 40; // and for a weight written beside a token
const MOST_LINES = 1500;

const ruler = document.createElement("canvas").getContext("2d");

/** Lays out the tokens. Returns `show(weights)` for a head and `focus(side, index)`. */
export function lines(root, { rows, columns }) {
  const longest = Math.max(rows.length, columns.length);
  const step = Math.max(17, Math.min(38, 420 / longest));
  const size = step > 24 ? 16 : 13;
  ruler.font = `${size}px ${getComputedStyle(root).fontFamily}`;
  const widest = (labels) => Math.max(...labels.map((label) => ruler.measureText(label).width)) + 14;
  const [left, width] = [widest(rows), widest(columns)];
  const right = left + SPAN;
  const y = (i) => (i + 0.5) * step;
  let weights;

  const column = (labels, side, x, boxWidth) => labels.map((label, i) => svg("g",
    { class: side, "data-index": i, pointerenter: () => focus(side, i) },
    svg("rect", { x, y: i * step + 1, width: boxWidth, height: step - 2, rx: 4 }),
    svg("text", { x: side === "query" ? left - 6 : right + 6, y: y(i) }, label)));
  const tokens = { query: column(rows, "query", 0, left), key: column(columns, "key", right, width) };
  const [links, numbers] = [svg("g", { class: "links" }), svg("g", { class: "numbers" })];

  function focus(side, index) {
    const pairs = [];
    for (const q of side === "query" ? [index] : range(rows.length)) {
      for (const k of side === "key" ? [index] : range(columns.length)) {
        if (weights[q][k] > 0.01) pairs.push([q, k, weights[q][k]]);
      }
    }
    if (pairs.length > MOST_LINES) pairs.sort((a, b) => b[2] - a[2]).length = MOST_LINES;
    links.replaceChildren(...pairs.map(([q, k, weight]) => svg("line",
      { x1: left, y1: y(q), x2: right, y2: y(k), opacity: weight, "stroke-width": 1.5 + 2.5 * weight })));
    const light = (token, amount) => token.style.setProperty("--lit", amount || 0);
    tokens.query.forEach((token, q) => light(token, side === "key" ? weights[q][index] : +(side && q === index)));
    tokens.key.forEach((token, k) => light(token, side === "query" ? weights[index][k] : +(side && k === index)));
    numbers.replaceChildren(...(side === "query" ? pairs : []).map(([, k, weight]) =>
      svg("text", { x: right + width + 4, y: y(k), "data-key": k }, weight.toFixed(2))));
  }

  root.replaceChildren(svg("svg", { width: right + width + NUMBER, height: longest * step,
    "font-size": size, mouseleave: () => focus() }, links, numbers, ...tokens.query, ...tokens.key));
  return {
    focus,
    show(head) {
      weights = head;
      focus();
    },
  };
}
