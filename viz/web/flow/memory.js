// The memory between the stacks: how it gets there, and how cross attention reads it.
import { percent } from "./data.js";
import { lineOf } from "./lanes.js";
import { LABEL, rowHeight, rowY } from "./layout.js";
import { along, between, clamp, during, inTurn, level, mix, reversed } from "./motion.js";

export const memoryY = (memory, i) => memory.first + i * memory.pitch;
const keyX = (memory) => memory.left + memory.label + 10 + memory.strip / 2;
const valueX = (memory) => keyX(memory) + memory.strip + 6;

/** The encoder's highest row of vectors. */
export const topRow = (pass, stack) => stack.blocks.findLastIndex((block) => pass.has(block.writes));

/** The cross attention block that is being computed, or else the one in the open layer. */
function currentReader(scene) {
  const { blocks } = scene.pass.last;
  const readers = blocks.flatMap((block, i) => (block.type === "cross" ? [i] : []));
  return readers.find((i) => scene.layout.decoder.blocks[i].open > 0.5) ?? readers[0];
}

/** Each vector flies over from the top of the encoder with its token, and then turns into a key and a value. */
function drawRow(scene, i, layer, weight) {
  const { pen, pass, layout, focus } = scene;
  const { memory, encoder } = layout;
  const count = pass.first.labels.length;
  const flown = inTurn(scene.acted("handover"), count - 1 - i, count, 0.62);
  if (flown === 0) return;
  const split = inTurn(scene.acted("keys"), i, count);
  const y = memoryY(memory, i);
  const top = topRow(pass, pass.first);
  const from = [encoder.tokens.lanes[i], rowY(encoder, top)];
  const to = [(keyX(memory) + valueX(memory)) / 2, y];
  const at = along([[from, [mix(from[0], to[0], 0.6), from[1] - 30], [to[0], from[1] - 30], to]], flown);
  const height = Math.min(memory.pitch - 4, 13);
  const pointed = focus?.stack === "encoder" && focus.lane === i;
  if (pointed || weight) {
    pen.box(memory.left + 3, y - memory.pitch / 2 + 1, memory.width - 6, memory.pitch - 2, {
      colour: pointed ? "query" : "value",
      fill: pointed ? 0.25 : Math.min(weight, 0.6),
      radius: 4,
    });
  }
  const width = mix(encoder.strip, 2 * memory.strip + 6, flown);
  pen.strip(pass.row(pass.first.blocks[top].writes, i), at, width, mix(rowHeight(encoder, top), height, flown), {
    opacity: 1 - split,
  });
  const thin = height < 8;
  pen.strip(pass.row("memory.k", layer, i), between(to, [keyX(memory), y], split), memory.strip, height, {
    opacity: split,
    edge: thin ? undefined : "key",
  });
  pen.strip(pass.row("memory.v", layer, i), between(to, [valueX(memory), y], split), memory.strip, height, {
    opacity: split,
    edge: thin ? undefined : "value",
  });
  if (memory.pitch >= 12 || pointed || weight > 0.15) {
    const size = clamp(memory.pitch - 2, 12, layout.narrow ? 13 : LABEL);
    pen.text(pass.first.labels[i], at[0] - width / 2 - 5, at[1], {
      size,
      align: "right",
      room: memory.label,
      opacity: clamp(flown * 4),
      halo: flown < 1,
    });
  }
}

/** The query goes out to every key. Then the values come back, each as strong as its weight. */
function drawReading(scene, i, lane, { only, main }) {
  const { pen, pass, layout } = scene;
  const { memory, decoder } = layout;
  const { top, bottom, open } = decoder.blocks[i];
  const progress = scene.progress(pass.last, i, lane);
  if (progress === 0) return;
  const row = pass.row("cross.mean", pass.last.blocks[i].layer, lane);
  const ceiling = top + open * 19;
  const end = [decoder.tokens.lanes[lane], (ceiling + bottom) / 2];
  const [asked, answered] = [during(progress, 0.04, 0.36), during(progress, 0.52, 0.92)];
  row.values.forEach((weight, key) => {
    if (only !== undefined && key !== only) return;
    const from = [memory.left + memory.width, memoryY(memory, key)];
    const door = [decoder.inner, mix(ceiling + 2, bottom - 2, (key + 0.5) / row.values.length)];
    const path = [level(from, door), level(door, end)];
    if (main && progress < 1) {
      pen.curve(reversed(path), { colour: "query", opacity: 0.8 * (1 - answered), progress: asked });
      if (asked > 0 && asked < 1) pen.dot(along(reversed(path), asked), 3, "query");
    }
    if (weight < (main ? 0.02 : 0.1)) return;
    const boldness = main ? 1.3 : 0.6;
    const { thickness, opacity } = lineOf(weight, boldness);
    pen.curve(path, { colour: "value", thickness, opacity: opacity * (main ? 1.2 : 0.4), progress: answered });
    pen.mark({ type: "arc", name: row.name, index: [...row.index, key], weight, from, to: end, thickness, boldness });
    if (!main) return;
    if (answered > 0 && answered < 1) pen.dot(along(path, answered), 2 + 9 * Math.sqrt(weight), "value");
    if (only === undefined && weight >= 0.15 && memory.pitch >= 12) {
      scene.later(() =>
        pen.text(percent(weight), from[0] + 3, from[1] + (from[1] > end[1] ? 14 : -14), {
          size: 14,
          bold: true,
          colour: "value",
          align: "left",
          opacity: during(progress, 0.36, 0.5),
          halo: true,
        }),
      );
    }
  });
  if (main && only === undefined) {
    pen.dot(end, 8.5, "query", clamp(progress * 20));
    pen.text("q", end[0], end[1] - 2, { size: 14, bold: true, colour: "paper", opacity: clamp(progress * 20) });
  } else if (open > 0.5) pen.dot(end, 3, "query");
}

export function drawMemory(scene) {
  const { pen, pass, layout, focus } = scene;
  const { memory, encoder, decoder } = layout;
  const count = pass.first.labels.length;
  const reader = currentReader(scene);
  const { layer } = pass.last.blocks[reader];
  const middle = memory.left + memory.width / 2;
  const bottom = memoryY(memory, count - 0.5) + 4;

  pen.faded(1 - layout.closeUp, () => {
    const y = rowY(encoder, pass.first.blocks.length - 1);
    const handing = scene.beat?.act === "handover";
    const wire =
      memory.top > y + 12
        ? [
            [encoder.right, y],
            [middle, y],
            [middle, memory.top - 3],
          ]
        : [
            [encoder.right, y],
            [memory.left - 3, y],
          ];
    if (!layout.narrow) pen.wire(wire, { colour: handing ? "ink" : "grey", thickness: 2, head: 7 });
    pen.box(memory.left, memory.top, memory.width, bottom - memory.top, {
      colour: "grey",
      fill: 0.08,
      edge: 0.6,
      radius: 8,
    });
    pen.text(pass.word("memory_title"), middle, memory.top + 15, { size: 17, bold: true });
    const opacity = during(scene.acted("keys"), 0, 0.4);
    pen.text("K", keyX(memory), memory.top + 37, { colour: "key", bold: true, opacity });
    pen.text("V", valueX(memory), memory.top + 37, { colour: "value", bold: true, opacity });
  });

  const lane = focus?.stack === "decoder" ? focus.lane : undefined;
  const matched = lane === undefined ? 0 : during(scene.progress(pass.last, reader, lane), 0.34, 0.5);
  for (let i = 0; i < count; i++)
    drawRow(scene, i, layer, matched && matched * pass.row("cross.mean", layer, lane).values[i]);

  pass.last.blocks.forEach((block, i) => {
    if (block.type !== "cross") return;
    if (lane !== undefined) drawReading(scene, i, lane, { main: i === reader });
    else if (focus && i === reader)
      decoder.tokens.lanes.forEach((_, each) => drawReading(scene, i, each, { only: focus.lane, main: true }));
  });
}
