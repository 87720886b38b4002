// The grid of heads beside the chosen head's map and lines.
import { grid } from "./grid.js";
import { lines } from "./lines.js";
import { attentionMatrix, map } from "./map.js";
import { saveButtons } from "../common/save.js";
import { afterPaint, html, MASKED } from "../common/shared.js";
import { filled, joined, kindName } from "../common/text.js";

/** Null if the server cannot say, as after a restart. The head then comes with the next update. */
const fetchHead = (address) => fetch(address).then((reply) => (reply.ok ? reply.arrayBuffer() : null), () => null);

/** One head's weights, from the 16-bit cells that `figures/explorer.py` sends. */
function readHead({ shape: [, heads, queries, keys], whole }, buffer, layer, head) {
  const size = queries * keys;
  const cells = new Uint16Array(buffer, whole ? 2 * (layer * heads + head) * size : 0, size);
  const [values, masked] = [new Float32Array(size), new Uint8Array(size)];
  for (let i = 0; i < size; i++) {
    if (cells[i] === MASKED) masked[i] = 1;
    else values[i] = cells[i] / (MASKED - 1);
  }
  return { shape: [queries, keys], values, masked };
}

function headTitle({ kind, lens, layerNames, shape: [, heads], wording }, layer, head) {
  const layerName = layerNames ? layerNames[layer] : joined(kindName(kind, wording), filled(wording.layer_number, { layer }));
  return joined(layerName, heads === 1 && lens ? "" : filled(wording.head_number, { head }), lens);
}

export default function explorer(root, send) {
  const [gridBox, mapBox, lineBox] = ["lab-grid", "lab-map", "lab-lines"].map((name) => html("div", { class: name }));
  const [gridTitle, lineTitle] = [html("p"), html("p")];
  const gridName = () => joined(kindName(header.kind, header.wording), header.wording.every_head, header.lens);
  root.classList.add("lab-explorer");
  root.replaceChildren(
    html("div", { class: "lab-panel" }, gridTitle, gridBox, saveButtons(() => thumbnails.picture(), gridName)),
    mapBox,
    html("div", { class: "lab-panel" }, lineTitle, lineBox,
      saveButtons(() => lineBox.firstChild, () => joined(root.dataset.title, header.wording.as_lines))),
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
    const { id, rows, columns, kind } = header;
    const title = headTitle(header, layer, head);
    if (opened === id + title) return;
    opened = id + title;
    const weights = readHead(header, buffer, layer, head);
    if (linked?.id !== id) linked = { id, ...lines(lineBox, header) };
    linked.show(weights);
    showMap({ ...attentionMatrix(header), ...weights, rows, columns, title });
    Object.assign(root.dataset, { opened: `${layer} ${head}`, drawn: `${id} ${layer} ${head}`, kind, title });
  }

  return (nextHeader, nextBody) => {
    const fresh = nextHeader.id !== header?.id;
    [header, body] = [nextHeader, nextBody];
    const { shape: [layers, heads], thumbnail: [height, width], choices: { layer, head }, wording } = header;
    const look = JSON.stringify([header.id, header.scores, header.sort, wording.grid]);
    if (look !== painted) thumbnails.paint(header, body.subarray(-layers * heads * height * width));
    painted = look;
    thumbnails.mark(layer * heads + head);
    gridTitle.textContent = header.sort ? wording.sorted : wording.grid;
    lineTitle.textContent = wording.lines;
    Object.assign(root.dataset, { tokens: header.columns.join(" "), shape: header.shape.join(" ") });
    // For a new sentence the grid goes on screen first, since laying out labels takes longer.
    if (fresh) afterPaint(() => header === nextHeader && open(layer, head));
    else open(layer, head);
  };
}
