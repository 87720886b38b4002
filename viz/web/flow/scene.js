// One frame of the whole model: how far each token has got at a moment of the film, and the order of drawing.
import { drawMemory } from "./memory.js";
import { clamp, during, mix, sum } from "./motion.js";
import { drawStack } from "./stack.js";
import { drawLoop, drawResult, drawTokens } from "./tokens.js";

/** @import { Layout } from "./layout.js" */
/** @import { Point } from "./motion.js" */
/** @import { Lane, Pass, Stack } from "./pass.js" */
/** @import { Pen } from "./shapes.js" */
/** @import { Beat, Clock } from "./timeline.js" */

/** @type {Record<string, number>} */
const LINGERING = { self: 2, cross: 4, ffn: 1.5 };

/**
 * How many blocks the computation has passed. It lingers in those that are drawn large, and hurries through the rest.
 * @type {(beat: Beat, progress: number, stack: Stack) => number}
 */
function frontOf(beat, progress, stack) {
  if (beat.to - beat.from <= 1) return mix(beat.from, beat.to, progress);
  const costs = stack.blocks.slice(beat.from, beat.to).map((block) => {
    if (block.type === "output") return 3;
    if (block.layer !== beat.pose[stack.name]) return block.type === "input" ? 1 : 0.25;
    return LINGERING[block.type] ?? 1;
  });
  let left = progress * sum(costs);
  for (const [i, cost] of costs.entries()) {
    if (left < cost) return beat.from + i + left / cost;
    left -= cost;
  }
  return beat.to;
}

/** With no `beat`, this is the finished pass. */
export class Scene {
  /** @type {(() => void)[]} what is drawn last, above all else */
  onTop = [];

  /**
   * @param {Pen} pen
   * @param {Pass} pass
   * @param {Layout} layout
   * @param {Clock<Beat>} clock
   * @param {Lane | undefined} pointed the token that the visitor points at
   */
  constructor(pen, pass, layout, clock, pointed) {
    const { beat } = clock;
    const pointedStep = pass.bars.findIndex(
      ({ position }) => pointed?.stack === pass.last.name && position === pointed.lane,
    );
    this.pen = pen;
    this.pass = pass;
    this.layout = layout;
    this.clock = clock;
    this.beat = beat;
    /** Which run of the decoder the bars belong to. */
    this.step = beat?.step ?? (pointedStep < 0 ? pass.facts.resting_step : pointedStep);
    /** The lane that predicts in that run. */
    this.newest = pass.bars[this.step]?.position ?? 0;
    this.front = beat ? frontOf(beat, clock.progress, pass.stackOf(beat.stack)) : 0;
    this.barsGrown =
      pass.bars.length && during(this.progress(pass.last, pass.last.blocks.length - 1, this.newest), 0.3, 1);
    this.focus = this.#litLane(pointed);
  }

  /** @param {Stack} stack */
  #isWriting(stack) {
    return stack.name === "decoder" && this.pass.facts.generates;
  }

  /** @param {Stack} stack */
  #isWaiting(stack) {
    return stack.name === "decoder" && this.beat?.stack === "encoder";
  }

  /**
   * The token that the visitor points at, or the one that the caption names, or the one that is predicting.
   * @param {Lane | undefined} pointed
   * @returns {(Lane & {pointed?: boolean, numbers?: boolean}) | undefined}
   */
  #litLane(pointed) {
    const { pass, beat } = this;
    if (pointed && pointed.lane < this.lanesIn(pass.stackOf(pointed.stack)))
      return { ...pointed, pointed: true, numbers: true };
    if (beat?.only !== undefined) return { stack: beat.stack, lane: beat.only, numbers: true };
    if (!pass.bars.length || pass.facts.classifies) return undefined;
    const translating = pass.translates && beat?.stack === "decoder";
    const predicting = !beat || this.step > 0 || ["bars", "drop", "end"].includes(beat.act ?? "");
    return translating || predicting ? { stack: pass.last.name, lane: this.newest } : undefined;
  }

  /** @param {Stack} stack has this many tokens so far */
  lanesIn(stack) {
    if (this.#isWaiting(stack)) return 0;
    return this.beat && this.#isWriting(stack) ? this.newest + 1 : stack.labels.length;
  }

  /**
   * 0 before the computation of that token reaches the block, and 1 after it.
   * @type {(stack: Stack, block: number, lane: number) => number}
   */
  progress(stack, block, lane) {
    const { beat } = this;
    if (lane >= this.lanesIn(stack)) return 0;
    // The mask keeps later tokens from changing earlier ones, so only the newest lane is new work.
    if (beat?.stack !== stack.name || (this.step > 0 && lane < this.newest)) return 1;
    if (beat.only !== undefined && lane !== beat.only) return clamp(beat.from - block);
    return clamp((lane === beat.done ? beat.to : this.front) - block);
  }

  /** @type {(stack: Stack, block: number) => boolean} */
  isActive(stack, block) {
    const { beat } = this;
    if (beat?.stack !== stack.name || beat.to <= beat.from) return false;
    return block === Math.min(Math.floor(this.front), Math.ceil(beat.to) - 1);
  }

  /** @param {string} act a motion outside the blocks, whose progress this gives */
  acted(act) {
    return this.clock.progressOf((beat) => beat.act === act);
  }

  /** @param {Stack} stack has run this often, in words */
  runs(stack) {
    const { pass, beat } = this;
    const writing = this.#isWriting(stack);
    if (this.#isWaiting(stack) || (!writing && beat?.stack === stack.name)) return "";
    if (writing && !pass.facts.causal) return pass.word("last_run");
    if (!writing || (!beat && pass.bars.length === 1)) return pass.word("ran_once");
    return beat ? pass.word("run_number", { run: this.step + 1 }) : pass.word("ran_times", { count: pass.bars.length });
  }

  /** @param {Point} chosenAt where the chosen candidate stands among the bars */
  draw(chosenAt) {
    const { pen, pass, layout, beat } = this;
    const act = beat?.act;
    // The encoder's work is over once the decoder starts.
    const handedOver = beat?.stack === "decoder" || act === "handover" || act === "keys";
    for (const stack of pass.stacks) {
      const place = layout.stacks[stack.name];
      if (place.left + place.width < 0) continue;
      let opacity = stack === pass.first ? 1 : 1 - layout.closeUp;
      if (act === "cut") opacity *= during(this.acted("cut"), 0.6, 1);
      if (act === "result") opacity *= mix(1, 0.65, during(this.acted("result"), 0, 0.3));
      const resting = handedOver && stack.name === "encoder" && this.focus?.stack !== "encoder";
      const draw = () => pen.faded(resting ? 0.65 : opacity, () => drawStack(this, stack));
      if (resting && place.left === 0)
        pen.cached(JSON.stringify([place, pen.opacity, beat?.stack]), place.width + 12, draw);
      else draw();
      drawTokens(this, stack);
    }
    if (act === "result") drawResult(this, this.acted("result"), 1);
    if (act === "handover") drawResult(this, 1, layout.closeUp ** 2);
    if (layout.memory) drawMemory(this, layout.memory);
    if (pass.bars.length && act !== "cut") pen.faded(1 - layout.closeUp, () => drawLoop(this, chosenAt));
    for (const draw of this.onTop) draw();
  }
}
