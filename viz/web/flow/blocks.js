// Draws what each kind of block does to one token: the embedding, self-attention, feed-forward, and Add & Norm.
import { fixed } from "../common/text.js";
import { rowHeight, rowY } from "./layout.js";
import { along, clamp, during, inTurn, mix, upright } from "./motion.js";
import { percent } from "./pass.js";

/** @import { StackPlace } from "./layout.js" */
/** @import { Point } from "./motion.js" */
/** @import { Stack } from "./pass.js" */
/** @import { Scene } from "./scene.js" */

/** @typedef {{stack: Stack, place: StackPlace, i: number, lane: number, progress: number}} Passage Of a token through block `i`. */
/** @typedef {(scene: Scene, passage: Passage) => void} DrawPassage */

export const TITLE = 17; // the band at the top of an open block

/**
 * A line is as thick and as dark as its weight.
 * @type {(weight: number, boldness: number) => {thickness: number, opacity: number}}
 */
export const lineOf = (weight, boldness) => ({
  thickness: Math.max(1, 9 * weight * boldness),
  opacity: clamp(0.1 + 2.4 * weight, 0, 0.9),
});

/**
 * The embedding rises out of the token, the position comes down on it, and their sum goes on.
 * @type {DrawPassage}
 */
function drawInput(scene, { stack, place, i, lane, progress }) {
  const { pen, pass } = scene;
  const { top, bottom, open } = place.blocks[i];
  const x = place.tokens.lanes[lane];
  const names = ["embedding", "scaled", "positions", "input"];
  const [embedding, scaled, position, input] = names.map((name) => pass.row(`${stack.name}.${name}`, lane));
  const leaves = during(progress, mix(0, 0.88, open), 1);
  const leaving = mix(mix(bottom, top + 60, open), rowY(place, i), leaves);
  pen.strip(input, [x, leaving], place.strip, rowHeight(place, i), { opacity: clamp(leaves * 3) });
  if (open < 0.6) return;

  const cell = Math.min((bottom - top - TITLE - 58) / 12, 28);
  const width = Math.min(place.tokens.pitch - 3, 54);
  const digits = (/** @type {number} */ value) => fixed(value, width > 40 && Math.abs(value) < 10 ? 2 : 1);
  const style = { width, cell, count: 4, print: width > 30 ? digits : undefined };
  const rises = inTurn(clamp(progress / 0.4), lane, scene.lanesIn(stack));
  const opacity = during(open, 0.6, 1);
  if (!position.values.length) {
    // The embedding turns into whatever enters the first layer.
    const y = mix(bottom - 4 * cell, bottom - 10 - 12 * cell, rises);
    const count = Math.round(mix(4, 12, rises));
    const turned = during(progress, 0.5, 0.8);
    if (turned < 1) pen.column(embedding, [x, y], { ...style, count, opacity: opacity * rises });
    pen.column(input, [x, y], { ...style, count, opacity: opacity * turned });
    return;
  }
  const [low, middle, high] = [0, 1, 2].map((n) => bottom - 6 - (n + 1) * 4 * cell - n * 22);
  const [arrives, adds] = [during(progress, 0.42, 0.58), during(progress, 0.66, 0.86)];
  pen.column(scaled, [x, mix(bottom - 2 * cell, low, rises)], { ...style, opacity: opacity * rises });
  pen.column(position, [x - 24 * (1 - arrives), middle], { ...style, opacity: opacity * arrives });
  pen.text("+", [x, low - 11], { size: 18, opacity: opacity * arrives });
  pen.text("=", [x, middle - 11], { size: 18, opacity: opacity * adds });
  if (adds > 0 && adds < 1) {
    const moving = { ...style, print: undefined, opacity: opacity * 0.7 };
    pen.column(scaled, [x, mix(low, high, adds)], moving);
    pen.column(position, [x, mix(middle, high, adds)], moving);
  }
  pen.column(input, [x, high], { ...style, opacity: opacity * during(adds, 0.8, 1) });
}

/**
 * Lines grow from every key to this lane, and a value travels along each.
 * @type {DrawPassage}
 */
function drawAttention(scene, { stack, place, i, lane, progress }) {
  const { pen, pass } = scene;
  const block = stack.blocks[i];
  const { top, bottom, open } = place.blocks[i];
  const { lanes, pitch } = place.tokens;
  if (bottom - top < 5) return;
  const row = pass.row(`${block.kind}.mean`, block.layer, lane);
  /** @type {Point} */
  const to = [lanes[lane], top + open * (TITLE + 7)];
  const focus = scene.focus?.stack === stack.name ? scene.focus : undefined;
  const lit = focus?.lane === lane;
  const [grown, travelled] = [during(progress, 0, 0.45), during(progress, 0.4, 0.95)];
  const boldness = clamp((bottom - to[1]) / 70, 0.4, 1) * (lit ? 1.5 : 1);
  const least = lit ? 0.01 : mix(0.12, lanes.length > 24 ? 0.08 : 0.05, open);
  row.values.forEach((weight, key) => {
    if (weight < least) return;
    const path = [upright([lanes[key], bottom], to)];
    const { thickness, opacity } = lineOf(weight, boldness);
    let strength = 0.75;
    if (lit) strength = 1.6;
    else if (focus) strength = focus.pointed && focus.lane === key ? 0.9 : 0.22;
    pen.curve(path, { colour: "line", thickness, opacity: opacity * strength, progress: grown });
    const index = [...row.index, key];
    pen.marks.push({ type: "arc", name: row.name, index, weight, from: path[0][0], to, thickness, boldness });
    if (open > 0.5 && travelled > 0 && travelled < 1) {
      pen.dot(along(path, travelled), 1.5 + (lit ? 9 : 6) * Math.sqrt(weight), "value", 0.9);
    }
    if (lit && focus.numbers && open > 0.9 && weight >= 0.05 && pitch > 26) {
      const style = { size: 14, bold: true, opacity: grown, halo: true };
      scene.onTop.push(() => pen.text(percent(weight), [lanes[key], bottom - 9], { ...style, colour: "line" }));
    }
  });
  if (lit && open > 0.5) pen.dot(to, 4.5, "query", clamp(progress * 8));
}

/**
 * Each lane widens to the hidden layer and narrows again. No line crosses to another lane.
 * @type {DrawPassage}
 */
function drawFeedForward({ pen, pass }, { stack, place, i, lane, progress }) {
  const { top, bottom, open } = place.blocks[i];
  if (open < 0.5) return;
  const x = place.tokens.lanes[lane];
  const ceiling = top + TITLE;
  const middle = (ceiling + bottom) / 2;
  const reach = Math.min(place.tokens.pitch * 0.46, 40);
  const height = Math.min((bottom - ceiling) * 0.34, 10);
  const opacity = (reach > 12 ? 0.8 : 0.5) * open;
  for (const side of reach > 12 ? [-1, -0.35, 0.35, 1] : [-1, 1]) {
    const [narrow, wide] = [x + side * reach * 0.3, x + side * reach];
    const widening = upright([narrow, bottom], [wide, middle + height / 2]);
    const narrowing = upright([wide, middle - height / 2], [narrow, ceiling]);
    pen.curve([widening], { colour: "ffn", opacity, progress: during(progress, 0, 0.45) });
    pen.curve([narrowing], { colour: "ffn", opacity, progress: during(progress, 0.5, 0.95) });
  }
  const hidden = pass.row(`${stack.blocks[i].site}.hidden`, lane);
  pen.strip(hidden, [x, middle], 2 * reach, height, { opacity: open * during(progress, 0.3, 0.5) });
}

/**
 * The sublayer's result comes up to the bar. The vector from below the sublayer catches up, and they go on as one.
 * @type {DrawPassage}
 */
function drawAdd({ pen, pass }, { stack, place, i, lane, progress }) {
  const { site, reads, writes } = stack.blocks[i];
  const { top, bottom, open } = place.blocks[i];
  const x = place.tokens.lanes[lane];
  const [meets, leaves] = [during(progress, 0, 0.6), during(progress, 0.6, 1)];
  const middle = (top + bottom) / 2;
  if (open > 0.5 && progress < 1) {
    const opacity = 1 - leaves;
    const [updateY, residualY] = [
      mix(place.blocks[i - 1].top + TITLE + 6, middle - 4, meets),
      mix(rowY(place, i - 2), middle + 5, meets),
    ];
    pen.strip(pass.row(`${site}.update`, lane), [x, updateY], place.strip, 9, { opacity });
    pen.strip(pass.row(reads, lane), [x, residualY], place.strip, 9, { opacity, edge: "add" });
  }
  const y = mix(middle, rowY(place, i), leaves);
  pen.strip(pass.row(writes, lane), [x, y], place.strip, rowHeight(place, i), { opacity: leaves });
}

/**
 * The last norm, or the output layer, into which the vector vanishes.
 * @type {DrawPassage}
 */
function drawLast({ pen, pass }, { stack, place, i, lane, progress }) {
  const { reads, writes } = stack.blocks[i];
  const { top, bottom } = place.blocks[i];
  const x = place.tokens.lanes[lane];
  const y = mix(rowY(place, i - 1), writes ? rowY(place, i) : (top + bottom) / 2, during(progress, 0, 1));
  if (writes) pen.strip(pass.row(writes, lane), [x, y], place.strip, rowHeight(place, i), { opacity: progress });
  else if (progress < 1) pen.strip(pass.row(reads, lane), [x, y], place.strip, 9, { opacity: 1 - progress ** 4 });
}

const DRAWERS = {
  input: drawInput,
  self: drawAttention,
  cross: undefined, // it reaches outside the stack, so memory.js draws it
  ffn: drawFeedForward,
  add: drawAdd,
  norm: drawLast,
  output: drawLast,
};

/** @type {DrawPassage} */
export function drawLane(scene, passage) {
  const { stack, place, i, lane, progress } = passage;
  const { type, site } = stack.blocks[i];
  const { top, open } = place.blocks[i];
  DRAWERS[type]?.(scene, passage);
  const waitsForAdd = stack.blocks[i + 1]?.type === "add" && scene.progress(stack, i + 1, lane) === 0;
  if (!waitsForAdd || open <= 0.5) return;
  const update = scene.pass.row(`${site}.update`, lane);
  const opacity = during(progress, 0.88, 1);
  scene.pen.strip(update, [place.tokens.lanes[lane], top + TITLE + 6], place.strip, 9, { opacity });
}
