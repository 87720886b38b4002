// Where everything stands. A `pose` says which layer of each stack is open, whether the encoder has the stage
// to itself, and for how many tokens the decoder has room. A layout holds only numbers, so two can be blended.
import { clamp } from "./motion.js";

export const NARROW = 760; // a narrower stage shows one stack at a time, under the bars
export const LABEL = 15; // the size of a token's label
const SIDE = 190; // for the bars
const PHONE_BARS = 150;
const MARGIN = 22; // left of the blocks, for the layer's number and the residual arrows
const HEADING = 26;

// The height of a block and of the row of vectors above it: [open, folded].
const HEIGHTS = {
  self: { block: [58, 17], row: [3, 1] },
  cross: { block: [54, 9], row: [3, 1] },
  ffn: { block: [38, 4], row: [3, 1] },
  add: { block: [17, 0], row: [15, 0] },
};

/**
 * The first `slots` tokens share the width, and those to come wait beyond it. Labels stand in a line,
 * each as near its lane as the others allow. If they do not fit they slant.
 */
function placeTokens(pen, all, slots, left, width) {
  const labels = all.slice(0, slots);
  const pitch = Math.min((width - MARGIN - 10) / labels.length, 110);
  const start = left + MARGIN + (width - MARGIN - 6 - pitch * labels.length) / 2;
  const lanes = all.map((_, i) => start + (i + 0.5) * pitch);
  const needed = (size) => labels.map((label) => Math.min(pen.measure(label, size), 110) + 7);
  const size = [LABEL + 3, LABEL + 1, LABEL, LABEL - 1].find(
    (each) => needed(each).reduce((sum, w) => sum + w + 2 + 3 * Math.max(each - LABEL, 0), 0) <= width,
  );
  if (!size) {
    const chips = lanes.map((x) => ({ x, width: pitch - 1 }));
    return { pitch, lanes, chips, size: clamp(pitch - 1, 12, LABEL - 1), slant: 1, height: 58 };
  }
  const widths = needed(size);
  const gap = (i) => (widths[i] + widths[i + 1]) / 2 + 2;
  const [pushedRight, pushedLeft] = [[...lanes], [...lanes]];
  const last = labels.length - 1;
  for (let i = 0; i < last; i++) pushedRight[i + 1] = Math.max(pushedRight[i + 1], pushedRight[i] + gap(i));
  for (let i = last - 1; i >= 0; i--) pushedLeft[i] = Math.min(pushedLeft[i], pushedLeft[i + 1] - gap(i));
  const xs = lanes.map((_, i) => (pushedRight[i] + pushedLeft[i]) / 2);
  for (let i = 0; i <= last; i++) xs[i] = Math.max(xs[i], i ? xs[i - 1] + gap(i - 1) : left + widths[0] / 2);
  for (let i = last; i >= 0; i--)
    xs[i] = Math.min(xs[i], i < last ? xs[i + 1] - gap(i) : left + width - widths[last] / 2);
  return { pitch, lanes, chips: xs.map((x, i) => ({ x, width: widths[i] ?? pitch })), size, slant: 0, height: 38 };
}

/** The open layer gets its usual height or more, and the folded ones share what is left. */
function placeBlocks(pass, stack, openLayer, top, bottom) {
  const sizes = stack.blocks.map((block) => {
    const open = block.layer === openLayer;
    if (block.type === "input") return open ? { block: 232, row: 20, open } : { block: 19, row: 18, open, fixed: true };
    if (block.layer === undefined) return { block: 19, row: pass.has(block.writes) ? 16 : 0, open: true, fixed: true };
    const { block: height, row } = HEIGHTS[block.type];
    if (block.endsLayer) return { block: open ? height[0] : 0, row: open ? 19 : 13, open };
    if (open && block.kind === "encoder") return { block: 90, row: row[0], open };
    if (!open) return { block: height[1], row: row[1], open };
    return { block: height[0], row: block.writes && !pass.has(block.writes) ? 7 : row[0], open };
  });
  const total = (wanted) => sizes.filter(wanted).reduce((sum, size) => sum + size.block + size.row, 0);
  const room = bottom - top - total((size) => size.fixed);
  const open = total((size) => size.open && !size.fixed);
  const folded = total((size) => !size.open && !size.fixed);
  const foldedScale = clamp(
    Math.max(room - open, 0.2 * room) / (folded || 1),
    0,
    Math.max(1, Math.min(room / (open + folded), 1.25)),
  );
  const spare = room - open - folded * foldedScale;
  // Spare height goes to the blocks in which things move. A shortage is taken from them too.
  const stretches = (i) => sizes[i].open && !sizes[i].fixed && stack.blocks[i].type !== "add";
  const stretchy = sizes.reduce((sum, size, i) => sum + (stretches(i) ? size.block : 0), 0);
  let y = bottom;
  return sizes.map((size, i) => {
    const scale = size.open || size.fixed ? 1 : foldedScale;
    const height = size.block * scale + (stretches(i) ? (spare * size.block) / stretchy : 0);
    const place = { bottom: y, top: y - height, row: size.row * scale, open: size.open ? 1 : 0 };
    y = place.top - place.row;
    return place;
  });
}

function placeStack(pen, pass, stack, pose, { left, width, top }, height) {
  const slots = stack.name === "decoder" ? pose.slots : undefined;
  const tokens = placeTokens(pen, stack.labels, slots, left, width);
  const bottom = height - tokens.height - 8;
  const blocks = placeBlocks(pass, stack, pose[stack.name], top + HEADING, bottom);
  const strip = Math.min(tokens.pitch * 0.76, 72);
  return { left, width, top, bottom, inner: left + MARGIN, right: left + width - 4, strip, tokens, blocks };
}

/** The left edge and width of each column: the encoder, the memory and the decoder. */
function placeColumns(pen, pass, pose, width) {
  const narrow = width < NARROW;
  const top = narrow && pass.bars.length ? PHONE_BARS : 0;
  const room = narrow ? width : width - SIDE;
  if (!pass.translates) return { [pass.first.name]: { left: 0, width: room - (narrow ? 10 : 30), top } };

  const [source, target] = [pass.first.labels, pass.last.labels];
  const label = clamp(Math.max(...source.map((each) => pen.measure(each, narrow ? 13 : LABEL))), 40, narrow ? 56 : 72);
  const memory = { label, strip: narrow ? 15 : 22, top };
  memory.width = label + 2 * memory.strip + 22;
  const shared = room - memory.width - 60;
  const share = clamp(
    (source.length + 1) / (source.length + target.length + 1),
    target.length > 20 ? 0.43 : 0.48,
    0.56,
  );
  let encoder = narrow ? { left: -width - 14, width, top: 0 } : { left: 0, width: shared * share, top: 0 };
  if (pose.closeUp) {
    const wide = narrow ? width : clamp(source.length * 96 + 40, 620, width - 20);
    encoder = { left: (width - wide) / 2, width: wide, top: 0 };
  }
  memory.left = encoder.left + encoder.width + 14;
  const left = memory.left + memory.width + (narrow ? 4 : 20);
  return { encoder, memory, decoder: { left, width: narrow ? width - memory.width - 16 : shared * (1 - share), top } };
}

export function layOut(pen, pass, pose, width, height) {
  const columns = placeColumns(pen, pass, pose, width);
  const layout = { width, height, narrow: width < NARROW, closeUp: pose.closeUp ? 1 : 0 };
  for (const stack of Object.values(pass.stacks)) {
    layout[stack.name] = placeStack(pen, pass, stack, pose, columns[stack.name], height);
  }
  if (columns.memory) {
    const count = pass.first.labels.length;
    const top = columns.memory.top + HEADING + 4;
    const pitch = Math.min((height - top - 56) / count, 34);
    const spare = height - top - 56 - pitch * count;
    layout.memory = { ...columns.memory, pitch, top: top + spare * 0.4, first: top + spare * 0.4 + 46 + pitch / 2 };
  }
  return layout;
}

/** The middle of the row of vectors above block `i`. */
export const rowY = (place, i) => place.blocks[i].top - place.blocks[i].row / 2;
export const rowHeight = (place, i) => Math.min(place.blocks[i].row * 0.68, 11);
