// The grid of heads beside the chosen head's heatmap and lines.
import { plotter } from "./figure.js";
import { grid } from "./grid.js";
import { lines } from "./lines.js";
import { pngButton } from "./save.js";
import { html, range, theme } from "./shared.js";

const MASKED = 65535;

export function explorer(root, send) {
  const [gridBox, mapBox, lineBox] = ["lab-grid", "lab-map", "lab-lines"].map((name) => html("div", { class: name }));
  const [gridTitle, lineTitle] = [html("p"), html("p")];
  const panel = (title, box, save) => html("div", { class: "lab-panel" }, title, box, html("div", { class: "lab-tools" }, save));
  root.classList.add("lab-explorer");
  root.replaceChildren(
    panel(gridTitle, gridBox, pngButton(() => gridBox, "heads")),
    mapBox,
    panel(lineTitle, lineBox, pngButton(() => lineBox.firstChild, "lines")),
  );
  const plot = plotter(mapBox);
  const thumbnails = grid(gridBox, choose);
  let header, cells, linked, painted, opened, awaited, listening;

  function choose(layer, head) {
    awaited = `${layer} ${head}`;
    thumbnails.mark(layer * header.shape[1] + head);
    if (header.whole && linked?.id === header.id) open(layer, head);
    send({ layer, head });
  }

  async function open(layer, head) {
    const [, heads, queries, keys] = header.shape;
    const signature = [header.id, layer, head, theme(root).color].join();
    if (signature === opened) return;
    opened = signature;
    const start = header.whole ? (layer * heads + head) * queries * keys : 0;
    const z = range(queries).map((q) => Array.from(cells.subarray(start + q * keys, start + (q + 1) * keys),
      (cell) => (cell === MASKED ? null : cell / (MASKED - 1))));
    linked.show(z);
    const { words, figure: { data: [map, ...rest], layout } } = header;
    const text = map.text && z.map((row) => row.map((weight) => weight?.toFixed(2) ?? ""));
    const name = `${words.layer} ${layer} · ${heads > 1 ? `${words.head} ${head}` : words.all_heads}`;
    const title = { ...layout.title, text: `<b>${name}</b>` };
    const drawn = await plot({ data: [{ ...map, z, text }, ...rest], layout: { ...layout, title } });
    root.dataset.opened = `${layer} ${head}`;
    if (!listening && drawn.on) {
      listening = true;
      drawn.on("plotly_hover", ({ points }) => linked.focus("query", points[0].y));
      drawn.on("plotly_unhover", () => lineBox.matches(":hover") || linked.focus());
    }
  }

  return (next, body) => {
    const fresh = next.id !== header?.id;
    // The server echoes each choice. An echo of an earlier click must not undo a later one.
    if (!fresh && awaited && awaited !== next.chosen.join(" ")) return;
    awaited = undefined;
    header = next;
    const [layers, heads, queries, keys] = header.shape;
    cells = new Uint16Array(body.buffer, 0, (header.whole ? layers * heads : 1) * queries * keys);
    const look = JSON.stringify([header.id, header.scores, header.sort]);
    if (look !== painted) thumbnails.paint(header, body.subarray(cells.byteLength));
    painted = look;
    thumbnails.mark(header.chosen[0] * heads + header.chosen[1]);
    gridTitle.textContent = header.sort ? header.words.sorted : header.words.grid;
    lineTitle.textContent = header.words.lines;
    mapBox.style.flexBasis = `${Math.max(340, header.figure.layout.meta.minWidth)}px`;
    root.dataset.tokens = header.columns.join(" ");
    // The grid is on screen a frame before the slower heatmap starts.
    const details = () => {
      if (header !== next) return;
      if (linked?.id !== header.id) linked = { id: header.id, ...lines(lineBox, header) };
      open(...header.chosen);
    };
    requestAnimationFrame(() => setTimeout(() => setTimeout(details)));
  };
}
