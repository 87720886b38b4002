// Draws the tokens under each stack: how the text is cut into them, and how a predicted one comes back as input.
import { isSquare, widthOfGlossUnder, writeDownwards, writeGlossUnder, writeToken } from "./labels.js";
import { rowY } from "./layout.js";
import { topRow } from "./memory.js";
import { along, between, clamp, during, inTurn, mix, upright } from "./motion.js";

/** @import { StackPlace } from "./layout.js" */
/** @import { Path, Point } from "./motion.js" */
/** @import { Stack } from "./pass.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Colour, TextStyle } from "./shapes.js" */

/** @param {StackPlace} place has its labels at this height */
const chipY = (place) => place.bottom + 23;

/**
 * A token in a small box, with its gloss under it. One that is `solid` travels over other things.
 * @param {Scene} scene
 * @param {string} label
 * @param {Point} centre
 * @param {{width: number, size: number, colour?: Colour, fill?: number, solid?: boolean, glossed?: number}} style
 */
function drawChip(scene, label, [x, y], { width, size, colour = "self", fill = 0.16, solid = false, glossed = 1 }) {
  const height = size + 10;
  scene.pen.box([x - width / 2, y - height / 2, width, height], { colour, fill: solid ? 1 : fill });
  writeToken(scene, label, [x, y], { size, colour: solid ? "paper" : "ink", bold: solid, room: width });
  writeGlossUnder(scene, label, [x, y + height / 2], { opacity: glossed, halo: solid });
}

/**
 * A label with no room to lie flat. It slants, or runs down its lane if it has Chinese beside it.
 * @type {(scene: Scene, stack: Stack, lane: number, style: TextStyle) => void}
 */
function drawTurnedLabel(scene, stack, lane, style) {
  const { bottom, tokens } = scene.layout.stacks[stack.name];
  const { lanes, pitch, size, height } = tokens;
  const label = stack.labels[lane];
  if (pitch < 18 || stack.labels.some((each) => isSquare(each) || scene.pass.gloss(each))) {
    writeDownwards(scene, label, [lanes[lane], bottom + 6], { ...style, size, room: height + 1 });
  } else
    writeToken(scene, label, [lanes[lane] + 2, bottom + 6], { ...style, size, align: "right", angle: -1, room: 66 });
}

/** @type {(scene: Scene, stack: Stack, lane: number, opacity: number) => void} */
function drawToken(scene, stack, lane, opacity) {
  const { pen } = scene;
  const place = scene.layout.stacks[stack.name];
  const { lanes, chips, pitch, size, turned } = place.tokens;
  const fromLit = scene.focus?.stack === stack.name ? Math.abs(scene.focus.lane - lane) : Infinity;
  const lit = fromLit === 0;
  pen.faded(opacity * (1 - turned), () => {
    const { x, width } = chips[lane];
    const toLane = upright([x, place.bottom + 10], [lanes[lane], place.bottom]);
    pen.curve([toLane], { colour: lit ? "query" : "grey", thickness: 1.5 });
    drawChip(
      scene,
      stack.labels[lane],
      [x, chipY(place)],
      lit ? { width, size, colour: "query", fill: 0.35 } : { width, size },
    );
  });
  const every = Math.ceil(11 / pitch); // where lanes are too close for every label, some are left out
  if (turned && (lit || (lane % every === 0 && fromLit >= every))) {
    drawTurnedLabel(scene, stack, lane, { opacity: opacity * turned, colour: lit ? "query" : "ink", bold: lit });
  }
}

/**
 * The centres of words that stand as running text in the middle of a stack's place.
 * @type {(words: {width: number, gap: number}[], place: StackPlace, lineHeight: number) => Point[]}
 */
function asRunningText(words, place, lineHeight) {
  const lines = [{ width: 0, centres: /** @type {number[]} */ ([]) }];
  for (const { width, gap } of words) {
    const last = lines[lines.length - 1];
    if (last.centres.length && last.width + gap + width > place.width - 30) lines.push({ width: 0, centres: [] });
    const line = lines[lines.length - 1];
    line.width += (line.centres.length ? gap : 0) + width;
    line.centres.push(line.width - width / 2);
  }
  const top = (place.top + place.bottom - lines.length * lineHeight) / 2;
  return lines.flatMap(({ width, centres }, row) =>
    centres.map((x) => /** @type {Point} */ ([place.left + (place.width - width) / 2 + x, top + row * lineHeight])),
  );
}

/**
 * The sentence comes apart, gains its special tokens, and each token goes down to its lane.
 * @type {(scene: Scene, stack: Stack, count: number, progress: number) => void}
 */
function drawCutting(scene, stack, count, progress) {
  const { pen, pass } = scene;
  const place = scene.layout.stacks[stack.name];
  const [labels, { texts }] = [stack.labels.slice(0, count), pass.facts];
  const size = clamp(Math.sqrt((place.width * 60) / count) * 0.5, 15, 34);
  const asTyped = labels.map((label, i) => ({
    width: texts[i] ? pen.measure(label, size) : 0, // a special token is not in the text
    gap: texts[i].startsWith(" ") ? size * 0.28 : 0,
  }));
  const asTokens = labels.map((label) => ({
    width: Math.max(pen.measure(label, size), widthOfGlossUnder(scene, label) - 10),
    gap: 18,
  }));
  const whole = asRunningText(asTyped, place, size * 1.6);
  const apart = asRunningText(asTokens, place, size * 1.6 + (labels.some(pass.gloss) ? 26 : 0));
  const cut = during(progress, 0.22, 0.45);
  labels.forEach((label, lane) => {
    const fallen = inTurn(clamp((progress - 0.58) / 0.42), lane, count);
    const landed = during(fallen, 0.85, 1);
    const at = between(between(whole[lane], apart[lane], cut), [place.tokens.chips[lane].x, chipY(place)], fallen);
    const now = mix(size, place.tokens.size, fallen);
    const style = { width: pen.measure(label, now) + 10, size: now, fill: 0.2 * cut, glossed: cut };
    pen.faded((texts[lane] ? 1 : cut) * (1 - landed), () => drawChip(scene, label, at, style));
    drawToken(scene, stack, lane, landed);
  });
}

/** @type {(scene: Scene, stack: Stack) => void} */
export function drawTokens(scene, stack) {
  const count = scene.lanesIn(stack);
  if (scene.beat?.act === "cut") drawCutting(scene, stack, count, scene.acted("cut"));
  else for (let lane = 0; lane < count; lane++) drawToken(scene, stack, lane, 1);
}

/**
 * Each token's name rises through the encoder to the vector that has become of it.
 * @type {(scene: Scene, progress: number, opacity: number) => void}
 */
export function drawResult(scene, progress, opacity) {
  const { pen, pass } = scene;
  const stack = pass.first;
  const place = scene.layout.stacks[stack.name];
  const top = topRow(pass, stack);
  const { lanes, chips, size, turned } = place.tokens;
  const y = rowY(place, top);
  const ringed = during(progress, 0, 0.3) * opacity;
  pen.box([place.inner, y - 12, place.right - place.inner, 24], {
    colour: "ink",
    solid: ringed,
    edge: ringed,
    thickness: 2,
  });
  stack.labels.forEach((label, lane) => {
    pen.strip(pass.row(stack.blocks[top].writes, lane), [lanes[lane], y], place.strip, 14, { opacity: ringed });
    if (turned > 0.5) return;
    const risen = inTurn(progress, lane, lanes.length);
    const { x, width } = chips[lane];
    pen.faded(clamp(risen * 6) * opacity, () =>
      drawChip(scene, label, [x, mix(chipY(place), y + 30, risen)], { width, size, colour: "line", solid: true }),
    );
  });
}

/**
 * The arrow from the top of the stack to the bars, and the one that leads the chosen token back to the input.
 * @type {(scene: Scene, chosenAt: Point) => void}
 */
export function drawLoop(scene, chosenAt) {
  const { pen, pass, layout } = scene;
  const stack = pass.last;
  const place = layout.stacks[stack.name];
  const output = place.blocks[stack.blocks.length - 1];
  const y = (output.top + output.bottom) / 2;
  /** @type {Point[]} */
  const toBars = layout.narrow
    ? [
        [place.right - 24, output.top],
        [place.right - 24, place.top + 2],
      ]
    : [
        [place.right, y],
        [place.right + 26, y],
      ];
  pen.arrow(toBars, { colour: "output", thickness: 2, head: 7, opacity: scene.barsGrown > 0 ? 1 : 0.35 });
  if (!pass.facts.generates) return;

  const x = place.right + (layout.narrow ? 9 : 18);
  const floor = chipY(place);
  const dropping = scene.beat?.act === "drop";
  /** @type {Point[]} */
  const fromBars = layout.narrow
    ? [[x, place.top]]
    : [
        [x + 10, chosenAt[1]],
        [x, chosenAt[1]],
      ];
  pen.arrow([...fromBars, [x, floor], [place.right + (layout.narrow ? 2 : 7), floor]], {
    colour: "chosen",
    dashes: [4, 4],
    thickness: dropping ? 2 : 1.5,
    opacity: dropping ? 1 : 0.5,
    head: 6,
  });
  if (!dropping) return;

  const { position, labels, chosen } = pass.bars[scene.step];
  const progress = scene.acted("drop");
  const side = Math.min(x, layout.width - 24);
  /** @type {Path} */
  const path = [
    [chosenAt, [side, chosenAt[1]], [side, chosenAt[1] + 40], [side, floor - 50]],
    [
      [side, floor - 50],
      [side, floor],
      [side, floor],
      [place.tokens.chips[position + 1].x, floor],
    ],
  ];
  const landed = during(progress, 0.9, 1);
  const size = mix(20, place.tokens.size, during(progress, 0.6, 0.9));
  const width = pen.measure(labels[chosen], size, true) + 14;
  pen.faded(clamp(progress * 12) * (1 - landed), () =>
    drawChip(scene, labels[chosen], along(path, during(progress, 0.08, 0.9)), {
      width,
      size,
      colour: "chosen",
      solid: true,
    }),
  );
  drawToken(scene, stack, position + 1, landed);
}
