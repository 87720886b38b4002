// The grid of heads beside the chosen head's heatmap and lines.
import { grid } from "./grid.js";
import { lines } from "./lines.js";
import { map, readHead } from "./map.js";
import { pngButton } from "./save.js";
import { afterPaint, html } from "./shared.js";

/** Null if the server cannot say, as after a restart. The head then comes with the next update. */
const fetchHead = (address) => fetch(address).then((reply) => (reply.ok ? reply.arrayBuffer() : null), () => null);

export default function explorer(root, send) {
  const [gridBox, mapBox, lineBox] = ["lab-grid", "lab-map", "lab-lines"].map((name) => html("div", { class: name }));
  const [gridTitle, lineTitle] = [html("p"), html("p")];
  const panel = (title, box, save) => html("div", { class: "lab-panel" }, title, box, html("div", { class: "lab-tools" }, save));
  root.classList.add("lab-explorer");
  root.replaceChildren(
    panel(gridTitle, gridBox, pngButton(() => gridBox, "heads")),
    mapBox,
    panel(lineTitle, lineBox, pngButton(() => lineBox.firstChild, "lines")),
  );
  let header, body, linked, painted, opened;
  let clicks = 0;
  const thumbnails = grid(gridBox, choose);
  const showMap = map(mapBox, (row) => linked.focus(row === undefined ? undefined : "query", row));

  async function choose(layer, head) {
    const { id, whole, source, shape: [, heads] } = header;
    const click = ++clicks;
    thumbnails.mark(layer * heads + head);
    const buffer = whole ? body.buffer : source && await fetchHead(`${source}/${layer}/${head}`);
    if (click !== clicks) return;
    if (buffer && id === header.id) open(layer, head, buffer);
    send({ layer, head }, { alreadyDrawn: Boolean(buffer) });
  }

  function open(layer, head, buffer = body.buffer) {
    const { id, shape: [, heads], words } = header;
    if (opened === `${id} ${layer} ${head}`) return;
    opened = `${id} ${layer} ${head}`;
    const weights = readHead(header, buffer, layer, head);
    if (linked?.id !== id) linked = { id, ...lines(lineBox, header) };
    linked.show(weights);
    showMap(header, weights, `${words.layer} ${layer} · ${heads > 1 ? `${words.head} ${head}` : words.all_heads}`);
    Object.assign(root.dataset, { opened: `${layer} ${head}`, drawn: opened });
  }

  return (nextHeader, nextBody) => {
    const fresh = nextHeader.id !== header?.id;
    [header, body] = [nextHeader, nextBody];
    const { shape: [layers, heads], thumbnail: [height, width], choices: { layer, head }, words } = header;
    const look = JSON.stringify([header.id, header.scores, header.sort]);
    if (look !== painted) thumbnails.paint(header, body.subarray(-layers * heads * height * width));
    painted = look;
    thumbnails.mark(layer * heads + head);
    gridTitle.textContent = header.sort ? words.sorted : words.grid;
    lineTitle.textContent = words.lines;
    root.dataset.tokens = header.columns.join(" ");
    // For a new sentence the grid goes on screen first, since laying out labels takes longer.
    if (fresh) afterPaint(() => header === nextHeader && open(layer, head));
    else open(layer, head);
  };
}
