// Why attention replaced recurrence: the same tokens twice, first as a chain of steps and then joined directly.
import { description } from "../common/description.js";
import { GLOSS_FONT, glossOf, languageOf } from "../common/gloss.js";
import { saveButtons } from "../common/save.js";
import { html, range, svg, textWidth, zoom } from "../common/shared.js";
import { FONT, fixed, shortened } from "../common/text.js";

/**
 * @typedef {object} Own
 * @property {(number | null)[]} places of the tokens drawn; null for a run that is left out
 * @property {string[]} tokens
 * @property {(number | null)[]} weights that the later token gives each of them
 * @property {number} count of all the tokens
 * @property {number} earlier
 * @property {number} later
 * @property {Record<string, string>} words as `WORDS` in figures/recurrence.py lists them
 */
/** @typedef {import("../common/main.js").Header & Own} Header */
/** @typedef {"chain" | "link"} Way */
/** @typedef {{header: Header, family: string, width: number, x: (column: number) => number, pitch: number}} Sheet */

const HEIGHTS = { chain: 202, link: 254 };
const GAP = 8; // between the two panels
const TALLY = 190; // the width of the large numbers on the right
const BOX = 34; // the height of a token's box
const BELOW_BOXES = 92; // from the top of the boxes to the foot of their panel
const [LEAST_PITCH, TOKEN_FONT] = [58, 18];
const WHOLE_RUN_MS = 3600;

/**
 * An arrow that arches from one box to another.
 * @param {number} from
 * @param {number} to
 * @param {number} y of the boxes' tops
 * @param {number} rise
 * @param {number} thickness
 * @param {string} name its class
 */
function hop(from, to, y, rise, thickness, name) {
  const [half, tip] = [2.5 + thickness, 6 + 1.5 * thickness];
  const top = y - tip - (4 / 3) * (rise - tip); // a cubic curve reaches three quarters of the way to its handles
  return svg(
    "g",
    { class: name },
    svg("path", {
      class: "arch",
      d: `M${from} ${y} C${from} ${top} ${to} ${top} ${to} ${y - tip}`,
      "stroke-width": thickness,
    }),
    svg("path", { class: "tip", d: `M${to - half} ${y - tip} h${2 * half} L${to} ${y} z` }),
  );
}

/**
 * Each token hands on to the next. Between the two chosen tokens the steps are counted.
 * @param {Sheet} sheet
 * @param {number} y
 */
function chain({ header: { places, earlier, later }, x }, y) {
  const [first, last] = [places.indexOf(earlier), places.indexOf(later)];
  return range(places.length - 1).flatMap((i) => {
    const [from, to] = [x(i) + 9, x(i + 1) - 9];
    if (i < first || i >= last) return [hop(from, to, y, 26, 1.5, "other")];
    const reached = places[i + 1];
    const step = svg(
      "text",
      { class: "step", x: (from + to) / 2, y: y - 49 },
      reached === null ? "…" : `${reached - earlier}`,
    );
    return [hop(from, to, y, 34, 5 - (3 * (i - first)) / (last - first), "chosen"), step];
  });
}

/**
 * Every key reaches the later token directly. An arrow is as thick as its weight.
 * @param {Sheet} sheet
 * @param {number} y
 */
function link({ header: { places, weights, earlier, later, words }, x }, y) {
  const [first, last] = [places.indexOf(earlier), places.indexOf(later)];
  const highest = 92;
  const arrow = (/** @type {number} */ i, /** @type {string} */ name) => {
    const rise = 24 + (highest - 24) * Math.min(1, Math.abs(last - i) / (last - first));
    return hop(x(i), x(last), y, rise, (i === first ? 2.5 : 1) + 6 * (weights[i] ?? 0), name);
  };
  const others = range(places.length).filter((i) => i !== first && i !== last && weights[i]);
  const label = svg(
    "text",
    { class: "step", x: Math.max(110, (x(first) + x(last)) / 2), y: y - highest - 16 },
    words.link_label,
  );
  return [...others.map((i) => arrow(i, "other")), arrow(first, "chosen"), label];
}

/**
 * A token, with the box in which the network works on it. The box says in which round that can happen.
 * @param {Sheet} sheet
 * @param {Way} way
 * @param {number} column
 * @param {number} y
 */
function tokenWithBox({ header, family, x, pitch }, way, column, y) {
  const { places, tokens, earlier, later, count, glosses, words } = header;
  const [place, token] = [places[column], tokens[column]];
  const text = (/** @type {string} */ name, /** @type {number} */ down, /** @type {string} */ content, more = {}) =>
    svg("text", { class: name, x: x(column), y: y + down, ...more }, content);
  if (place === null) return svg("g", {}, text("round", BOX / 2, "…"), text("token", 60, "…"));
  const round = way === "chain" ? place + 1 : 1;
  const width = Math.min(pitch - 8, 84);
  const box = { x: x(column) - width / 2, y, width, height: BOX, rx: 7 };
  const size = textWidth([token], `bold ${TOKEN_FONT}`, family) <= pitch - 4 ? TOKEN_FONT : FONT;
  const fits = textWidth([`${words.round} ${count}`], FONT, family) < width - 6;
  const when = fits
    ? [text("round", BOX / 2, `${words.round} ${round}`)]
    : [text("round", 10, words.round, { "font-size": GLOSS_FONT }), text("round", 24, `${round}`)];
  const timing = `animation-delay: ${((round - 1) * WHOLE_RUN_MS) / count}ms`;
  return svg(
    "g",
    { class: { [earlier]: "place key", [later]: "place query" }[place] ?? "place" },
    svg("rect", { class: "box", ...box, style: timing }),
    ...when,
    svg("path", { class: "feed", d: `M${x(column)} ${y + 47} V${y + BOX + 2} m-4 5 l4 -5 l4 5` }),
    text("token", 60, shortened(token, pitch - 4, family), { "font-size": size, ...languageOf(token) }),
    text("lab-gloss", 79, shortened(glossOf(token, glosses), pitch - 2, family, GLOSS_FONT), { lang: "en" }),
  );
}

/**
 * @param {Sheet} sheet
 * @param {Way} way
 * @param {number} top
 */
function panel(sheet, way, top) {
  const { header, width, family } = sheet;
  const { words, places, earlier, later, count } = header;
  const [height, title] = [HEIGHTS[way], words[`${way}_title`]];
  const y = height - BELOW_BOXES;
  const tally = (/** @type {string} */ name, /** @type {number} */ number, /** @type {number} */ at) => [
    svg("text", { class: `large ${name}`, x: width - TALLY / 2, y: at }, `${number}`),
    svg("text", { x: width - TALLY / 2, y: at + 31 }, words[`${way}_${name}`]),
  ];
  return svg(
    "g",
    { class: way, transform: `translate(0 ${top})` },
    svg("rect", { class: "panel", x: 1, y: 1, width: width - 2, height: height - 2, rx: 12 }),
    svg("text", { class: "heading", x: 16, y: 22 }, title),
    svg("text", { class: "source", x: 30 + textWidth([title], "bold 19", family), y: 23 }, words[`${way}_source`]),
    ...(way === "chain" ? chain(sheet, y) : link(sheet, y)),
    ...range(places.length).map((column) => tokenWithBox(sheet, way, column, y)),
    svg("path", { class: "feed", d: `M${width - TALLY} 40 V${height - 16}` }),
    ...tally("steps", way === "chain" ? later - earlier : 1, height / 2 - 48),
    ...tally("rounds", way === "chain" ? count : 1, height / 2 + 36),
  );
}

/**
 * @param {Header} header
 * @returns {import("../common/description.js").Numbers}
 */
function numbers({ places, tokens, weights, words }) {
  const drawn = range(places.length).filter((i) => places[i] !== null);
  return {
    summary: words.summary,
    caption: words.title,
    corner: words.token,
    rows: drawn.map((i) => tokens[i]),
    columns: [`${words.chain_title}: ${words.round}`, `${words.link_title}: ${words.round}`, words.weight],
    cell: (row, column) => [`${Number(places[drawn[row]]) + 1}`, "1", fixed(Number(weights[drawn[row]]), 3)][column],
  };
}

/** @param {HTMLElement} root */
export default function recurrence(root) {
  const scroller = html("div", { class: "lab-scroll", tabindex: 0, role: "img" });
  const { element, describe } = description();
  /** @type {Header} */
  let header;
  let [picture, drawnAt] = [svg("svg"), 0];
  root.classList.add("lab-recurrence", "lab-panel");
  root.replaceChildren(
    scroller,
    saveButtons(
      () => picture,
      () => header.words.title,
    ),
    element,
  );

  function draw() {
    drawnAt = root.clientWidth;
    // On a wide screen the whole picture grows, as far as the window's height lets it.
    const height = HEIGHTS.chain + GAP + HEIGHTS.link;
    const scale = Math.max(zoom(), Math.min(drawnAt / 1100, (innerHeight - 240) / height));
    const columns = header.places.length;
    const width = Math.max(drawnAt / scale, 720, LEAST_PITCH * columns + TALLY + 20);
    const pitch = (width - TALLY - 20) / columns;
    const x = (/** @type {number} */ column) => 10 + (column + 0.5) * pitch;
    const sheet = { header, family: getComputedStyle(root).fontFamily, width, x, pitch };
    const size = { viewBox: `0 0 ${width} ${height}`, width: Math.floor(width * scale), height: height * scale };
    picture = svg("svg", size, panel(sheet, "chain", 0), panel(sheet, "link", HEIGHTS.chain + GAP));
    scroller.replaceChildren(picture);
    scroller.ariaLabel = header.words.summary;
    root.dataset.title = header.words.title;
  }

  // Drawing changes the root's height, which an observer may not do in the frame that it is told in.
  const isResized = () => header && root.isConnected && Math.abs(root.clientWidth - drawnAt) > 1;
  new ResizeObserver(() => isResized() && requestAnimationFrame(draw)).observe(root);

  return (/** @type {Header} */ next) => {
    header = next;
    draw();
    describe(header, () => numbers(header));
  };
}
