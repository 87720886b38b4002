// Draws one stack from the bottom up. Each token has a lane, and each block draws each lane as far as it has got.
//
// `scene.progress(stack, block, lane)` is 0 before the computation reaches the block, and 1 after it.
import { percent, signed } from "./flow-data.js";
import { rowHeight, rowY } from "./flow-layout.js";
import { along, clamp, during, inTurn, mix, upright } from "./flow-motion.js";

const TITLE = 17; // the band at the top of an open block

/** A line is as thick and as dark as its weight. */
export const lineOf = (weight, boldness = 1) => ({ thickness: Math.max(1, 9 * weight * boldness), opacity: clamp(0.1 + 2.4 * weight, 0, 0.9) });

export function blockTitle(pass, stack, { type }) {
  const { norm_place: norm, causal, positions } = pass.facts;
  if (type === "input") return pass.word(["sinusoidal", "learned"].includes(positions) ? "block_input" : "block_embedding");
  if (type === "add") return pass.word(norm === "post" ? "block_add_norm" : "block_add");
  const title = pass.word(type === "self" && stack.name === "decoder" && causal ? "block_masked" : `block_${type}`);
  const hasOwnNorm = ["pre", "both", "update"].includes(norm) && ["self", "cross", "ffn"].includes(type);
  return hasOwnNorm ? pass.word(`norm_${norm}`, { block: title }) : title;
}

/** The embedding rises out of the token, the position comes down on it, and their sum goes on. */
function drawInput({ pen, pass, lanesIn }, stack, place, i, lane, progress) {
  const { top, bottom, open } = place.blocks[i];
  const x = place.tokens.lanes[lane];
  const [embedding, position, input] = ["scaled", "positions", "input"].map((name) => pass.row(`${stack.name}.${name}`, lane));
  const leaves = during(progress, mix(0, 0.88, open), 1);
  pen.strip(input, [x, mix(mix(bottom, top + 60, open), rowY(place, i), leaves)], place.strip, rowHeight(place, i), { opacity: clamp(leaves * 3) });
  if (open < 0.6) return;

  const cell = Math.min((bottom - top - TITLE - 58) / 12, 28);
  const width = Math.min(place.tokens.pitch - 3, 54);
  const print = width > 30 ? (value) => signed(value, width > 40 && Math.abs(value) < 10 ? 2 : 1) : undefined;
  const rises = inTurn(clamp(progress / 0.4), lane, lanesIn(stack));
  const opacity = during(open, 0.6, 1);
  if (!position) { // the embedding turns into whatever enters the first layer
    const y = mix(bottom - 4 * cell, bottom - 10 - 12 * cell, rises);
    const count = Math.round(mix(4, 12, rises));
    const turned = during(progress, 0.5, 0.8);
    if (turned < 1) pen.column(pass.row(`${stack.name}.embedding`, lane), [x, y], width, count, cell, { opacity: opacity * rises, print });
    pen.column(input, [x, y], width, count, cell, { opacity: opacity * turned, print });
    return;
  }
  const [low, middle, high] = [0, 1, 2].map((n) => bottom - 6 - (n + 1) * 4 * cell - n * 22);
  const [arrives, adds] = [during(progress, 0.42, 0.58), during(progress, 0.66, 0.86)];
  pen.column(embedding, [x, mix(bottom - 2 * cell, low, rises)], width, 4, cell, { opacity: opacity * rises, print });
  pen.column(position, [x - 24 * (1 - arrives), middle], width, 4, cell, { opacity: opacity * arrives, print });
  pen.text("+", x, low - 11, { size: 18, opacity: opacity * arrives });
  pen.text("=", x, middle - 11, { size: 18, opacity: opacity * adds });
  if (adds > 0 && adds < 1) {
    pen.column(embedding, [x, mix(low, high, adds)], width, 4, cell, { opacity: opacity * 0.7 });
    pen.column(position, [x, mix(middle, high, adds)], width, 4, cell, { opacity: opacity * 0.7 });
  }
  pen.column(input, [x, high], width, 4, cell, { opacity: opacity * during(adds, 0.8, 1), print });
}

/** Lines grow from every key to this lane, and a value travels along each. */
function drawAttention(scene, stack, place, i, lane, progress) {
  const { pen, pass, focus } = scene;
  const block = stack.blocks[i];
  const { top, bottom, open } = place.blocks[i];
  const { lanes } = place.tokens;
  if (bottom - top < 5) return;
  const row = pass.row(`${block.kind}.mean`, block.layer, lane);
  const end = [lanes[lane], top + open * (TITLE + 7)];
  const here = focus?.stack === stack.name;
  const lit = here && focus.lane === lane;
  const [grown, travelled] = [during(progress, 0, 0.45), during(progress, 0.4, 0.95)];
  const boldness = clamp((bottom - end[1]) / 70, 0.4, 1) * (lit ? 1.5 : 1);
  const least = lit ? 0.01 : mix(0.12, lanes.length > 24 ? 0.08 : 0.05, open);
  row.values.forEach((weight, key) => {
    if (weight < least) return;
    const path = [upright([lanes[key], bottom], end)];
    const { thickness, opacity } = lineOf(weight, boldness);
    let strength = 0.75;
    if (lit) strength = 1.6;
    else if (here) strength = focus.pointed && focus.lane === key ? 0.9 : 0.22;
    pen.curve(path, { colour: "line", thickness, opacity: opacity * strength, progress: grown });
    pen.mark({ type: "arc", name: row.name, index: [...row.index, key], weight, from: path[0][0], to: end, thickness, boldness });
    if (open > 0.5 && travelled > 0 && travelled < 1) pen.dot(along(path, travelled), 1.5 + (lit ? 9 : 6) * Math.sqrt(weight), "value", 0.9);
    if (lit && focus.numbers && open > 0.9 && weight >= 0.05 && place.tokens.pitch > 26) {
      scene.later(() => pen.text(percent(weight), lanes[key], bottom - 9, { size: 14, bold: true, colour: "line", opacity: grown, halo: true }));
    }
  });
  if (lit && open > 0.5) pen.dot(end, 4.5, "query", clamp(progress * 8));
}

/** Each lane widens to the hidden layer and narrows again. No line crosses to another lane. */
function drawFeedForward({ pen, pass }, stack, place, i, lane, progress) {
  const { top, bottom, open } = place.blocks[i];
  if (open < 0.5) return;
  const x = place.tokens.lanes[lane];
  const ceiling = top + TITLE;
  const middle = (ceiling + bottom) / 2;
  const reach = Math.min(place.tokens.pitch * 0.46, 40);
  const height = Math.min((bottom - ceiling) * 0.34, 10);
  const [widens, narrows] = [during(progress, 0, 0.45), during(progress, 0.5, 0.95)];
  for (const side of reach > 12 ? [-1, -0.35, 0.35, 1] : [-1, 1]) {
    const style = { colour: "ffn", opacity: (reach > 12 ? 0.8 : 0.5) * open };
    pen.curve([upright([x + side * reach * 0.3, bottom], [x + side * reach, middle + height / 2])], { ...style, progress: widens });
    pen.curve([upright([x + side * reach, middle - height / 2], [x + side * reach * 0.3, ceiling])], { ...style, progress: narrows });
  }
  const hidden = pass.row(`${stack.blocks[i].site}.hidden`, lane);
  pen.strip(hidden, [x, middle], 2 * reach, height, { opacity: open * during(progress, 0.3, 0.5) });
}

/** The sublayer's result waits under the bar. The vector from below the sublayer catches up, and they go on as one. */
function drawAdd(scene, stack, place, i, lane, progress) {
  const { pen, pass } = scene;
  const block = stack.blocks[i];
  const { top, bottom, open } = place.blocks[i];
  const x = place.tokens.lanes[lane];
  const [meets, leaves] = [during(progress, 0, 0.6), during(progress, 0.6, 1)];
  const middle = (top + bottom) / 2;
  if (open > 0.5 && progress < 1) {
    pen.strip(pass.row(block.update, lane), [x, mix(place.blocks[i - 1].top + TITLE + 6, middle - 4, meets)], place.strip, 9, { opacity: 1 - leaves });
    pen.strip(pass.row(block.reads, lane), [x, mix(rowY(place, i - 2), middle + 5, meets)], place.strip, 9, { opacity: 1 - leaves, edge: "add" });
  }
  pen.strip(pass.row(block.writes, lane), [x, mix(middle, rowY(place, i), leaves)], place.strip, rowHeight(place, i), { opacity: leaves });
}

function drawLast({ pen, pass }, stack, place, i, lane, progress) {
  const { reads, writes } = stack.blocks[i];
  const { top, bottom } = place.blocks[i];
  const x = place.tokens.lanes[lane];
  const y = mix(rowY(place, i - 1), writes ? rowY(place, i) : (top + bottom) / 2, during(progress, 0, 1));
  if (writes) pen.strip(pass.row(writes, lane), [x, y], place.strip, rowHeight(place, i), { opacity: progress });
  else if (progress < 1) pen.strip(pass.row(reads, lane), [x, y], place.strip, 9, { opacity: 1 - progress ** 4 });
}

const DRAW = { input: drawInput, self: drawAttention, ffn: drawFeedForward, add: drawAdd, norm: drawLast, output: drawLast };

function drawLayerFrames({ pen }, stack, place) {
  const size = stack.blocks.findLastIndex((block) => block.endsLayer) / stack.layers;
  for (let layer = 0; layer < stack.layers; layer++) {
    const { bottom } = place.blocks[1 + layer * size];
    const { top, open, row } = place.blocks[(layer + 1) * size];
    const tall = bottom - top;
    if (tall > 9) pen.box(place.left + 1, top - 2, place.width - 1, tall + 4, { colour: "grey", fill: 0.07, edge: 0.3 + 0.2 * open, radius: 7 });
    if (tall + row >= 13 || layer % 5 === 4) pen.text(String(layer), place.left + mix(11, 8, open), (top + bottom) / 2, { size: 13, colour: "quiet" });
  }
}

function drawBlockFrame(scene, stack, place, i) {
  const { pen } = scene;
  const block = stack.blocks[i];
  const { top, bottom, open } = place.blocks[i];
  const active = scene.isActive(stack, i);
  const reached = active || scene.progress(stack, i, 0) > 0;
  const style = { colour: block.type, fill: reached ? 0.13 : 0.05, edge: reached ? 0.55 : 0.35, radius: Math.min(5, (bottom - top) / 2) };
  if (bottom - top < 8) pen.rectangle(place.inner, top, place.right - place.inner, bottom - top, block.type, reached ? 0.3 : 0.1);
  else pen.box(place.inner, top, place.right - place.inner, bottom - top, active ? { ...style, fill: 0.18, edge: 1, thickness: 2 } : style);
  if (block.type === "add" && open > 0.5) { // the residual connection
    const [from, to] = [rowY(place, i - 2), (top + bottom) / 2];
    const x = place.inner - 7;
    pen.wire([[place.inner + 2, from], [x, from], [x, to], [place.inner - 1, to]], { colour: active ? "add" : "grey", thickness: active ? 2.5 : 1, head: 4, opacity: open });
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
  const style = { size: 14, bold: block.type !== "add", opacity: shown * (reached ? 0.95 : 0.5), room: place.right - place.inner - 4 };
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
    pen.box(lanes[focus.lane] - width / 2, top, width, place.bottom - top + 4, { colour: "query", fill: 0.12, edge: 0.45, radius: 4 });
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
        pen.strip(pass.row(block.update, lane), [lanes[lane], top + TITLE + 6], place.strip, 9, { opacity: during(progress, 0.88, 1) });
      }
    }
  });
  const heading = pass.word(stack.name);
  pen.text(heading, place.left + 2, place.top + 11, { size: 17, bold: true, align: "left" });
  const layers = pass.word(stack.layers === 1 ? "one_layer" : "layers", { count: stack.layers });
  const note = [scene.layout.narrow ? "" : layers, scene.runs(stack)].filter(Boolean).join(" · ");
  pen.text(note, place.left + 10 + pen.measure(heading, 17, true), place.top + 11.5, { colour: "quiet", align: "left" });
}
