// One head as a heatmap. The labels are laid out once for a sentence, and the cells are pixels of a
// canvas behind them, so that another head takes only a few milliseconds to draw.
import { drawingButtons } from "./save.js";
import { html, isDark, MASKED, paint, ramp, range, svg, textWidth } from "./shared.js";

const PITCH = 15; // the pixels that a label needs
const MOST_LABELS = 48; // past this the map shrinks to fit, and only every n-th token is labelled
const SHRUNK = 480; // pixels a side, but at least one for each cell
const MOST_NUMBERS = 12; // rows or columns in which a number still fits
const [TOP, RIGHT, AXIS_TITLE] = [30, 48, 26]; // room for the title, the colour bar and an axis title
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** One head's cells. `at` gives a weight, or null where it is masked. */
export function readHead({ shape: [, heads, queries, keys], whole }, buffer, layer, head) {
  const size = queries * keys;
  const cells = new Uint16Array(buffer, whole ? 2 * (layer * heads + head) * size : 0, size);
  const at = (q, k) => (cells[q * keys + k] === MASKED ? null : cells[q * keys + k] / (MASKED - 1));
  return { queries, keys, cells, at, row: (q) => cells.subarray(q * keys, (q + 1) * keys) };
}

const leastSide = (count) => (count <= MOST_LABELS ? count * PITCH : Math.max(count, SHRUNK));

/** Labels that skip tokens say which position they stand at. */
const numbered = (labels) =>
  labels.map((label, i) => (labels.length > MOST_LABELS && label !== `${i}` ? `${i} ${label}` : label));

/** Where everything goes, in a box that is `available` pixels wide. */
function measure({ rows, columns }, available, family) {
  const size = Math.max(rows.length, columns.length) <= 16 ? 15 : 12;
  const left = AXIS_TITLE + textWidth(rows, size, family) + 8;
  const width = Math.max(leastSide(columns.length), Math.min(available - left - RIGHT, 110 * columns.length));
  const widest = textWidth(columns, size, family);
  const pitch = width / columns.length;
  const angle = widest + 6 < pitch ? 0 : pitch > 24 ? -50 : -90;
  const below = (angle ? widest * (angle === -90 ? 1 : 0.8) + 14 : 26) + AXIS_TITLE;
  const height = Math.max(leastSide(rows.length), 450 - TOP - below, 240);
  return { size, left, width, height, angle, below, dx: pitch, dy: height / rows.length };
}

function axes({ rows, columns, words }, { size, left, width, height, angle, below, dx, dy }) {
  const labelled = (labels, pitch) => range(labels.length).filter((i) => i % Math.ceil(PITCH / pitch) === 0);
  const text = (x, y, turn, anchor, label) =>
    svg("text", { transform: `translate(${x} ${y}) rotate(${turn})`, "text-anchor": anchor }, label);
  return [
    svg("g", { class: "rows", "font-size": size },
      ...labelled(rows, dy).map((q) => text(-5, (q + 0.5) * dy, 0, "end", rows[q]))),
    svg("g", { class: "columns", "font-size": size }, ...labelled(columns, dx).map((k) =>
      text((k + 0.5) * dx, height + (angle ? 7 : 14), angle, angle ? "end" : "middle", columns[k]))),
    svg("g", { class: "query" }, text(10 - left, height / 2, -90, "middle", words.queries)),
    svg("g", { class: "key" }, text(width / 2, height + below - 12, 0, "middle", words.keys)),
  ];
}

function colourBar(scale, { width, height }) {
  const stops = scale.map((colour, i) => svg("stop", { offset: i / (scale.length - 1), "stop-color": colour }));
  return svg("g", { transform: `translate(${width + 10})`, "font-size": 12 },
    svg("linearGradient", { id: "lab-scale", x2: 0, y1: 1, y2: 0 }, ...stops),
    svg("rect", { width: 10, height, fill: "url(#lab-scale)" }),
    ...[0, 0.5, 1].map((value) => svg("text", { x: 14, y: (1 - value) * height }, value)));
}

function borders({ rows, columns }, { width, height, dx, dy }) {
  const between = (count) => (count > 40 ? [] : range(count).slice(1));
  const d = [`M0 0H${width}V${height}H0z`, ...between(rows.length).map((q) => `M0 ${q * dy}h${width}`),
    ...between(columns.length).map((k) => `M${k * dx} 0v${height}`)];
  return svg("path", { class: "borders", d: d.join("") });
}

/** One rectangle for each run of masked cells in a row. */
function maskedRuns(head, { dx, dy }) {
  let d = "";
  for (let q = 0; q < head.queries; q++) {
    const row = head.row(q);
    for (let k = row.indexOf(MASKED), end; k >= 0; k = row.indexOf(MASKED, end)) {
      for (end = k; row[end] === MASKED;) end++;
      d += `M${k * dx} ${q * dy}H${end * dx}v${dy}H${k * dx}z`;
    }
  }
  return d;
}

function numbers(head, { dx, dy }, colour) {
  if (Math.max(head.queries, head.keys) > MOST_NUMBERS) return [];
  const size = Math.min(15, dx / 2.3);
  return range(head.queries).flatMap((q) => range(head.keys).filter((k) => head.at(q, k) !== null).map((k) =>
    svg("text", { x: (k + 0.5) * dx, y: (q + 0.5) * dy, "font-size": size,
      class: isDark(colour(head.at(q, k))) ? "on-dark" : "on-light" }, head.at(q, k).toFixed(2))));
}

/** Returns `show(header, head, name)`. `onRow` is told the query pointed at, or nothing. */
export function map(root, onRow) {
  const cells = html("canvas");
  const tip = html("div", { class: "lab-tip", role: "status" });
  const drawing = svg("svg", { tabindex: 0, role: "application", keydown, blur: () => point(),
    pointermove: hover, pointerdown: hover, pointerleave: ({ pointerType }) => pointerType === "touch" || point() });
  const [title, written] = [svg("text", { class: "title", y: 12 }), svg("g", { class: "numbers" })];
  const [hatching, cursor] = [svg("path", { fill: "url(#lab-hatch)" }), svg("rect", { class: "cursor" })];
  const pattern = svg("pattern", { id: "lab-hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse",
    patternTransform: "rotate(45)" }, svg("rect", { width: 1, height: 6, fill: "#8a909c" }));
  root.replaceChildren(html("div", { class: "lab-scroll" }, cells, drawing, tip),
    drawingButtons(() => drawing, "figure", cells));
  let header, head, box, laidOutAt, pointed;

  function layOut() {
    const { fontFamily } = getComputedStyle(root);
    const labels = { rows: numbered(header.rows), columns: numbered(header.columns), words: header.words };
    const least = measure(labels, 0, fontFamily);
    root.style.flexBasis = `${Math.max(340, least.left + least.width + RIGHT)}px`;
    laidOutAt = root.clientWidth;
    box = measure(labels, laidOutAt, fontFamily);
    const { left, width, height, below } = box;
    cells.style.cssText = `left: ${left}px; top: ${TOP}px; width: ${width}px; height: ${height}px`;
    drawing.setAttribute("width", left + width + RIGHT);
    drawing.setAttribute("height", TOP + height + below);
    drawing.setAttribute("aria-label", header.words.map);
    drawing.replaceChildren(pattern, title, svg("g", { transform: `translate(${left} ${TOP})` }, hatching,
      borders(header, box), written, cursor, ...axes(labels, box), colourBar(header.scale, box)));
    point();
  }

  function fill() {
    paint(cells, head.cells, head.keys, header.scale, 0.12);
    hatching.setAttribute("d", maskedRuns(head, box));
    written.replaceChildren(...numbers(head, box, ramp(header.scale)));
  }

  function point(q, k) {
    pointed = q >= 0 && q < head.queries && k >= 0 && k < head.keys ? [q, k] : undefined;
    root.classList.toggle("pointed", Boolean(pointed));
    if (!pointed) return onRow();
    const { left, width, height, dx, dy } = box;
    Object.entries({ x: k * dx, y: q * dy, width: dx, height: dy }).forEach((pair) => cursor.setAttribute(...pair));
    tip.replaceChildren(html("span", {}, numbered(header.rows)[q]), html("span", {}, numbered(header.columns)[k]),
      html("b", {}, head.at(q, k)?.toFixed(3) ?? header.words.masked));
    const [before, above] = [k * dx > width / 2, q * dy > height / 2]; // away from the nearer edges
    tip.style.cssText = `left: ${left + (k + !before) * dx}px; top: ${TOP + (q + !above) * dy}px;
      translate: ${before ? "-100%" : "8px"} ${above ? "-100%" : "8px"}`;
    onRow(q);
  }

  function hover({ clientX, clientY }) {
    const { left, top } = cells.getBoundingClientRect();
    point(Math.floor((clientY - top) / box.dy), Math.floor((clientX - left) / box.dx));
  }

  function keydown(event) {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const last = [head.queries - 1, head.keys - 1];
    point(...(pointed?.map((at, i) => Math.min(Math.max(at + ARROWS[event.key][i], 0), last[i])) ?? [0, 0]));
  }

  new ResizeObserver(() => {
    if (!header || !root.isConnected || Math.abs(root.clientWidth - laidOutAt) <= 1) return;
    layOut();
    fill();
  }).observe(root);

  return (nextHeader, nextHead, name) => {
    const fresh = nextHeader.id !== header?.id;
    [header, head, title.textContent] = [nextHeader, nextHead, name];
    if (fresh) layOut();
    fill();
    if (pointed) point(...pointed);
  };
}

/** The heatmap as a view of its own. It needs no Plotly, which takes a browser a second to start. */
export function oneHead(root) {
  const show = map(root.appendChild(html("div", { class: "lab-map" })), () => {});
  return (header, body) => show(header, readHead(header, body.buffer), header.title);
}
