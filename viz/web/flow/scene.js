// One frame: how far each lane has got at a moment of the story, and the order in which things are drawn.
import { drawMemory } from "./memory.js";
import { clamp, during, mix } from "./motion.js";
import { drawStack } from "./stack.js";
import { drawLoop, drawResult, drawTokens } from "./tokens.js";

/** The front lingers in the blocks that are drawn large, and hurries through the folded ones. */
function frontOf(beat, progress, stack) {
  if (beat.to - beat.from <= 1) return mix(beat.from, beat.to, progress);
  const costs = stack.blocks.slice(beat.from, beat.to).map((block) => {
    if (block.type === "output") return 3;
    if (block.layer !== beat.pose[stack.name]) return block.type === "input" ? 1 : 0.25;
    return { self: 2, cross: 4, ffn: 1.5 }[block.type] ?? 1;
  });
  let left = progress * costs.reduce((sum, cost) => sum + cost);
  for (const [i, cost] of costs.entries()) {
    if (left < cost) return beat.from + i + left / cost;
    left -= cost;
  }
  return beat.to;
}

/** With no `beat` this is the finished pass. `pointed` is the token that the visitor points at, if any. */
export function sceneAt(pass, beats, { beat, progress }, pointed, restingStep) {
  const step = beat?.step ?? restingStep;
  const front = beat && frontOf(beat, progress, pass.stacks[beat.stack]);
  const newest = pass.bars[step]?.position;
  const writing = (stack) => stack.name === "decoder" && pass.facts.generates;
  const waiting = (stack) => beat?.stack === "encoder" && stack.name === "decoder";

  const scene = {
    pass,
    beat,
    step,
    lanesIn(stack) {
      if (waiting(stack)) return 0;
      return beat && writing(stack) ? newest + 1 : stack.labels.length;
    },
    progress(stack, block, lane) {
      if (lane >= scene.lanesIn(stack)) return 0;
      // The mask keeps later tokens from changing earlier ones, so only the newest lane is new work.
      if (beat?.stack !== stack.name || (step > 0 && lane < newest)) return 1;
      if (beat.only !== undefined && lane !== beat.only) return clamp(beat.from - block);
      return clamp((lane === beat.done ? beat.to : front) - block);
    },
    isActive: (stack, block) =>
      beat?.stack === stack.name &&
      beat.to > beat.from &&
      block === Math.min(Math.floor(front), Math.ceil(beat.to) - 1),
    /** The progress of the current beat if it is this act; otherwise whether the act is over. */
    acted(act) {
      if (beat?.act === act) return progress;
      return !beat || beats.find((each) => each.act === act).start < beat.start ? 1 : 0;
    },
    runs(stack) {
      if (waiting(stack) || (beat && !writing(stack) && beat.stack === stack.name)) return "";
      if (writing(stack) && !pass.facts.causal) return pass.word("last_run");
      if (!writing(stack) || (!beat && pass.bars.length === 1)) return pass.word("ran_once");
      return beat ? pass.word("run_number", { run: step + 1 }) : pass.word("ran_times", { count: pass.bars.length });
    },
  };

  scene.barsGrown = pass.bars.length
    ? during(scene.progress(pass.last, pass.last.blocks.length - 1, newest), 0.3, 1)
    : 0;
  scene.focus = litLane(scene, pointed, newest);
  return scene;
}

/** The token that the visitor points at, or the one that the caption names, or the one that is predicting. */
function litLane({ pass, beat, step, lanesIn }, pointed, newest) {
  if (pointed && pointed.lane < lanesIn(pass.stacks[pointed.stack]))
    return { ...pointed, pointed: true, numbers: true };
  if (beat?.only !== undefined) return { stack: beat.stack, lane: beat.only, numbers: true };
  if (!pass.bars.length || pass.facts.classifies) return undefined;
  const translating = pass.translates && beat?.stack === "decoder";
  const predicting = !beat || step > 0 || ["bars", "drop", "end"].includes(beat.act);
  return translating || predicting ? { stack: pass.last.name, lane: newest } : undefined;
}

/** `chosenAt` is where the chosen candidate stands among the bars. */
export function drawScene(pen, layout, scene, chosenAt) {
  const { pass, beat } = scene;
  const onTop = [];
  Object.assign(scene, { pen, layout, later: (draw) => onTop.push(draw) });
  for (const stack of Object.values(pass.stacks)) {
    const place = layout[stack.name];
    if (place.left + place.width < 0) continue;
    let opacity = stack === pass.first ? 1 : 1 - layout.closeUp;
    if (beat?.act === "cut") opacity *= during(scene.acted("cut"), 0.6, 1);
    if (beat?.act === "result") opacity *= mix(1, 0.5, during(scene.acted("result"), 0, 0.3));
    // The encoder's work is over once the decoder starts.
    const handedOver = beat?.stack === "decoder" || ["handover", "keys"].includes(beat?.act);
    const resting = handedOver && stack.name === "encoder" && scene.focus?.stack !== "encoder";
    const draw = () => {
      pen.faded(resting ? 0.5 : opacity, () => drawStack(scene, stack));
      drawTokens(scene, stack);
    };
    const unchanging = resting && place.left === 0;
    if (unchanging) pen.still(JSON.stringify([place, pen.opacity, beat.stack]), place.width + 12, draw);
    else draw();
  }
  if (beat?.act === "result") drawResult(scene, scene.acted("result"), 1);
  if (beat?.act === "handover") drawResult(scene, 1, layout.closeUp ** 2);
  if (pass.translates) drawMemory(scene);
  if (pass.bars.length && beat?.act !== "cut") pen.faded(1 - layout.closeUp, () => drawLoop(scene, chosenAt));
  for (const draw of onTop) draw();
}
