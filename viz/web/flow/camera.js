// The camera: turns the flow's state into one frame, and glides from one layout to the next. It knows no page,
// so the screen, a saved picture and a video are all drawn here.
import { drawArithmetic } from "./head-arithmetic.js";
import { layOutHead } from "./head-layout.js";
import { layOut } from "./layout.js";
import { blend, clamp, during, ease } from "./motion.js";
import { Scene } from "./scene.js";
import { CAMERA_SECONDS } from "./timeline.js";

/** @import { Layout } from "./layout.js" */
/** @import { Point } from "./motion.js" */
/** @import { Blanks, Lane, Opened, Pass } from "./pass.js" */
/** @import { Box, Pen } from "./shapes.js" */
/** @import { Beat, Clock, Pose } from "./timeline.js" */

/**
 * @typedef {object} State all that the visitor has chosen
 * @property {Clock<Beat>} film
 * @property {{block: Opened, clock: Clock}} [opened]
 * @property {Partial<Pose>} unfolded what they unfolded, in place of what the script does
 * @property {Lane} [pointed]
 * @property {Lane} [pinned]
 * @property {number} speed
 * @property {number} temperature
 */

/**
 * @typedef {object} SideState what stands beside the stacks
 * @property {number} step whose bars are shown
 * @property {number} temperature
 * @property {number} grown the bars, from 0 to 1
 * @property {number} written how many tokens of the output are known
 * @property {number} opacity
 */
/** @typedef {(side: SideState) => Point} ShowSide It says where the chosen candidate stands. */

const OPENING_SECONDS = 0.45;

/** @param {State} state */
export const runningClock = (state) => state.opened?.clock ?? state.film;

/** @type {(pass: Pass, state: State) => Pose} */
export const poseOf = ({ facts }, { film, unfolded }) => ({
  ...(film.beat?.pose ?? { ...facts.resting_layer, closeUp: false }),
  ...unfolded,
});

/**
 * The key of the text above the picture, and what fills its blanks.
 * @type {(pass: Pass, state: State) => {caption: string, blanks: Blanks}}
 */
export function captionOf(pass, state) {
  const lit = state.pointed ?? state.pinned;
  const { beat } = runningClock(state);
  if (beat) return beat;
  if (state.opened) return { caption: "head_finished", blanks: state.opened.clock.beats[0].blanks };
  if (lit) return { caption: `path_${lit.stack}`, blanks: { token: pass.stackOf(lit.stack).labels[lit.lane] } };
  return { caption: "finished", blanks: {} };
}

export class Camera {
  /** @type {{pose: string, from: Layout, to: Layout, now: Layout, travelled: number} | undefined} */
  #move;
  /** @type {Opened | undefined} kept while it closes */
  #lastOpened;
  #openness = 0;

  /**
   * @param {Pen} pen
   * @param {Pass} pass
   * @param {{width: number, height: number, showSide: ShowSide}} stage
   */
  constructor(pen, pass, { width, height, showSide }) {
    this.pen = pen;
    this.pass = pass;
    this.width = width;
    this.height = height;
    this.showSide = showSide;
  }

  /**
   * Draws the frame that comes `seconds` after the last. `layout` is the one at which the camera will come to rest.
   * @type {(state: State, seconds: number) => {moving: boolean, layout: Layout}}
   */
  draw(state, seconds) {
    const passed = state.film.isStill() || !this.#move ? Infinity : seconds;
    const wanted = state.opened ? 1 : 0;
    this.#openness += clamp(wanted - this.#openness, -passed / OPENING_SECONDS, passed / OPENING_SECONDS);
    this.#lastOpened = state.opened?.block ?? this.#lastOpened;
    const { now, to, travelled } = this.#follow(poseOf(this.pass, state), passed);
    this.pen.marks = [];
    this.#drawModel(state, now);
    if (this.#openness > 0 && this.#lastOpened) this.#drawOpened(this.#lastOpened, state.opened?.clock, now);
    return { moving: travelled < 1 || this.#openness !== wanted, layout: to };
  }

  /**
   * @param {Pose} pose
   * @param {number} seconds
   */
  #follow(pose, seconds) {
    let move = this.#move;
    if (move?.pose !== JSON.stringify(pose)) {
      const to = layOut(this, pose, this.width, this.height);
      move = { pose: JSON.stringify(pose), from: move?.now ?? to, to, now: to, travelled: 0 };
    }
    move.travelled = Math.min(move.travelled + seconds / CAMERA_SECONDS, 1);
    move.now = move.travelled < 1 ? blend(move.from, move.to, ease(move.travelled)) : move.to;
    this.#move = move;
    return move;
  }

  /** @type {(state: State, layout: Layout) => void} */
  #drawModel({ film, pointed, pinned, temperature }, layout) {
    const scene = new Scene(this.pen, this.pass, layout, film, pointed ?? pinned);
    const { beat, step } = scene;
    let written = beat ? step : this.pass.bars.length;
    if (beat?.act === "drop" || beat?.act === "end") written += 1;
    const shown = 1 - this.#openness;
    const opacity = shown * (1 - layout.closeUp) ** 3 * during(scene.acted("cut"), 0.6, 1);
    const chosenAt = this.showSide({ step, temperature, grown: scene.barsGrown, written, opacity });
    this.pen.faded(shown, () => scene.draw(chosenAt));
  }

  /**
   * The block grows from its place in the stack until it fills the stage.
   * @type {(opened: Opened, clock: Clock | undefined, layout: Layout) => void}
   */
  #drawOpened(opened, clock, layout) {
    const { pen, pass, width, height } = this;
    const stack = pass.stackOf(opened.kind);
    const index = stack.blocks.findIndex(({ kind, layer }) => kind === opened.kind && layer === opened.layer);
    const { inner, right, blocks } = layout.stacks[stack.name];
    const { top, bottom } = blocks[index];
    /** @type {Box[]} */
    const [closed, open] = [
      [inner, top, right - inner, bottom - top],
      [1, 1, width - 2, height - 2],
    ];
    const style = { solid: this.#openness, fill: 0.05, edge: 0.9, thickness: 2, radius: 8 };
    pen.box(blend(closed, open, ease(this.#openness)), { ...style, colour: stack.blocks[index].type });
    if (!clock) return;
    const place = layOutHead(this, opened, width, height);
    pen.faded(during(this.#openness, 0.8, 1), () => drawArithmetic(pen, pass, opened, place, clock));
  }
}
