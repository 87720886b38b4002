// Draws the encoder or the decoder from the bottom up: its frames and titles, and each token's way through its blocks.
import { drawLane, TITLE } from "./blocks.js";
import { rowY } from "./layout.js";
import { during, mix } from "./motion.js";
import { endsLayer } from "./pass.js";

/** @import { StackPlace } from "./layout.js" */
/** @import { Block, Pass, Stack } from "./pass.js" */
/** @import { Scene } from "./scene.js" */

/** @type {(pass: Pass, stack: Stack, type: Block["type"]) => string} */
export function blockTitle(pass, stack, type) {
  const { norm_place: norm, causal, positions } = pass.facts;
  if (type === "input")
    return pass.word(["sinusoidal", "learned"].includes(positions) ? "block_input" : "block_embedding");
  if (type === "add") return pass.word(norm === "post" ? "block_add_norm" : "block_add");
  const title = pass.word(type === "self" && stack.name === "decoder" && causal ? "block_masked" : `block_${type}`);
  const hasOwnNorm = ["pre", "both", "update"].includes(norm) && ["self", "cross", "ffn"].includes(type);
  return hasOwnNorm ? pass.word(`norm_${norm}`, { block: title, norm: pass.word("block_norm") }) : title;
}

/** @type {(scene: Scene, stack: Stack, place: StackPlace) => void} */
function drawLayerFrames({ pen }, stack, place) {
  const size = stack.blocks.findIndex(endsLayer);
  for (let layer = 0; layer < stack.layers; layer++) {
    const { bottom } = place.blocks[1 + layer * size];
    const { top, open, row } = place.blocks[(layer + 1) * size];
    const tall = bottom - top;
    const edge = 0.3 + 0.2 * open;
    if (tall > 9)
      pen.box([place.left + 1, top - 2, place.width - 1, tall + 4], { colour: "grey", fill: 0.07, edge, radius: 7 });
    const y = mix((top + bottom) / 2, top + 9, open); // the lines from the memory cross an open layer's middle
    const named = tall + row >= 13 || layer % 5 === 4;
    if (named) pen.text(String(layer), [place.left + mix(11, 8, open), y], { size: 13, colour: "quiet" });
  }
}

/** @type {(scene: Scene, stack: Stack, place: StackPlace, i: number) => void} */
function drawBlock(scene, stack, place, i) {
  const { pen, pass } = scene;
  const block = stack.blocks[i];
  const { top, bottom, open } = place.blocks[i];
  const [width, height] = [place.right - place.inner, bottom - top];
  const active = scene.isActive(stack, i);
  const reached = active || scene.progress(stack, i, 0) > 0;
  let style = reached ? { fill: 0.13, edge: 0.55, thickness: 1 } : { fill: 0.05, edge: 0.35, thickness: 1 };
  if (active) style = { fill: 0.18, edge: 1, thickness: 2 };
  if (height < 8) pen.rectangle([place.inner, top, width, height], block.type, reached ? 0.3 : 0.1);
  else pen.box([place.inner, top, width, height], { ...style, colour: block.type, radius: Math.min(5, height / 2) });

  if (block.type === "add" && open > 0.5) {
    const [x, from, to] = [place.inner - 7, rowY(place, i - 2), (top + bottom) / 2];
    /** @type {import("./motion.js").Point[]} */
    const residual = [
      [place.inner + 2, from],
      [x, from],
      [x, to],
      [place.inner - 1, to],
    ];
    pen.arrow(residual, { colour: active ? "add" : "grey", thickness: active ? 2.5 : 1, head: 4, opacity: open });
  }

  const shown = block.type === "input" ? 1 : during(open, 0.6, 1);
  if (!shown || height < 12) return;
  const title = blockTitle(pass, stack, block.type) + (pass.canOpen(block) ? " ⊕" : "");
  pen.text(title, [place.inner + width / 2, top + Math.min(height, TITLE + 2) / 2], {
    bold: block.type !== "add",
    colour: reached ? "ink" : "quiet",
    opacity: shown,
    room: width - 4,
  });
}

/** @type {(scene: Scene, stack: Stack) => void} */
export function drawStack(scene, stack) {
  const { pen, pass, focus, layout } = scene;
  const place = layout.stacks[stack.name];
  const { lanes } = place.tokens;
  drawLayerFrames(scene, stack, place);
  if (focus?.stack === stack.name) {
    const [width, top] = [place.strip + 6, Math.max(rowY(place, stack.blocks.length - 1) - 7, place.top + 22)];
    const left = lanes[focus.lane] - width / 2;
    pen.box([left, top, width, place.bottom - top + 4], { colour: "query", fill: 0.12, edge: 0.45, radius: 4 });
  }
  for (const i of stack.blocks.keys()) drawBlock(scene, stack, place, i);
  for (const i of stack.blocks.keys()) {
    for (const lane of lanes.keys()) {
      const progress = scene.progress(stack, i, lane);
      if (progress > 0) drawLane(scene, { stack, place, i, lane, progress });
    }
  }

  const heading = pass.word(stack.name);
  const layers = pass.word(stack.layers === 1 ? "one_layer" : "layers", { count: stack.layers });
  const notes = layout.narrow ? [scene.runs(stack)] : [layers, scene.runs(stack)];
  const after = 10 + pen.measure(heading, 17, true);
  pen.text(heading, [place.left + 2, place.top + 11], { size: 17, bold: true, align: "left" });
  pen.text(notes.filter(Boolean).join(" · "), [place.left + after, place.top + 11.5], {
    colour: "quiet",
    align: "left",
  });
}
