// Where the stacks, their blocks, their tokens and the memory stand. A layout holds only numbers, so two can be blended.
import { GLOSS, glossLines, LABEL, widthOfGlossUnder, widthOnOneLine } from "./labels.js";
import { clamp, sum } from "./motion.js";
import { endsLayer } from "./pass.js";

/** @import { Writer } from "./labels.js" */
/** @import { Block, Pass, Stack } from "./pass.js" */
/** @import { Pose } from "./timeline.js" */

/** @typedef {{left: number, width: number, top: number, overhang: number}} Column Its labels may reach `overhang` further left. */
/** @typedef {ReturnType<typeof placeStack>} StackPlace */
/** @typedef {ReturnType<typeof placeMemory>} MemoryPlace */

/**
 * @typedef {object} Layout
 * @property {number} width
 * @property {number} height
 * @property {boolean} narrow
 * @property {number} closeUp
 * @property {Record<string, StackPlace>} stacks
 * @property {MemoryPlace} [memory]
 */

export const NARROW = 760; // a narrower stage shows one stack at a time, under the bars
export const SIDE = 190; // the width of the bars
const PHONE_BARS = 114; // their height on a phone
const MARGIN = 22; // left of the blocks, for the layer's number and the residual arrows
const HEADING = 26;
const CHIPS = 38; // the height of a line of labels, with the curves that lead to their lanes
const MEMORY_HEADING = 46;
const TWO_LINES = 31; // a row of the memory that has a gloss under its token
const CRAMPED = 270; // with less height than this for its layers, a stack has thin Add & Norm bars

/**
 * Moves labels apart until each pair is `gaps[i]` apart and all lie between `low` and `high`.
 * @type {(wanted: number[], gaps: number[], low: number, high: number) => number[]}
 */
function spread(wanted, gaps, low, high) {
  const last = gaps.length;
  const [pushedRight, pushedLeft] = [[...wanted], [...wanted]];
  for (let i = 0; i < last; i++) pushedRight[i + 1] = Math.max(pushedRight[i + 1], pushedRight[i] + gaps[i]);
  for (let i = last - 1; i >= 0; i--) pushedLeft[i] = Math.min(pushedLeft[i], pushedLeft[i + 1] - gaps[i]);
  const xs = wanted.map((_, i) => (pushedRight[i] + pushedLeft[i]) / 2);
  for (let i = 0; i <= last; i++) xs[i] = Math.max(xs[i], i ? xs[i - 1] + gaps[i - 1] : low);
  for (let i = last; i >= 0; i--) xs[i] = Math.min(xs[i], i < last ? xs[i + 1] - gaps[i] : high);
  return xs;
}

/**
 * The first `slots` tokens share the width, and those to come wait beyond it. Labels stand in a line with their
 * glosses under them, each as near its lane as the others allow. If they do not fit, they are `turned`.
 * @param {Writer} writer
 * @param {string[]} all
 * @param {number | undefined} slots
 * @param {Column} column
 * @param {number} tallest that turned labels may be
 */
function placeTokens(writer, all, slots, { left, width, overhang }, tallest) {
  const labels = all.slice(0, slots);
  const last = labels.length - 1;
  const pitch = Math.min((width - MARGIN - 10) / labels.length, 110);
  const start = left + MARGIN + (width - MARGIN - 6 - pitch * labels.length) / 2;
  const lanes = all.map((_, i) => start + (i + 0.5) * pitch);
  const glosses = labels.map((label) => widthOfGlossUnder(writer, label));
  const lines = Math.max(...all.map((label) => glossLines(writer.pass.gloss(label)).length));

  for (const size of [LABEL + 3, LABEL + 1, LABEL, LABEL - 1]) {
    const widths = labels.map((label) => Math.min(writer.pen.measure(label, size), 110) + 7);
    const gaps = widths
      .slice(1)
      .map((next, i) => Math.max((widths[i] + next) / 2 + 2, (glosses[i] + glosses[i + 1]) / 2 + 7));
    const [before, after] = [0, last].map((i) => Math.max(widths[i], glosses[i]) / 2);
    const air = 3 * Math.max(size - LABEL, 0) * labels.length; // large labels are only for where there is plenty of room
    const reach = size > LABEL ? 0 : overhang;
    if (before + sum(gaps) + after + air > width + reach) continue;
    const xs = spread(lanes, gaps, left - reach + before, left + width - after);
    const chips = xs.map((x, i) => ({ x, width: widths[i] ?? pitch }));
    return { pitch, lanes, chips, size, turned: 0, height: CHIPS + (lines && lines * GLOSS + 1) };
  }
  const size = clamp(pitch, 12, LABEL);
  const longest = Math.max(...all.map((label) => widthOnOneLine(writer, label, size)));
  const chips = lanes.map((x) => ({ x, width: pitch - 1 }));
  return { pitch, lanes, chips, size, turned: 1, height: lines ? clamp(longest, 58, tallest) : 58 };
}

/**
 * The usual height of a block, and of the row of vectors above it.
 * @type {(pass: Pass, block: Block, open: boolean, cramped: boolean) => {block: number, row: number}}
 */
function usualSize(pass, block, open, cramped) {
  const drawn = pass.has(block.writes);
  switch (block.type) {
    case "input":
      return open ? { block: 232, row: 20 } : { block: 19, row: 18 };
    case "self":
      return open ? { block: block.kind === "encoder" ? 90 : 58, row: 3 } : { block: 17, row: 1 };
    case "cross":
      return open ? { block: 54, row: 3 } : { block: 9, row: 1 };
    case "ffn":
      return open ? { block: 38, row: 3 } : { block: 4, row: 1 };
    case "add":
      if (!open) return { block: 0, row: endsLayer(block) ? 13 : 0 };
      if (cramped) return { block: 5, row: 11 };
      if (endsLayer(block)) return { block: 17, row: 19 };
      return { block: 17, row: drawn ? 15 : 7 };
    default:
      return { block: 19, row: drawn ? 16 : 0 };
  }
}

/**
 * The unfolded layer gets its usual height or more, and the folded ones share what is left.
 * @param {Pass} pass
 * @param {Stack} stack
 * @param {number} openLayer
 * @param {number} top
 * @param {number} bottom
 */
function placeBlocks(pass, stack, openLayer, top, bottom) {
  const cramped = bottom - top - 56 < CRAMPED && stack.blocks.some(({ type }) => type === "cross");
  const sizes = stack.blocks.map((block) => {
    const onTop = block.layer === stack.layers;
    const open = onTop || block.layer === openLayer;
    const fixed = onTop || (block.type === "input" && !open);
    // Spare height goes to the blocks in which things move. A shortage is taken from them too.
    const stretches = open && !fixed && block.type !== "add";
    return { ...usualSize(pass, block, open, cramped), open, fixed, stretches };
  });
  const total = (/** @type {typeof sizes} */ some) => sum(some.map(({ block, row }) => block + row));
  const room = bottom - top - total(sizes.filter(({ fixed }) => fixed));
  const unfolded = total(sizes.filter(({ open, fixed }) => open && !fixed));
  const folded = total(sizes.filter(({ open, fixed }) => !open && !fixed));
  const largestScale = clamp(room / (unfolded + folded), 1, 1.25);
  const foldedScale = Math.min(Math.max(room - unfolded, 0.2 * room) / (folded || 1), largestScale);
  const spare = room - unfolded - folded * foldedScale;
  const stretchy = sum(sizes.map(({ block, stretches }) => (stretches ? block : 0)));
  let y = bottom;
  return sizes.map((size) => {
    const scale = size.open || size.fixed ? 1 : foldedScale;
    const height = size.block * scale + (size.stretches ? (spare * size.block) / stretchy : 0);
    const place = { bottom: y, top: y - height, row: size.row * scale, open: size.open ? 1 : 0 };
    y = place.top - place.row;
    return place;
  });
}

/**
 * @param {Writer} writer
 * @param {Stack} stack
 * @param {Pose} pose
 * @param {Column} column
 * @param {number} height
 */
function placeStack(writer, stack, pose, column, height) {
  const { left, width, top } = column;
  const slots = stack.name === "decoder" ? pose.slots : undefined;
  const tokens = placeTokens(writer, stack.labels, slots, column, (height - top) * 0.22);
  const bottom = height - tokens.height - 8;
  const blocks = placeBlocks(writer.pass, stack, pose[stack.name], top + HEADING, bottom);
  const strip = Math.min(tokens.pitch * 0.76, 72);
  return { left, width, top, bottom, inner: left + MARGIN, right: left + width - 4, strip, tokens, blocks };
}

/**
 * All but its `left`, which is for the caller to set. A `roomy` memory has each gloss under its token, and ends
 * above the decoder's labels.
 * @param {Writer} writer
 * @param {number} ceiling
 * @param {number} height of the stage
 * @param {boolean} narrow
 */
function placeMemory(writer, ceiling, height, narrow) {
  const { pen, pass } = writer;
  const { labels } = pass.first;
  const top = ceiling + HEADING + 4;
  const labelsBelow = CHIPS + 2 * GLOSS + 8;
  const roomy = top + MEMORY_HEADING + labels.length * TWO_LINES + labelsBelow + 10 <= height;
  const room = height - top - MEMORY_HEADING - 10 - (roomy ? labelsBelow : 0);
  const pitch = Math.min(room / labels.length, 36);
  const size = clamp(pitch - 2, 12, narrow ? 13 : LABEL);
  const widths = labels.map((label) =>
    roomy
      ? Math.max(pen.measure(label, size), pen.measure(pass.gloss(label), GLOSS))
      : widthOnOneLine(writer, label, size),
  );
  const widest = (narrow ? 56 : 72) * (labels.some(pass.gloss) ? 1.5 : 1);
  const label = clamp(Math.max(...widths), 40, widest);
  const strip = narrow ? 15 : 22;
  const y = top + (room - pitch * labels.length) * 0.4;
  const first = y + MEMORY_HEADING + pitch / 2;
  return { left: 0, top: y, width: label + 2 * strip + 22, label, size, strip, pitch, first, roomy };
}

/**
 * @param {Writer} writer
 * @param {Pose} pose
 * @param {number} width
 * @param {number} height
 * @returns {Layout}
 */
export function layOut(writer, pose, width, height) {
  const { first, last, bars, translates } = writer.pass;
  const narrow = width < NARROW;
  const top = narrow && bars.length ? PHONE_BARS : 0;
  const room = narrow ? width : width - SIDE;
  const stage = { width, height, narrow, closeUp: pose.closeUp ? 1 : 0 };
  if (!translates) {
    const column = { left: 0, width: room - (narrow ? 10 : 30), top, overhang: 0 };
    return { ...stage, stacks: { [first.name]: placeStack(writer, first, pose, column, height) } };
  }

  const [source, target] = [first.labels.length, last.labels.length];
  const memory = placeMemory(writer, top, height, narrow);
  const shared = room - memory.width - 60;
  const share = clamp((source + 1) / (source + target + 1), target > 20 ? 0.43 : 0.48, 0.56);
  const encoder = { left: narrow ? -width - 14 : 0, width: narrow ? width : shared * share, top: 0, overhang: 0 };
  if (pose.closeUp) {
    encoder.width = narrow ? width : clamp(source * 96 + 40, 620, width - 20);
    encoder.left = (width - encoder.width) / 2;
  }
  memory.left = encoder.left + encoder.width + 14;
  const decoder = {
    left: memory.left + memory.width + (narrow ? 4 : 20),
    width: narrow ? width - memory.width - 16 : shared * (1 - share),
    top,
    overhang: memory.roomy ? memory.width * 0.85 : 0,
  };
  const stacks = {
    encoder: placeStack(writer, first, pose, encoder, height),
    decoder: placeStack(writer, last, pose, decoder, height),
  };
  return { ...stage, stacks, memory };
}

/**
 * The middle of the row of vectors above block `i`.
 * @type {(place: StackPlace, i: number) => number}
 */
export const rowY = (place, i) => place.blocks[i].top - place.blocks[i].row / 2;

/** @type {(place: StackPlace, i: number) => number} */
export const rowHeight = (place, i) => Math.min(place.blocks[i].row * 0.68, 11);
