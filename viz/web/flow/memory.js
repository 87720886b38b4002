// Draws the memory, the encoder's output between the two stacks: how it gets there, and how cross attention reads it.
import { lineOf } from "./blocks.js";
import { writeGloss, writeOnOneLine, writeToken } from "./labels.js";
import { rowHeight, rowY } from "./layout.js";
import { along, between, clamp, during, inTurn, level, mix, reversed } from "./motion.js";
import { percent } from "./pass.js";

/** @import { MemoryPlace } from "./layout.js" */
/** @import { Point } from "./motion.js" */
/** @import { Pass, Stack } from "./pass.js" */
/** @import { Scene } from "./scene.js" */
/** @import { TextStyle } from "./shapes.js" */

/** @type {(memory: MemoryPlace, i: number) => number} */
export const memoryY = (memory, i) => memory.first + i * memory.pitch;
/** @param {MemoryPlace} memory */
const keyX = (memory) => memory.left + memory.label + 10 + memory.strip / 2;
/** @param {MemoryPlace} memory */
const valueX = (memory) => keyX(memory) + memory.strip + 6;

/**
 * The block that has a stack's highest row of vectors.
 * @type {(pass: Pass, stack: Stack) => number}
 */
export const topRow = (pass, stack) => stack.blocks.findLastIndex((block) => pass.has(block.writes));

/** @type {(scene: Scene, memory: MemoryPlace, label: string, right: Point, style: TextStyle) => void} */
function writeLabel(scene, memory, label, [x, y], { opacity, halo }) {
  /** @type {TextStyle} */
  const style = { opacity, halo, size: memory.size, align: "right", room: memory.label };
  const gloss = scene.pass.gloss(label);
  if (!gloss || !memory.roomy) return writeOnOneLine(scene, label, [x, y], style);
  writeToken(scene, label, [x, y - 7], style);
  writeGloss(scene, gloss, [x, y + 8], style);
}

/**
 * Each vector flies over from the top of the encoder with its token, and then turns into a key and a value.
 * @type {(scene: Scene, memory: MemoryPlace, i: number, layer: number, weight: number) => void}
 */
function drawRow(scene, memory, i, layer, weight) {
  const { pen, pass, focus } = scene;
  const { encoder } = scene.layout.stacks;
  const count = pass.first.labels.length;
  const flown = inTurn(scene.acted("handover"), count - 1 - i, count, 0.62);
  if (flown === 0) return;
  const split = inTurn(scene.acted("keys"), i, count);
  const y = memoryY(memory, i);
  const top = topRow(pass, pass.first);
  /** @type {Point[]} */
  const [from, to] = [
    [encoder.tokens.lanes[i], rowY(encoder, top)],
    [(keyX(memory) + valueX(memory)) / 2, y],
  ];
  const at = along([[from, [mix(from[0], to[0], 0.6), from[1] - 30], [to[0], from[1] - 30], to]], flown);
  const height = Math.min(memory.pitch - 4, 13);
  const pointed = focus?.stack === "encoder" && focus.lane === i;
  pen.box([memory.left + 3, y - memory.pitch / 2 + 1, memory.width - 6, memory.pitch - 2], {
    colour: pointed ? "query" : "value",
    fill: pointed ? 0.15 : weight * 0.2,
    edge: pointed ? 1 : clamp(weight * 1.5 - 0.1),
    thickness: 2,
    radius: 4,
  });

  const width = mix(encoder.strip, 2 * memory.strip + 6, flown);
  const vector = pass.row(pass.first.blocks[top].writes, i);
  pen.strip(vector, at, width, mix(rowHeight(encoder, top), height, flown), { opacity: 1 - split });
  const [keyAt, valueAt] = [between(to, [keyX(memory), y], split), between(to, [valueX(memory), y], split)];
  const thin = height < 8;
  pen.strip(pass.row("memory.k", layer, i), keyAt, memory.strip, height, {
    opacity: split,
    edge: thin ? undefined : "key",
  });
  pen.strip(pass.row("memory.v", layer, i), valueAt, memory.strip, height, {
    opacity: split,
    edge: thin ? undefined : "value",
  });
  if (memory.pitch >= 12 || pointed || weight > 0.15) {
    const style = { opacity: clamp(flown * 4), halo: flown < 1 };
    writeLabel(scene, memory, pass.first.labels[i], [at[0] - width / 2 - 5, at[1]], style);
  }
}

/**
 * The query goes out to every key. Then the values come back, each as strong as its weight.
 * @param {Scene} scene
 * @param {MemoryPlace} memory
 * @param {number} i the cross attention block
 * @param {number} lane
 * @param {{main: boolean, only?: number}} options `main` for the unfolded layer; `only` draws the line to that key alone
 */
function drawReading(scene, memory, i, lane, { main, only }) {
  const { pen, pass } = scene;
  const { decoder } = scene.layout.stacks;
  const { top, bottom, open } = decoder.blocks[i];
  const progress = scene.progress(pass.last, i, lane);
  if (progress === 0) return;
  const row = pass.row("cross.mean", pass.last.blocks[i].layer, lane);
  const ceiling = top + open * 19;
  /** @type {Point} */
  const to = [decoder.tokens.lanes[lane], (ceiling + bottom) / 2];
  const [asked, answered] = [during(progress, 0.04, 0.36), during(progress, 0.52, 0.92)];
  row.values.forEach((weight, key) => {
    if (only !== undefined && key !== only) return;
    /** @type {Point} */
    const from = [memory.left + memory.width, memoryY(memory, key)];
    /** @type {Point} */
    const door = [decoder.inner, mix(ceiling + 2, bottom - 2, (key + 0.5) / row.values.length)];
    const path = [level(from, door), level(door, to)];
    if (main && progress < 1) {
      pen.curve(reversed(path), { colour: "query", opacity: 0.8 * (1 - answered), progress: asked });
      if (asked > 0 && asked < 1) pen.dot(along(reversed(path), asked), 3, "query");
    }
    if (weight < (main ? 0.02 : 0.1)) return;
    const boldness = main ? 1.3 : 0.6;
    const { thickness, opacity } = lineOf(weight, boldness);
    pen.curve(path, { colour: "value", thickness, opacity: opacity * (main ? 1.2 : 0.4), progress: answered });
    pen.marks.push({ type: "arc", name: row.name, index: [...row.index, key], weight, from, to, thickness, boldness });
    if (!main) return;
    if (answered > 0 && answered < 1) pen.dot(along(path, answered), 2 + 9 * Math.sqrt(weight), "value");
    if (only === undefined && weight >= 0.15 && memory.pitch >= 12) {
      /** @type {TextStyle} */
      const style = { bold: true, colour: "value", align: "left", opacity: during(progress, 0.36, 0.5), halo: true };
      scene.onTop.push(() => pen.text(percent(weight), [from[0] + 3, from[1] + (from[1] > to[1] ? 14 : -14)], style));
    }
  });
  if (main && only === undefined) {
    pen.dot(to, 8.5, "query", clamp(progress * 20));
    pen.text("q", [to[0], to[1] - 2], { size: 14, bold: true, colour: "paper", opacity: clamp(progress * 20) });
  } else if (open > 0.5) pen.dot(to, 3, "query");
}

/** @type {(scene: Scene, memory: MemoryPlace) => void} */
function drawFrame(scene, memory) {
  const { pen, pass, layout } = scene;
  const { encoder } = layout.stacks;
  const middle = memory.left + memory.width / 2;
  const bottom = memoryY(memory, pass.first.labels.length - 0.5) + 4;
  const y = rowY(encoder, pass.first.blocks.length - 1);
  /** @type {Point[]} */
  const arrival =
    memory.top > y + 12
      ? [
          [middle, y],
          [middle, memory.top - 3],
        ]
      : [[memory.left - 3, y]];
  const colour = scene.beat?.act === "handover" ? "ink" : "grey";
  if (!layout.narrow) pen.arrow([[encoder.right, y], ...arrival], { colour, thickness: 2, head: 7 });
  pen.box([memory.left, memory.top, memory.width, bottom - memory.top], {
    colour: "grey",
    fill: 0.08,
    edge: 0.6,
    radius: 8,
  });
  pen.text(pass.word("memory_title"), [middle, memory.top + 15], { size: 17, bold: true });
  const opacity = during(scene.acted("keys"), 0, 0.4);
  pen.text("K", [keyX(memory), memory.top + 37], { colour: "key", bold: true, opacity });
  pen.text("V", [valueX(memory), memory.top + 37], { colour: "value", bold: true, opacity });
}

/** @type {(scene: Scene, memory: MemoryPlace) => void} */
export function drawMemory(scene, memory) {
  const { pen, pass, layout, focus } = scene;
  const { decoder } = layout.stacks;
  const readers = pass.last.blocks.flatMap((block, i) => (block.type === "cross" ? [i] : []));
  const reader = readers.find((i) => decoder.blocks[i].open > 0.5) ?? readers[0];
  const { layer } = pass.last.blocks[reader];
  pen.faded(1 - layout.closeUp, () => drawFrame(scene, memory));

  const lane = focus?.stack === "decoder" ? focus.lane : undefined;
  const matched = lane === undefined ? 0 : during(scene.progress(pass.last, reader, lane), 0.34, 0.5);
  const weights = pass.row("cross.mean", layer, lane ?? 0).values;
  for (const [i, weight] of weights.entries()) drawRow(scene, memory, i, layer, matched * weight);

  if (lane !== undefined) for (const i of readers) drawReading(scene, memory, i, lane, { main: i === reader });
  else if (focus)
    for (const each of decoder.tokens.lanes.keys())
      drawReading(scene, memory, reader, each, { main: true, only: focus.lane });
}
