// What each kind of block does to one token's lane. `progress` runs from 0 to 1 as the token passes through block `i`.
import { percent, signed } from "./data.js";
import { rowHeight, rowY } from "./layout.js";
import { along, clamp, during, inTurn, mix, upright } from "./motion.js";

export const TITLE = 17; // the band at the top of an open block

/** A line is as thick and as dark as its weight. */
export const lineOf = (weight, boldness = 1) => ({
  thickness: Math.max(1, 9 * weight * boldness),
  opacity: clamp(0.1 + 2.4 * weight, 0, 0.9),
});

/** The embedding rises out of the token, the position comes down on it, and their sum goes on. */
function drawInput({ pen, pass, lanesIn }, stack, place, i, lane, progress) {
  const { top, bottom, open } = place.blocks[i];
  const x = place.tokens.lanes[lane];
  const [embedding, position, input] = ["scaled", "positions", "input"].map((name) =>
    pass.row(`${stack.name}.${name}`, lane),
  );
  const leaves = during(progress, mix(0, 0.88, open), 1);
  pen.strip(input, [x, mix(mix(bottom, top + 60, open), rowY(place, i), leaves)], place.strip, rowHeight(place, i), {
    opacity: clamp(leaves * 3),
  });
  if (open < 0.6) return;

  const cell = Math.min((bottom - top - TITLE - 58) / 12, 28);
  const width = Math.min(place.tokens.pitch - 3, 54);
  const print = width > 30 ? (value) => signed(value, width > 40 && Math.abs(value) < 10 ? 2 : 1) : undefined;
  const rises = inTurn(clamp(progress / 0.4), lane, lanesIn(stack));
  const opacity = during(open, 0.6, 1);
  if (!position) {
    // the embedding turns into whatever enters the first layer
    const y = mix(bottom - 4 * cell, bottom - 10 - 12 * cell, rises);
    const count = Math.round(mix(4, 12, rises));
    const turned = during(progress, 0.5, 0.8);
    if (turned < 1)
      pen.column(pass.row(`${stack.name}.embedding`, lane), [x, y], width, count, cell, {
        opacity: opacity * rises,
        print,
      });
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
    pen.mark({
      type: "arc",
      name: row.name,
      index: [...row.index, key],
      weight,
      from: path[0][0],
      to: end,
      thickness,
      boldness,
    });
    if (open > 0.5 && travelled > 0 && travelled < 1)
      pen.dot(along(path, travelled), 1.5 + (lit ? 9 : 6) * Math.sqrt(weight), "value", 0.9);
    if (lit && focus.numbers && open > 0.9 && weight >= 0.05 && place.tokens.pitch > 26) {
      scene.later(() =>
        pen.text(percent(weight), lanes[key], bottom - 9, {
          size: 14,
          bold: true,
          colour: "line",
          opacity: grown,
          halo: true,
        }),
      );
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
    pen.curve([upright([x + side * reach * 0.3, bottom], [x + side * reach, middle + height / 2])], {
      ...style,
      progress: widens,
    });
    pen.curve([upright([x + side * reach, middle - height / 2], [x + side * reach * 0.3, ceiling])], {
      ...style,
      progress: narrows,
    });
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
    pen.strip(
      pass.row(block.update, lane),
      [x, mix(place.blocks[i - 1].top + TITLE + 6, middle - 4, meets)],
      place.strip,
      9,
      { opacity: 1 - leaves },
    );
    pen.strip(pass.row(block.reads, lane), [x, mix(rowY(place, i - 2), middle + 5, meets)], place.strip, 9, {
      opacity: 1 - leaves,
      edge: "add",
    });
  }
  pen.strip(pass.row(block.writes, lane), [x, mix(middle, rowY(place, i), leaves)], place.strip, rowHeight(place, i), {
    opacity: leaves,
  });
}

function drawLast({ pen, pass }, stack, place, i, lane, progress) {
  const { reads, writes } = stack.blocks[i];
  const { top, bottom } = place.blocks[i];
  const x = place.tokens.lanes[lane];
  const y = mix(rowY(place, i - 1), writes ? rowY(place, i) : (top + bottom) / 2, during(progress, 0, 1));
  if (writes) pen.strip(pass.row(writes, lane), [x, y], place.strip, rowHeight(place, i), { opacity: progress });
  else if (progress < 1) pen.strip(pass.row(reads, lane), [x, y], place.strip, 9, { opacity: 1 - progress ** 4 });
}

/** Cross attention reaches outside the stack, so memory.js draws it. */
export const DRAW = {
  input: drawInput,
  self: drawAttention,
  ffn: drawFeedForward,
  add: drawAdd,
  norm: drawLast,
  output: drawLast,
};
