// Draws one stack from the bottom up: its frames and titles, and in each block every lane as far as it has got.
//
// `scene.progress(stack, block, lane)` is 0 before the computation reaches the block, and 1 after it.
import { DRAW, TITLE } from "./lanes.js";
import { rowY } from "./layout.js";
import { during, mix } from "./motion.js";

export function blockTitle(pass, stack, { type }) {
  const { norm_place: norm, causal, positions } = pass.facts;
  if (type === "input")
    return pass.word(["sinusoidal", "learned"].includes(positions) ? "block_input" : "block_embedding");
  if (type === "add") return pass.word(norm === "post" ? "block_add_norm" : "block_add");
  const title = pass.word(type === "self" && stack.name === "decoder" && causal ? "block_masked" : `block_${type}`);
  const hasOwnNorm = ["pre", "both", "update"].includes(norm) && ["self", "cross", "ffn"].includes(type);
  return hasOwnNorm ? pass.word(`norm_${norm}`, { block: title }) : title;
}

function drawLayerFrames({ pen }, stack, place) {
  const size = stack.blocks.findLastIndex((block) => block.endsLayer) / stack.layers;
  for (let layer = 0; layer < stack.layers; layer++) {
    const { bottom } = place.blocks[1 + layer * size];
    const { top, open, row } = place.blocks[(layer + 1) * size];
    const tall = bottom - top;
    if (tall > 9)
      pen.box(place.left + 1, top - 2, place.width - 1, tall + 4, {
        colour: "grey",
        fill: 0.07,
        edge: 0.3 + 0.2 * open,
        radius: 7,
      });
    const y = mix((top + bottom) / 2, top + 9, open); // the lines from the memory cross an open layer's middle
    if (tall + row >= 13 || layer % 5 === 4)
      pen.text(String(layer), place.left + mix(11, 8, open), y, { size: 13, colour: "quiet" });
  }
}

function drawBlockFrame(scene, stack, place, i) {
  const { pen } = scene;
  const block = stack.blocks[i];
  const { top, bottom, open } = place.blocks[i];
  const active = scene.isActive(stack, i);
  const reached = active || scene.progress(stack, i, 0) > 0;
  const style = {
    colour: block.type,
    fill: reached ? 0.13 : 0.05,
    edge: reached ? 0.55 : 0.35,
    radius: Math.min(5, (bottom - top) / 2),
  };
  if (bottom - top < 8)
    pen.rectangle(place.inner, top, place.right - place.inner, bottom - top, block.type, reached ? 0.3 : 0.1);
  else
    pen.box(
      place.inner,
      top,
      place.right - place.inner,
      bottom - top,
      active ? { ...style, fill: 0.18, edge: 1, thickness: 2 } : style,
    );
  if (block.type === "add" && open > 0.5) {
    // the residual connection
    const [from, to] = [rowY(place, i - 2), (top + bottom) / 2];
    const x = place.inner - 7;
    pen.wire(
      [
        [place.inner + 2, from],
        [x, from],
        [x, to],
        [place.inner - 1, to],
      ],
      { colour: active ? "add" : "grey", thickness: active ? 2.5 : 1, head: 4, opacity: open },
    );
  }
}

function drawTitle(scene, stack, place, i) {
  const block = stack.blocks[i];
  const { top, bottom, open } = place.blocks[i];
  const shown = block.type === "input" ? 1 : during(open, 0.6, 1);
  const reached = scene.isActive(stack, i) || scene.progress(stack, i, 0) > 0;
  const opens = block.kind && block.layer < scene.pass.openable(block.kind);
  const title = blockTitle(scene.pass, stack, block) + (opens ? " ⊕" : "");
  const y = top + Math.min(bottom - top, TITLE + 2) / 2;
  const style = {
    size: 14,
    bold: block.type !== "add",
    opacity: shown * (reached ? 0.95 : 0.5),
    room: place.right - place.inner - 4,
  };
  if (shown) scene.pen.text(title, (place.inner + place.right) / 2, y, style);
}

export function drawStack(scene, stack) {
  const { pen, pass, focus } = scene;
  const place = scene.layout[stack.name];
  const { lanes } = place.tokens;
  drawLayerFrames(scene, stack, place);
  if (focus?.stack === stack.name) {
    const width = place.strip + 6;
    const top = rowY(place, stack.blocks.length - 1) - 7;
    pen.box(lanes[focus.lane] - width / 2, top, width, place.bottom - top + 4, {
      colour: "query",
      fill: 0.12,
      edge: 0.45,
      radius: 4,
    });
  }
  stack.blocks.forEach((_, i) => drawBlockFrame(scene, stack, place, i));
  stack.blocks.forEach((_, i) => drawTitle(scene, stack, place, i));
  stack.blocks.forEach((block, i) => {
    for (let lane = 0; lane < lanes.length; lane++) {
      const progress = scene.progress(stack, i, lane);
      if (progress === 0) continue;
      DRAW[block.type]?.(scene, stack, place, i, lane, progress);
      const { top, open } = place.blocks[i];
      if (block.type !== "add" && block.update && open > 0.5 && scene.progress(stack, i + 1, lane) === 0) {
        pen.strip(pass.row(block.update, lane), [lanes[lane], top + TITLE + 6], place.strip, 9, {
          opacity: during(progress, 0.88, 1),
        });
      }
    }
  });
  const heading = pass.word(stack.name);
  pen.text(heading, place.left + 2, place.top + 11, { size: 17, bold: true, align: "left" });
  const layers = pass.word(stack.layers === 1 ? "one_layer" : "layers", { count: stack.layers });
  const note = [scene.layout.narrow ? "" : layers, scene.runs(stack)].filter(Boolean).join(" · ");
  pen.text(note, place.left + 10 + pen.measure(heading, 17, true), place.top + 11.5, {
    colour: "quiet",
    align: "left",
  });
}
