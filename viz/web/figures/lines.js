// One head as lines from queries to keys. Pointing at a token lights up its weights.
import { range, svg, textWidth } from "../common/shared.js";
import { directed, FONT, LINE, shortened } from "../common/text.js";

const SPAN = 76; // pixels between the two columns
const NUMBER = 40; // and for a weight written beside a token
const FAINTEST = 0.01; // a lower weight would not show
const MOST_LINES = 1000; // the strongest, when no token is pointed at
const SHADES = 50; // lines of one shade make one path, which is far quicker than an element each

/** Lays out the tokens. Returns `show(head)` and `focus(side, index)`. */
export function lines(root, header) {
  const { fontFamily } = getComputedStyle(root);
  const fitted = (labels, room) => labels.map((label) => directed(shortened(label, room, fontFamily)));
  const [rows, columns] = [fitted(header.rows, 170), fitted(header.columns, 110)];
  const longest = Math.max(rows.length, columns.length);
  const step = Math.max(LINE + 1, Math.min(38, 420 / longest));
  const [left, width] = [rows, columns].map((labels) => textWidth(labels, FONT, fontFamily) + 14);
  const right = left + SPAN;
  const y = (i) => (i + 0.5) * step;
  let head, focused;
  let lit = [];

  const column = (labels, side, x, boxWidth) => labels.map((label, i) => svg("g",
    { class: side, "data-index": i, pointerenter: () => focus(side, i) },
    svg("rect", { x, y: i * step + 1, width: boxWidth, height: step - 2, rx: 4 }),
    svg("text", { x: side === "query" ? left - 6 : right + 6, y: y(i) }, label)));
  const tokens = { query: column(rows, "query", 0, left), key: column(columns, "key", right, width) };
  const [links, numbers] = [svg("g", { class: "links" }), svg("g", { class: "numbers" })];

  function strongest(side, index) {
    const pairs = [];
    const [first, end] = side === "key" ? [index, index + 1] : [0, columns.length];
    for (const q of side === "query" ? [index] : range(rows.length)) {
      const row = head.values.subarray(q * columns.length);
      for (let k = first; k < end; k++) if (row[k] > FAINTEST) pairs.push([q, k, row[k]]);
    }
    return pairs.length > MOST_LINES ? pairs.sort((a, b) => b[2] - a[2]).slice(0, MOST_LINES) : pairs;
  }

  function focus(side, index) {
    if (focused === `${side} ${index}`) return;
    focused = `${side} ${index}`;
    const pairs = strongest(side, index);
    const paths = Array(SHADES + 1).fill("");
    for (const [q, k, weight] of pairs) paths[Math.round(weight * SHADES)] += `M${left} ${y(q)}L${right} ${y(k)}`;
    links.replaceChildren(...paths.flatMap((d, shade) =>
      (d ? svg("path", { d, "stroke-opacity": shade / SHADES, "stroke-width": 1.5 + 2.5 * shade / SHADES }) : [])));
    for (const [token] of lit) token.style.removeProperty("--lit");
    lit = side ? [[tokens[side][index], 1],
      ...pairs.map(([q, k, weight]) => [side === "query" ? tokens.key[k] : tokens.query[q], weight])] : [];
    for (const [token, amount] of lit) token.style.setProperty("--lit", amount);
    numbers.replaceChildren(...(side === "query" ? pairs : []).map(([, k, weight]) =>
      svg("text", { x: right + width + 4, y: y(k), "data-key": k }, weight.toFixed(2))));
  }

  root.replaceChildren(svg("svg", { width: right + width + NUMBER, height: longest * step,
    "font-size": FONT, mouseleave: () => focus() }, links, numbers, ...tokens.query, ...tokens.key));
  return {
    focus,
    show(next) {
      [head, focused] = [next, undefined];
      focus();
    },
  };
}
