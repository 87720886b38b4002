// The one renderer for every matrix. Labels are laid out once, and the cells are pixels of a canvas
// behind them, so that other values under the same labels take only a few milliseconds to draw.
//
// A `matrix` holds:
//   shape [rows, columns]; values and masked (which may be missing), flat, row after row
//   rows, columns: labels, or null to number them; title, titleColour, rowTitle, columnTitle, colours
//   scale: the colours from `low` to `high`; colourBar; clipped: whether values pass each end
//   text: rows of words for the cells, or whether to write the values; notes: rows of lines for the tip
//   outlines; height; fit: never scroll; revealed: how many rows and columns exist so far; wording
import { axes, borders, colourBar, HEADING, measure } from "./axes.js";
import { maskedArea, paintCells, vectorCells, writtenCells } from "./cells.js";
import { saveButtons } from "../common/save.js";
import { html, svg, zoom } from "../common/shared.js";
import { directed, fixed, wrapped } from "../common/text.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const LAID_OUT = ["shape", "rows", "columns", "rowTitle", "columnTitle", "colours", "scale", "low", "high", "clipped",
  "colourBar", "text", "outlines", "height", "fit"];
let made = 0; // each map's pattern and gradient need ids of their own

/** The settings that every map of attention weights shares. */
export function attentionMatrix({ kind, scale, wording }) {
  const predicts = kind === "decoder" || kind === "cross"; // then a row names two tokens, and its axis says so
  return { rowTitle: predicts ? wording.decoder_queries : wording.queries, columnTitle: wording.keys, scale, low: 0, high: 1,
    colours: ["var(--query)", "var(--key)"], colourBar: true, text: true, height: 450, wording };
}

function tipLines({ shape, values, masked, rows, columns, text, notes, isMask, wording }, row, column) {
  const i = row * shape[1] + column;
  const tiny = values[i] !== 0 && Math.abs(values[i]) < 0.0005 && !rows;
  let value = tiny ? values[i].toExponential(1).replaceAll("-", "−") : fixed(values[i], 3);
  if (isMask) value = wording.visible;
  if (masked?.[i]) value = values[i] === -Infinity ? `−∞ (${wording.masked})` : wording.masked;
  let word = Array.isArray(text) ? text[row][column] : "";
  if (Math.abs(Number(word.replace("−", "-") || NaN) - values[i]) <= 1e-4 * Math.max(1, Math.abs(values[i]))) [value, word] = [word, ""];
  const name = (labels, index, count) => labels?.[index] ?? (count > 1 ? `${index}` : "");
  const lines = [name(rows, row, shape[0]), name(columns, column, shape[1]), masked?.[i] ? "" : word];
  const spans = (texts) => texts.filter(Boolean).map((line) => html("span", {}, directed(line)));
  return [...spans(lines), html("b", {}, value), ...spans([notes?.[row][column]])];
}

/** Returns `show(matrix)`. `onRow` is told the row pointed at, or nothing. */
export function map(root, onRow = () => {}) {
  const id = `lab-map-${made++}`;
  const cells = html("canvas");
  const tip = html("div", { class: "lab-tip", role: "status" });
  const drawing = svg("svg", { tabindex: 0, role: "application", keydown, blur: () => point(),
    pointermove: hover, pointerdown: hover, pointerleave: ({ pointerType }) => pointerType === "touch" || point() });
  const [title, written] = [svg("g", { class: "title" }), svg("g", { class: "numbers" })];
  const [hatching, cursor] = [svg("path", { class: "masked", fill: `url(#${id}-hatch)` }), svg("rect", { class: "cursor" })];
  const pattern = svg("pattern", { id: `${id}-hatch`, width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("rect", { width: 6, height: 6, fill: "#8a909c", "fill-opacity": 0.12 }), svg("rect", { width: 1, height: 6, fill: "#8a909c" }));
  const scroller = html("div", { class: "lab-scroll" }, cells, drawing);
  root.classList.add("lab-map");
  root.replaceChildren(scroller, tip, saveButtons(vectorCopy, () => matrix.title || matrix.wording.matrix));
  let matrix, box, family, laidOut, pointed;
  let available, enlarged; // the width to draw in, and the screen's pixels for each of the drawing's

  function layOut() {
    enlarged = zoom();
    root.style.setProperty("--least-width", `${enlarged * Math.max(340, measure(matrix, 600, family).leastWidth)}px`);
    available = root.clientWidth / enlarged;
    box = measure(matrix, available, family, enlarged);
    const { left, top, width, height, below, whole } = box;
    for (const [name, length] of Object.entries({ left, top, width, height })) cells.style[name] = `${length * enlarged}px`;
    drawing.setAttribute("viewBox", `0 0 ${whole} ${top + height + below}`);
    drawing.setAttribute("width", whole * enlarged);
    drawing.setAttribute("height", (top + height + below) * enlarged);
    drawing.replaceChildren(svg("defs", {}, pattern), title, svg("g", { class: "plot", transform: `translate(${left} ${top})` },
      hatching, ...borders(matrix, box), written, cursor, ...axes(matrix, box),
      matrix.colourBar ? colourBar(matrix, box, `${id}-scale`) : ""));
  }

  function draw() {
    family ??= getComputedStyle(root).fontFamily;
    const titleLines = (width) => wrapped(matrix.title, width - 4, "bold 16", family);
    const plan = () => JSON.stringify([LAID_OUT.map((name) => matrix[name]), titleLines(available).length, zoom()]);
    if (plan() !== laidOut) layOut();
    laidOut = plan();
    title.style.color = matrix.titleColour ?? "";
    title.replaceChildren(...titleLines(available).map((line, i) => svg("text", { x: 1, y: (i + 0.55) * HEADING }, line)));
    drawing.setAttribute("aria-label", `${matrix.title} ${matrix.wording.map}`);
    for (const label of drawing.querySelectorAll("[data-index]")) label.classList.toggle("later", label.dataset.index >= matrix.revealed);
    paintCells(cells, matrix);
    hatching.setAttribute("d", maskedArea(matrix, box));
    written.replaceChildren(...writtenCells(matrix, box, family));
    Object.assign(root.dataset, { title: matrix.title, shape: matrix.shape.join(" ") });
    if (pointed) point(...pointed);
  }

  function vectorCopy() {
    const copy = drawing.cloneNode(true);
    for (const node of copy.querySelectorAll(".cursor, .later")) node.remove();
    copy.querySelector(".plot").prepend(vectorCells(matrix, box));
    return copy;
  }

  const counts = () => matrix.shape.map((count) => Math.min(count, matrix.revealed ?? count));

  function point(row, column) {
    const inside = [row, column].every((index, axis) => index >= 0 && index < counts()[axis]);
    pointed = inside ? [row, column] : undefined;
    root.classList.toggle("pointed", inside);
    if (!inside) return onRow();
    const { dx, dy } = box;
    Object.entries({ x: column * dx, y: row * dy, width: dx, height: dy }).forEach((pair) => cursor.setAttribute(...pair));
    tip.replaceChildren(...tipLines(matrix, row, column));
    // The tip goes on the side of the cell that has more room, and never past the figure's edge.
    const [x, y] = [(box.left + column * dx) * enlarged - scroller.scrollLeft, (box.top + row * dy) * enlarged];
    const left = x > root.clientWidth / 2 ? x - tip.offsetWidth - 4 : x + dx * enlarged + 4;
    tip.style.left = `${Math.max(0, Math.min(left, root.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${row * dy > box.height / 2 ? y - tip.offsetHeight - 4 : y + dy * enlarged + 4}px`;
    return onRow(row);
  }

  function hover({ clientX, clientY }) {
    const { left, top } = cells.getBoundingClientRect();
    point(Math.floor((clientY - top) / enlarged / box.dy), Math.floor((clientX - left) / enlarged / box.dx));
  }

  function keydown(event) {
    if (event.key === "Escape") point();
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [row, column] = pointed?.map((at, axis) => Math.min(Math.max(at + ARROWS[event.key][axis], 0), counts()[axis] - 1)) ?? [0, 0];
    const x = box.left + column * box.dx;
    scroller.scrollLeft = enlarged * Math.max(x + box.dx - available, Math.min(scroller.scrollLeft / enlarged, column ? x : 0));
    point(row, column);
  }

  function redraw() {
    if (!matrix || !root.isConnected) return;
    laidOut = undefined;
    draw();
  }

  // Drawing changes the root's height, which an observer may not do in the frame that it is told in.
  new ResizeObserver(() => Math.abs(root.clientWidth - available * enlarged) > 1 && requestAnimationFrame(redraw)).observe(root);
  if (document.fonts.status === "loading") document.fonts.ready.then(redraw); // labels were measured in a stand-in

  return (next) => {
    matrix = next;
    draw();
  };
}
