// The tokens under each stack: how the text is cut into them, and how a predicted one comes back as input.
import { rowY } from "./layout.js";
import { topRow } from "./memory.js";
import { along, between, clamp, during, inTurn, mix, upright } from "./motion.js";

const CHIP = 26;
const SQUARE = /^[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\u3000-\u303f\uff00-\uffef]{1,4}$/u;

export const chipY = (place) => place.bottom + 10 + CHIP / 2;

function chip(pen, label, [x, y], width, size, { colour = "self", fill = 0.16, opacity = 1 } = {}) {
  const height = size + 10;
  pen.box(x - width / 2, y - height / 2, width, height, {
    colour,
    fill: fill * opacity,
    solid: fill > 0.9 ? opacity : 0,
  });
  pen.text(label, x, y, { size, colour: fill > 0.9 ? "paper" : "ink", bold: fill > 0.9, room: width, opacity });
}

/** A label with no room to lie flat. Chinese is written downwards, and other scripts are turned. */
function crowdedLabel(pen, stack, place, lane, style) {
  const { lanes, pitch, size } = place.tokens;
  const label = stack.labels[lane];
  const y = place.bottom + 6;
  if (SQUARE.test(label)) {
    [...label].forEach((letter, i) => pen.text(letter, lanes[lane], y + (i + 0.5) * (size + 1), { ...style, size }));
    return;
  }
  const steep = pitch < 17 || stack.labels.some((each) => SQUARE.test(each));
  pen.text(label, lanes[lane] + (steep ? 0 : 2), y, {
    ...style,
    size,
    align: "right",
    angle: steep ? -Math.PI / 2 : -1,
    room: steep ? 59 : 66,
  });
}

function drawToken(scene, stack, lane, opacity) {
  const { pen, focus } = scene;
  const place = scene.layout[stack.name];
  const { lanes, chips, pitch, size, slant } = place.tokens;
  const lit = focus?.stack === stack.name && focus.lane === lane;
  pen.faded(opacity * (1 - slant), () => {
    pen.curve([upright([chips[lane].x, place.bottom + 10], [lanes[lane], place.bottom])], {
      colour: lit ? "query" : "grey",
      thickness: 1.5,
    });
    chip(
      pen,
      stack.labels[lane],
      [chips[lane].x, chipY(place)],
      chips[lane].width,
      size,
      lit ? { colour: "query", fill: 0.35 } : {},
    );
  });
  const every = Math.ceil(11 / pitch); // where lanes are too close for every label, some are left out
  const near = focus?.stack === stack.name && Math.abs(focus.lane - lane) < every;
  if (slant && (lit || (lane % every === 0 && !near))) {
    crowdedLabel(pen, stack, place, lane, { opacity: opacity * slant, colour: lit ? "query" : "ink", bold: lit });
  }
}

/** Where the tokens stand as running text in the middle of the stage, with `gap` between them. */
function asText(pen, pieces, place, size, gap) {
  const lines = [[]];
  let x = 0;
  pieces.forEach(({ label, space, shown }, i) => {
    const width = pen.measure(label, size) * shown;
    const before = lines.at(-1).length ? Math.max(space ? size * 0.28 : 0, gap) : 0;
    if (x + before + width > place.width - 30 && lines.at(-1).length) {
      lines.push([]);
      x = -before;
    }
    lines.at(-1).push({ i, x: x + before + width / 2, end: x + before + width });
    x += before + width;
  });
  const middle = (place.top + place.bottom) / 2;
  return lines.flatMap((line, row) =>
    line.map((item) => [
      place.left + (place.width - line.at(-1).end) / 2 + item.x,
      middle + (row - lines.length / 2) * size * 1.6,
    ]),
  );
}

/** The sentence comes apart, gains its special tokens, and each token goes down to its lane. */
function drawCutting(scene, stack, count, progress) {
  const { pen, pass } = scene;
  const place = scene.layout[stack.name];
  const pieces = pass.facts.texts
    .slice(0, count)
    .map((text, i) => ({ label: stack.labels[i], space: text.startsWith(" "), special: !text }));
  const size = clamp(Math.sqrt((place.width * 60) / count) * 0.5, 15, 34);
  const whole = asText(
    pen,
    pieces.map((piece) => ({ ...piece, shown: piece.special ? 0 : 1 })),
    place,
    size,
    0,
  );
  const apart = asText(
    pen,
    pieces.map((piece) => ({ ...piece, shown: 1 })),
    place,
    size,
    18,
  );
  const cut = during(progress, 0.22, 0.45);
  pieces.forEach(({ label, special }, lane) => {
    const fallen = inTurn(clamp((progress - 0.58) / 0.42), lane, count);
    const landed = during(fallen, 0.85, 1);
    const at = between(between(whole[lane], apart[lane], cut), [place.tokens.chips[lane].x, chipY(place)], fallen);
    const now = mix(size, place.tokens.size, fallen);
    chip(pen, label, at, pen.measure(label, now) + 10, now, {
      fill: 0.2 * cut,
      opacity: (special ? cut : 1) * (1 - landed),
    });
    drawToken(scene, stack, lane, landed);
  });
}

export function drawTokens(scene, stack) {
  const count = scene.lanesIn(stack);
  if (scene.beat?.act === "cut") drawCutting(scene, stack, count, scene.acted("cut"));
  else for (let lane = 0; lane < count; lane++) drawToken(scene, stack, lane, 1);
}

/** Each token's name rises through the encoder to the vector that has become of it. */
export function drawResult({ pen, pass, layout }, progress, opacity) {
  const stack = pass.first;
  const place = layout[stack.name];
  const top = topRow(pass, stack);
  const { lanes, chips, size, slant } = place.tokens;
  const y = rowY(place, top);
  const ringed = during(progress, 0, 0.3) * opacity;
  pen.box(place.inner, y - 12, place.right - place.inner, 24, {
    colour: "ink",
    solid: ringed,
    edge: ringed,
    thickness: 2,
  });
  stack.labels.forEach((label, lane) => {
    pen.strip(pass.row(stack.blocks[top].writes, lane), [lanes[lane], y], place.strip, 14, { opacity: ringed });
    const risen = inTurn(progress, lane, lanes.length);
    const at = [chips[lane].x, mix(chipY(place), y + 30, risen)];
    if (slant < 0.5)
      chip(pen, label, at, chips[lane].width, size, { colour: "line", fill: 1, opacity: clamp(risen * 6) * opacity });
  });
}

/** The arrow from the top of the stack to the bars, and the one that leads the chosen token back to the input. */
export function drawLoop(scene, chosenAt) {
  const { pen, pass, layout, beat } = scene;
  const stack = pass.last;
  const place = layout[stack.name];
  const output = place.blocks.at(-1);
  const y = (output.top + output.bottom) / 2;
  const predicting = { colour: "output", thickness: 2, head: 7, opacity: scene.barsGrown > 0 ? 1 : 0.35 };
  if (layout.narrow)
    pen.wire(
      [
        [place.right - 24, output.top],
        [place.right - 24, place.top + 2],
      ],
      predicting,
    );
  else
    pen.wire(
      [
        [place.right, y],
        [place.right + 26, y],
      ],
      predicting,
    );
  if (!pass.facts.generates) return;

  const x = place.right + (layout.narrow ? 9 : 18);
  const floor = chipY(place);
  const dropping = beat?.act === "drop";
  const start = layout.narrow
    ? [[x, place.top]]
    : [
        [x + 10, chosenAt[1]],
        [x, chosenAt[1]],
      ];
  const points = [...start, [x, floor], [place.right + (layout.narrow ? 2 : 7), floor]];
  pen.wire(points, {
    colour: "chosen",
    dashes: [4, 4],
    thickness: dropping ? 2 : 1.5,
    opacity: dropping ? 1 : 0.5,
    head: 6,
  });
  if (!dropping) return;

  const { position, labels, chosen } = pass.bars[beat.step];
  const progress = scene.acted("drop");
  const slot = [place.tokens.chips[position + 1].x, floor];
  const corner = [Math.min(x, layout.width - 24), floor - 50];
  const path = [
    [chosenAt, [corner[0], chosenAt[1]], [corner[0], chosenAt[1] + 40], corner],
    [corner, [corner[0], floor], [corner[0], floor], slot],
  ];
  const landed = during(progress, 0.9, 1);
  const size = mix(20, place.tokens.size, during(progress, 0.6, 0.9));
  const width = pen.measure(labels[chosen], size, true) + 14;
  chip(pen, labels[chosen], along(path, during(progress, 0.08, 0.9)), width, size, {
    colour: "chosen",
    fill: 1,
    opacity: clamp(progress * 12) * (1 - landed),
  });
  drawToken(scene, stack, position + 1, landed);
}
