// One head as lines from queries to keys. The pointer or the arrow keys light up one token's weights.
import { GLOSS_FONT, GLOSS_GAP, GLOSSED_LINE, glossOf, languageOf, svgGloss } from "../common/gloss.js";
import { range, svg, textWidth } from "../common/shared.js";
import { directed, FONT, LINE, shortened } from "../common/text.js";

/** @typedef {"query" | "key"} Side */
/** @typedef {{values: Float32Array}} Weights One head's, row after row. */

const SPAN = 76; // pixels between the two columns
const NUMBER = 40; // and for a weight written beside a token
const FAINTEST = 0.01; // a lower weight would not show
const MOST_LINES = 1000; // the strongest, when no token is pointed at
const SHADES = 50; // lines of one shade make one path, which is far quicker than an element each

/**
 * One side's labels and glosses, cut to `room`, and the width that they need.
 * @param {string[]} labels
 * @param {import("../common/gloss.js").Glosses} glosses
 * @param {{room: number, stacked: boolean, family: string}} space
 */
function fitted(labels, glosses, { room, stacked, family }) {
  const tokens = labels.map((label) => {
    const text = directed(shortened(label, room, family));
    const meaning = glossOf(label, glosses);
    const gloss = meaning && shortened(meaning, room - 30, family, GLOSS_FONT);
    const width = textWidth([text], FONT, family);
    const glossWidth = gloss ? textWidth([gloss], GLOSS_FONT, family) : 0;
    return {
      text,
      gloss,
      width,
      whole: stacked || !gloss ? Math.max(width, glossWidth) : width + GLOSS_GAP + glossWidth,
    };
  });
  return { tokens, width: Math.max(...tokens.map(({ whole }) => whole)) + 14 };
}

/**
 * Lays out the tokens. Returns `show(head)` and `focus(side, index)`.
 * @param {HTMLElement} root
 * @param {import("../common/main.js").Header & {rows: string[], columns: string[]}} header
 */
export function attentionLines(root, { rows, columns, glosses, wording }) {
  const longest = Math.max(rows.length, columns.length);
  const step = Math.max(LINE + 1, Math.min(38, 420 / longest));
  const space = { stacked: step > GLOSSED_LINE + 1, family: getComputedStyle(root).fontFamily };
  const sides = {
    query: fitted(rows, glosses, { ...space, room: 170 }),
    key: fitted(columns, glosses, { ...space, room: 110 }),
  };
  const left = sides.query.width;
  const right = left + SPAN;
  const y = (/** @type {number} */ i) => (i + 0.5) * step;
  /** @type {Weights} */
  let head;
  /** @type {{side: Side, index: number} | undefined} */
  let focused;
  /** @type {[SVGElement, number][]} */
  let lit = [];

  /** @param {Side} side */
  function column(side) {
    const [boxX, x, outwards] = side === "query" ? [0, left - 6, -1] : [right, right + 6, 1];
    return sides[side].tokens.map(({ text, gloss, width }, i) => {
      const below = gloss && space.stacked;
      const glossPlace = below ? { x, y: y(i) + 9 } : { x: x + outwards * (width + GLOSS_GAP), y: y(i) };
      return svg(
        "g",
        { class: side, "data-index": i, pointerenter: () => focus(side, i) },
        svg("rect", { x: boxX, y: i * step + 1, width: sides[side].width, height: step - 2, rx: 4 }),
        svg("text", { x, y: y(i) - (below ? 8 : 0), ...languageOf(text) }, text),
        gloss && svgGloss(gloss, glossPlace),
      );
    });
  }
  const tokens = { query: column("query"), key: column("key") };
  const [links, numbers] = [svg("g", { class: "links" }), svg("g", { class: "numbers" })];

  /** [query, key, weight] for each line to draw. */
  function strongest() {
    const pairs = [];
    const [first, end] = focused?.side === "key" ? [focused.index, focused.index + 1] : [0, columns.length];
    for (const q of focused?.side === "query" ? [focused.index] : range(rows.length)) {
      const row = head.values.subarray(q * columns.length);
      for (let k = first; k < end; k++) if (row[k] > FAINTEST) pairs.push([q, k, row[k]]);
    }
    return pairs.length > MOST_LINES ? pairs.sort((a, b) => b[2] - a[2]).slice(0, MOST_LINES) : pairs;
  }

  function draw() {
    const pairs = strongest();
    const paths = Array(SHADES + 1).fill("");
    for (const [q, k, weight] of pairs) paths[Math.round(weight * SHADES)] += `M${left} ${y(q)}L${right} ${y(k)}`;
    links.replaceChildren(
      ...paths.flatMap((d, shade) =>
        d ? svg("path", { d, "stroke-opacity": shade / SHADES, "stroke-width": 1.5 + (2.5 * shade) / SHADES }) : [],
      ),
    );
    for (const [token] of lit) token.style.removeProperty("--lit");
    const fromQuery = focused?.side === "query";
    lit = focused ? pairs.map(([q, k, weight]) => [fromQuery ? tokens.key[k] : tokens.query[q], weight]) : [];
    if (focused) lit.push([tokens[focused.side][focused.index], 1]);
    for (const [token, amount] of lit) token.style.setProperty("--lit", `${amount}`);
    numbers.replaceChildren(
      ...(fromQuery ? pairs : []).map(([, k, weight]) =>
        svg("text", { x: right + sides.key.width + 4, y: y(k), "data-key": k }, weight.toFixed(2)),
      ),
    );
  }

  /**
   * @param {Side} [side]
   * @param {number} [index] without it, every line shows
   */
  function focus(side = "query", index = undefined) {
    if (focused?.index === index && (!focused || focused.side === side)) return;
    focused = index === undefined ? undefined : { side, index };
    draw();
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (event.key === "Escape") focus();
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    let side = focused?.side ?? "query";
    if (event.key === "ArrowLeft") side = "query";
    if (event.key === "ArrowRight") side = "key";
    const move = { ArrowUp: -1, ArrowDown: 1 }[event.key] ?? 0;
    const index = focused ? Math.max(0, Math.min(focused.index + move, tokens[side].length - 1)) : 0;
    focus(side, index);
    tokens[side][index].scrollIntoView({ block: "nearest" });
  }

  const size = { width: right + sides.key.width + NUMBER, height: longest * step, "font-size": FONT };
  const keyboard = { tabindex: 0, role: "application", "aria-label": wording.lines_keys, keydown, blur: () => focus() };
  const drawing = svg(
    "svg",
    { ...size, ...keyboard, mouseleave: () => focus() },
    links,
    numbers,
    ...tokens.query,
    ...tokens.key,
  );
  root.replaceChildren(drawing);
  return {
    drawing,
    focus,
    /** @param {Weights} next */
    show(next) {
      [head, focused] = [next, undefined];
      draw();
    },
  };
}
