// Where a map's parts go, and all that surrounds its cells: labels, titles, the colour bar and borders.
import { GLOSS_FONT, GLOSS_GAP, GLOSSED_LINE, glossOf, languageOf, svgGloss } from "../common/gloss.js";
import { PAPER, range, readable, svg, textWidth } from "../common/shared.js";
import { ARROW, directed, FONT, LINE, shortened, wrapped } from "../common/text.js";

/** @import {Matrix} from "./map.js" */
/** @typedef {{index: number, text: string, gloss: string, width: number, glossWidth: number}} Tick */
/** @typedef {ReturnType<typeof measure>} Layout */

const MOST_LABELS = 48; // past this the map shrinks to fit, and only every n-th token is labelled
const SHRUNK = 480; // pixels a side
const WIDEST_CELL = 110;
const BAR = 10; // the colour bar's width
const [COLUMN_LABEL, COLUMN_GLOSS] = [130, 84]; // the longest that they may be
export const HEADING = 21; // the height of a line of a title

/**
 * The least of 1, 2, 5, 10, 20, 50 … that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5].map((factor) => factor * power).find((step) => step >= least) ?? 10 * power;
}

/**
 * The labels that have room, `pitch` pixels apart. Labels that skip tokens say which position they stand at.
 * @param {Matrix} matrix
 * @param {0 | 1} axis
 * @param {{pitch: number, numberRoom: number, room: number, glossRoom: (width: number) => number}} space
 * @param {string} family
 * @returns {Tick[]}
 */
function ticks(matrix, axis, { pitch, numberRoom, room, glossRoom }, family) {
  const [labels, count] = [axis ? matrix.columns : matrix.rows, matrix.shape[axis]];
  if (!labels && count === 1) return [];
  const step = labels ? Math.ceil(LINE / pitch - 1e-6) : roundStep(numberRoom / pitch);
  const all = range(Math.ceil(count / step)).map((i) => {
    const index = i * step;
    const label = labels?.[index] ?? `${index}`;
    const text = shortened(count > MOST_LABELS && label !== `${index}` ? `${index} ${label}` : label, room, family);
    return { index, label, text, width: textWidth([text], FONT, family), meaning: glossOf(label, matrix.glosses) };
  });
  // In "read → next" the first token is the second of the row above. Short of room, its gloss is not repeated.
  const cut = all.some(({ meaning, width }) => meaning && textWidth([meaning], GLOSS_FONT, family) > glossRoom(width));
  return all.map(({ index, label, text, width, meaning }, i) => {
    const [read, next] = label.split(ARROW);
    const isRepeated = cut && next !== undefined && all[i - 1]?.label.endsWith(ARROW + read);
    const whole = isRepeated ? glossOf(ARROW + next, matrix.glosses) : meaning;
    const gloss = whole && shortened(whole, glossRoom(width), family, GLOSS_FONT);
    return { index, text, gloss, width, glossWidth: gloss ? textWidth([gloss], GLOSS_FONT, family) : 0 };
  });
}

/**
 * @param {Tick[]} labels
 * @param {(tick: Tick) => number} length
 */
const longest = (labels, length) => Math.max(0, ...labels.map(length));

/** @param {Tick} tick */
const onOneLine = ({ width, glossWidth }) => width + (glossWidth && GLOSS_GAP + glossWidth);

/**
 * How the columns' labels and glosses are turned, and the height that they take.
 * @param {Tick[]} labels
 * @param {number} dx
 * @param {number} left the room into which the first ones may slant
 */
function columnAngles(labels, dx, left) {
  /** @param {(tick: Tick) => number} length */
  function turned(length) {
    const most = longest(labels, length);
    const slants = dx > 26 && 0.65 * longest(labels.slice(0, 3), length) < left + dx / 2;
    return slants ? { angle: -50, height: 0.8 * most + 18 } : { angle: -90, height: most + 12 };
  }
  if (longest(labels, ({ width }) => width) + 6 > dx) {
    const { angle, height } = turned(onOneLine);
    return { angle, glossAngle: angle, labelHeight: height };
  }
  const widestGloss = longest(labels, ({ glossWidth }) => glossWidth);
  if (widestGloss + 5 <= dx) return { angle: 0, glossAngle: 0, labelHeight: widestGloss ? 42 : 26 };
  const { angle, height } = turned(({ glossWidth }) => glossWidth);
  return { angle: 0, glossAngle: angle, labelHeight: height + 18 };
}

/**
 * The ends and the middle of the scale. An end that some value passes says so.
 * @param {Matrix} matrix
 */
function barLabels({ low, high, clipped = [] }) {
  const brief = (/** @type {number} */ value) => `${Number(value.toPrecision(high < 100 ? 2 : 3))}`.replace("-", "−");
  return [(clipped[0] ? "≤" : "") + brief(low), brief((low + high) / 2), (clipped[1] ? "≥" : "") + brief(high)];
}

/**
 * @param {string[] | null} labels
 * @param {number} count
 */
function leastSide(labels, count) {
  if (!labels) return Math.min(count * LINE, 48);
  return count <= MOST_LABELS ? count * LINE : Math.max(count, SHRUNK);
}

/**
 * The least width and height of a cell that has words in it.
 * @param {Matrix} matrix
 * @param {string} family
 */
function leastCell({ text, glosses }, family) {
  if (!Array.isArray(text)) return [0, 0];
  const meanings = text.flat().map((word) => glossOf(word, glosses));
  const glossWidth = Math.min(56, textWidth(meanings, GLOSS_FONT, family));
  return [Math.max(textWidth(text.flat(), FONT, family), glossWidth) + 8, glossWidth ? GLOSSED_LINE + 3 : 22];
}

/**
 * Where everything goes, in a box that is `available` pixels wide. What cannot fit scrolls, unless `matrix.fit`.
 * @param {Matrix} matrix
 * @param {number} available
 * @param {string} family
 */
export function measure(matrix, available, family, taller = 1) {
  const { shape, rows, columns, rowTitle = "", columnTitle = "" } = matrix;
  const [rowCount, columnCount] = shape;
  const widthOf = (/** @type {string[]} */ texts) => textWidth(texts, FONT, family);
  const titleLines = wrapped(matrix.title, available - 4, "bold 16", family);
  const right = matrix.colourBar ? BAR + 14 + widthOf(barLabels(matrix)) : 4;
  const rowRoom = Math.min(320, Math.max(120, (columns ? 0.4 : 0.55) * available));
  const [leastCellWidth, leastCellHeight] = leastCell(matrix, family);
  const leastWidth = Math.max(leastSide(columns, columnCount), leastCellWidth * columnCount);
  const leastHeight = Math.max(leastSide(rows, rowCount), leastCellHeight * rowCount, 28);
  /** @type {Map<boolean, Tick[]>} */
  const rowLabels = new Map(); // measuring is slow, and a map may be arranged four times

  /**
   * @param {boolean} upright whether the row title stands beside the labels, or else above them
   * @param {boolean} stacked whether a row's gloss is below its label, or else before it
   */
  function arrange(upright, stacked) {
    const glossRoom = (/** @type {number} */ width) => (stacked ? rowRoom : Math.max(88, rowRoom + 40 - width));
    const rowsAt = (/** @type {number} */ pitch, numberRoom = 26) =>
      ticks(matrix, 0, { pitch, numberRoom, room: rowRoom, glossRoom }, family);
    const everyRow = rowLabels.get(stacked) ?? rowsAt(LINE, LINE);
    rowLabels.set(stacked, everyRow);
    const labelWidth = longest(everyRow, stacked ? (tick) => Math.max(tick.width, tick.glossWidth) : onOneLine);
    const left = (upright ? 26 : 0) + (labelWidth ? labelWidth + 8 : 6);
    const width = Math.max(matrix.fit ? 48 : leastWidth, Math.min(available - left - right, WIDEST_CELL * columnCount));
    const dx = width / columnCount;
    const numberRoom = widthOf([`${columnCount}`]) + 14;
    const space = { pitch: dx, numberRoom, room: COLUMN_LABEL, glossRoom: () => COLUMN_GLOSS };
    const columnTicks = ticks(matrix, 1, space, family).filter(
      (tick) => columns || (tick.index + 0.5) * dx + tick.width / 2 <= width + right,
    );
    const level = { angle: 0, glossAngle: 0, labelHeight: columnTicks.length ? 26 : 4 };
    const turns = columns ? columnAngles(columnTicks, dx, left) : level;
    const whole = Math.max(left + width + right, Math.min(available, textWidth([matrix.title], "bold 16", family) + 4));
    const columnLines = wrapped(columnTitle, whole, FONT, family);
    const rowLines = upright || !rowTitle ? [] : wrapped(`↓ ${rowTitle}`, whole, FONT, family);
    const top = (titleLines.length + rowLines.length) * HEADING + 9;
    const below = turns.labelHeight + columnLines.length * HEADING + 2;
    const tallest = taller * (matrix.height ?? 440) - top - below;
    const wanted = matrix.height ? tallest : Math.min(tallest, taller * 44 * rowCount);
    const height = Math.max(leastHeight, Math.min(wanted, 90 * rowCount));
    const dy = height / rowCount;
    const rowTicks = rows && dy >= LINE ? everyRow : rowsAt(dy);
    return {
      ...{ left, top, width, height, below, whole, dx, dy, upright, stacked, ...turns },
      ...{ rowLines, columnLines, rowTicks, columnTicks },
      leastWidth: left + leastWidth + right,
      columnTitleWidth: widthOf(columnLines),
    };
  }

  /** @param {boolean} upright */
  function withGlossesPlaced(upright) {
    const box = arrange(upright, rowCount <= MOST_LABELS);
    const crowded = box.stacked && box.dy < GLOSSED_LINE && box.rowTicks.some(({ gloss }) => gloss);
    return crowded ? arrange(upright, false) : box;
  }

  const box = withGlossesPlaced(Boolean(rowTitle));
  const cramped = widthOf([rowTitle]) > box.height + 16 || (available < SHRUNK && box.leastWidth > available);
  return cramped && box.upright ? withGlossesPlaced(false) : box;
}

/**
 * @param {number} x
 * @param {number} y
 * @param {number} turn in degrees
 * @param {"start" | "middle" | "end"} anchor
 */
const at = (x, y, turn, anchor) => ({ transform: `translate(${x} ${y}) rotate(${turn})`, "text-anchor": anchor });

/**
 * CSS for text in that colour, which can be read in either theme.
 * @param {string | null | undefined} colour
 */
export function textColour(colour) {
  if (!colour?.startsWith("#")) return colour ?? "";
  return `light-dark(${readable(colour, PAPER.light)}, ${readable(colour, PAPER.dark)})`;
}

/**
 * @param {"row" | "column"} name
 * @param {Tick[]} labels
 * @param {(tick: Tick) => Record<string, string | number>} placeLabel
 * @param {(tick: Tick) => Record<string, string | number>} placeGloss
 */
function labelGroups(name, labels, placeLabel, placeGloss) {
  const texts = labels.map((tick) =>
    svg("text", { ...placeLabel(tick), ...languageOf(tick.text), "data-index": tick.index }, directed(tick.text)),
  );
  const glosses = labels
    .filter(({ gloss }) => gloss)
    .map((tick) => svgGloss(tick.gloss, { ...placeGloss(tick), "data-index": tick.index }));
  return [svg("g", { class: `${name}s` }, ...texts), svg("g", { class: `${name}-glosses` }, ...glosses)];
}

/**
 * @param {Matrix} matrix
 * @param {Layout} box
 */
export function axes({ rowTitle = "", colours = [] }, box) {
  const { left, width, height, whole, dx, dy, angle, glossAngle, stacked, labelHeight, rowLines } = box;
  const rowY = (/** @type {Tick} */ { index }) => (index + 0.5) * dy;
  const columnX = (/** @type {Tick} */ { index }) => (index + 0.5) * dx;
  const before = (/** @type {Tick} */ tick) => ({ x: -tick.width - GLOSS_GAP });
  const rowLabel = (/** @type {Tick} */ tick) => at(-5, rowY(tick) - (stacked && tick.gloss ? 8 : 0), 0, "end");
  const rowGloss = (/** @type {Tick} */ tick) =>
    stacked ? at(-5, rowY(tick) + 9, 0, "end") : { ...rowLabel(tick), ...before(tick) };
  const columnLabel = (/** @type {Tick} */ tick) =>
    angle ? at(columnX(tick), height + 8, angle, "end") : at(columnX(tick), height + 14, 0, "middle");
  /** @param {Tick} tick */
  function columnGloss(tick) {
    if (angle) return { ...columnLabel(tick), ...before(tick) };
    return glossAngle ? at(columnX(tick), height + 27, glossAngle, "end") : at(columnX(tick), height + 32, 0, "middle");
  }

  const rowHeading = box.upright
    ? [svg("text", at(10 - left, height / 2, -90, "middle"), rowTitle)]
    : rowLines.map((line, i) => svg("text", at(2 - left, (i - rowLines.length + 0.3) * HEADING, 0, "start"), line));
  const half = box.columnTitleWidth / 2;
  const middle = Math.max(half - left, Math.min(width / 2, whole - left - half));
  const columnHeading = box.columnLines.map((line, i) =>
    svg("text", at(middle, height + labelHeight + (i + 0.5) * HEADING, 0, "middle"), line),
  );
  return [
    ...labelGroups("row", box.rowTicks, rowLabel, rowGloss),
    ...labelGroups("column", box.columnTicks, columnLabel, columnGloss),
    svg("g", { class: "row-title", style: `color: ${textColour(colours[0])}` }, ...rowHeading),
    svg("g", { class: "column-title", style: `color: ${textColour(colours[1])}` }, ...columnHeading),
  ];
}

/**
 * @param {Matrix} matrix
 * @param {Layout} box
 * @param {string} id for its gradient
 */
export function colourBar(matrix, { width, height }, id) {
  const stops = matrix.scale.map((colour, i) =>
    svg("stop", { offset: i / (matrix.scale.length - 1), "stop-color": colour }),
  );
  const places = [Math.max(height - 6, 26), height / 2, 4];
  const labels = barLabels(matrix).map((text, i) => svg("text", { x: BAR + 4, y: places[i] }, text));
  if (height < 4 * LINE) labels.splice(1, 1);
  return svg(
    "g",
    { class: "bar", transform: `translate(${width + 8})` },
    svg("linearGradient", { id, x2: 0, y1: 1, y2: 0 }, ...stops),
    svg("rect", { width: BAR, height, fill: `url(#${id})` }),
    ...labels,
  );
}

/**
 * The frame, lines between cells that are large enough, and the blocks that a lesson points out.
 * @param {Matrix} matrix
 * @param {Layout} box
 */
export function borders({ shape: [rowCount, columnCount], outlines = [] }, { width, height, dx, dy }) {
  const between = (/** @type {number} */ count, /** @type {number} */ pitch) =>
    pitch < 12 ? [] : range(count).slice(1);
  const d = [
    `M0 0H${width}V${height}H0z`,
    ...between(rowCount, dy).map((row) => `M0 ${row * dy}h${width}`),
    ...between(columnCount, dx).map((column) => `M${column * dx} 0v${height}`),
  ];
  return [
    svg("path", { class: "borders", d: d.join("") }),
    ...outlines.map(([[top, bottom], [left, right], stroke]) =>
      svg("rect", {
        class: "outline",
        x: left * dx,
        y: top * dy,
        width: (right - left) * dx,
        height: (bottom - top) * dy,
        stroke,
      }),
    ),
  ];
}
