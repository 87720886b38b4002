// Where a matrix's parts go, and all that surrounds its cells. `matrix` is described in map.js.
import { range, svg, textWidth } from "../common/shared.js";
import { directed, FONT, LINE, shortened, wrapped } from "../common/text.js";

const MOST_LABELS = 48; // past this the map shrinks to fit, and only every n-th token is labelled
const SHRUNK = 480; // pixels a side
const WIDEST_CELL = 110;
const BAR = 10; // the colour bar's width
export const HEADING = 21; // the height of a line of a title

/** The least of 1, 2, 5, 10, 20, 50 … that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

/** [index, text] for each label that has room. Labels that skip tokens say which position they stand at. */
function ticks(labels, count, pitch, numberRoom) {
  if (!labels && count === 1) return [];
  const step = labels ? Math.ceil(LINE / pitch - 1e-6) : roundStep(numberRoom / pitch);
  return range(count).filter((i) => i % step === 0).map((i) => {
    if (!labels) return [i, `${i}`];
    return [i, count > MOST_LABELS && labels[i] !== `${i}` ? `${i} ${labels[i]}` : labels[i]];
  });
}

/** The ends and the middle of the scale. An end that some value passes says so. */
function barLabels({ low, high, clipped = [] }) {
  const brief = (value) => `${Number(value.toPrecision(high < 100 ? 2 : 3))}`.replace("-", "−");
  return [(clipped[0] ? "≤" : "") + brief(low), brief((low + high) / 2), (clipped[1] ? "≥" : "") + brief(high)];
}

function leastSide(labels, count) {
  if (!labels) return Math.min(count * LINE, 48);
  return count <= MOST_LABELS ? count * LINE : Math.max(count, SHRUNK);
}

/** Where everything goes, in a box that is `available` pixels wide. What cannot fit scrolls, unless `matrix.fit`. */
export function measure(matrix, available, family, taller = 1) {
  const { shape: [rowCount, columnCount], rows, columns, text, rowTitle = "", columnTitle = "" } = matrix;
  const widthOf = (texts) => (texts.length ? textWidth(texts, FONT, family) : 0);
  const cut = (room) => ([i, label]) => [i, shortened(label, room, family)];
  const labelsOf = (pairs) => pairs.map(([, label]) => label);
  const titleLines = wrapped(matrix.title, available - 4, "bold 16", family);
  const right = matrix.colourBar ? BAR + 14 + widthOf(barLabels(matrix)) : 4;
  const rowRoom = Math.min(320, Math.max(120, (columns ? 0.4 : 0.55) * available));
  const labelWidth = Math.min(rowRoom, widthOf(labelsOf(ticks(rows, rowCount, LINE, LINE))));
  const written = Array.isArray(text);

  // The row title stands upright beside the labels. Where the map is too low or narrow for that, it goes above.
  function arrange(upright) {
    const left = (upright ? 26 : 0) + (labelWidth ? labelWidth + 8 : 6);
    const leastCell = written ? widthOf(text.flat()) + 8 : 0;
    const leastWidth = Math.max(leastSide(columns, columnCount), leastCell * columnCount);
    const room = Math.min(available - left - right, WIDEST_CELL * columnCount);
    const width = Math.max(matrix.fit ? 48 : leastWidth, room);
    const dx = width / columnCount;
    const numberRoom = widthOf([`${columnCount}`]) + 14;
    const columnTicks = ticks(columns, columnCount, dx, numberRoom).map(cut(130))
      .filter(([i, label]) => columns || (i + 0.5) * dx + widthOf([label]) / 2 <= width + right);
    const widest = widthOf(labelsOf(columnTicks));
    let angle = 0;
    if (columns && widest + 6 > dx) angle = dx > 26 && 0.65 * widthOf(labelsOf(columnTicks.slice(0, 3))) < left + dx / 2 ? -50 : -90;
    let labelHeight = columnTicks.length ? 26 : 4;
    if (angle) labelHeight = (angle === -90 ? widest : 0.8 * widest + 6) + 12;
    const whole = Math.max(left + width + right, Math.min(available, textWidth([matrix.title], "bold 16", family) + 4));
    const columnLines = wrapped(columnTitle, whole, FONT, family);
    const rowLines = upright || !rowTitle ? [] : wrapped(`↓ ${rowTitle}`, whole, FONT, family);
    const top = (titleLines.length + rowLines.length) * HEADING + 9;
    const below = labelHeight + columnLines.length * HEADING + 2;
    const wanted = matrix.height ? taller * matrix.height - top - below : Math.min(taller * 440 - top - below, taller * 44 * rowCount);
    const leastHeight = Math.max(leastSide(rows, rowCount), written ? 22 * rowCount : 0, 28);
    const height = Math.max(leastHeight, Math.min(wanted, 90 * rowCount));
    const dy = height / rowCount;
    const rowTicks = ticks(rows, rowCount, dy, 26).map(cut(rowRoom));
    return { left, top, width, height, below, whole, dx, dy, angle, upright, labelHeight, titleLines, rowLines, columnLines,
      rowTicks, columnTicks, leastWidth: left + leastWidth + right, columnTitleWidth: widthOf(columnLines) };
  }

  const box = arrange(Boolean(rowTitle));
  const cramped = widthOf([rowTitle]) > box.height + 16 || (available < SHRUNK && box.leastWidth > available);
  return cramped ? arrange(false) : box;
}

const label = (x, y, turn, anchor, text, more = {}) =>
  svg("text", { transform: `translate(${x} ${y}) rotate(${turn})`, "text-anchor": anchor, ...more }, directed(text));

export function axes({ rowTitle, colours = [] }, box) {
  const { left, width, height, whole, dx, dy, angle, labelHeight, rowLines, columnTitleWidth } = box;
  const tinted = (name, colour) => (colour ? { class: name, style: `color: ${colour}` } : { class: name });
  const rowHeading = box.upright ? [label(10 - left, height / 2, -90, "middle", rowTitle)]
    : rowLines.map((line, i) => label(2 - left, (i - rowLines.length + 0.3) * HEADING, 0, "start", line));
  const half = columnTitleWidth / 2;
  const middle = Math.max(half - left, Math.min(width / 2, whole - left - half));
  return [
    svg("g", { class: "rows" }, ...box.rowTicks.map(([i, text]) => label(-5, (i + 0.5) * dy, 0, "end", text, { "data-index": i }))),
    svg("g", { class: "columns" }, ...box.columnTicks.map(([i, text]) =>
      label((i + 0.5) * dx, height + (angle ? 8 : 14), angle, angle ? "end" : "middle", text, { "data-index": i }))),
    svg("g", tinted("row-title", colours[0]), ...rowHeading),
    svg("g", tinted("column-title", colours[1]),
      ...box.columnLines.map((line, i) => label(middle, height + labelHeight + (i + 0.5) * HEADING, 0, "middle", line))),
  ];
}

export function colourBar(matrix, { width, height }, id) {
  const stops = matrix.scale.map((colour, i) => svg("stop", { offset: i / (matrix.scale.length - 1), "stop-color": colour }));
  const places = [Math.max(height - 6, 26), height / 2, 4];
  const labels = barLabels(matrix).map((text, i) => svg("text", { x: BAR + 4, y: places[i] }, text));
  if (height < 4 * LINE) labels.splice(1, 1);
  return svg("g", { class: "bar", transform: `translate(${width + 8})` },
    svg("linearGradient", { id, x2: 0, y1: 1, y2: 0 }, ...stops),
    svg("rect", { width: BAR, height, fill: `url(#${id})` }), ...labels);
}

/** The frame, lines between cells that are large enough, and the blocks that a lesson points out. */
export function borders({ shape: [rowCount, columnCount], outlines = [] }, { width, height, dx, dy }) {
  const between = (count, pitch) => (pitch < 12 ? [] : range(count).slice(1));
  const d = [`M0 0H${width}V${height}H0z`, ...between(rowCount, dy).map((row) => `M0 ${row * dy}h${width}`),
    ...between(columnCount, dx).map((column) => `M${column * dx} 0v${height}`)];
  return [svg("path", { class: "borders", d: d.join("") }), ...outlines.map(([[top, bottom], [left, right], stroke]) =>
    svg("rect", { class: "outline", x: left * dx, y: top * dy, width: (right - left) * dx, height: (bottom - top) * dy, stroke }))];
}
