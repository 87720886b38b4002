// The film's timeline: turns the script from `lessons/common/flow_script.py` into timed beats, and keeps their time.
import { clamp } from "./motion.js";

/** @import { Blanks, Pass, Stack, StackName } from "./pass.js" */

/**
 * @typedef {object} Pose what the camera shows
 * @property {number} encoder the layer that is unfolded; -1 for the input
 * @property {number} decoder
 * @property {boolean} closeUp whether the encoder has the stage to itself
 * @property {number} [slots] for how many tokens the decoder has room, if not for all
 */

/**
 * @typedef {object} Cue one motion with its caption
 * @property {string} name of the moment, for `at=` in the URL
 * @property {string} caption
 * @property {Blanks} blanks
 * @property {number} seconds that the motion takes
 * @property {number} [wait] seconds before it, for the camera to move
 * @property {boolean} [quick] whether it goes on before its caption could be read
 * @property {string} [chapter] that begins here
 */

/** @typedef {{stack: StackName, step: number, act?: string, only?: number, done?: number}} Action */
/** @typedef {[block: string, share: number]} Height How far the computation has got through which block. */
/** @typedef {Cue & Action & {begin?: Height, reach?: Height, unfold?: number, close_up?: boolean}} ScriptLine */
/** @typedef {{wait: number, start: number, length: number}} Timing In seconds. */
/** @typedef {Cue & Action & Timing & {from: number, to: number, pose: Pose}} Beat `from` and `to` count blocks. */

export const CAMERA_SECONDS = 0.7;
const BYTES_READ = 21; // in a second; a Chinese character is three, which suits it

export const prefersStill = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/** @type {(stack: Stack, height: Height) => number} */
function blocksBelow({ blocks }, [name, share]) {
  return name === "top" ? blocks.length : blocks.findIndex((block) => block.name === name) + share;
}

/**
 * Each line of the script goes on from the pose and the height at which the line before it ended.
 * @param {Pass} pass
 * @param {ScriptLine[]} script
 * @returns {Beat[]}
 */
export function filmBeats(pass, script) {
  /** @type {Pose} */
  let pose = { encoder: -1, decoder: 0, closeUp: pass.translates };
  if (pass.facts.generates) pose.slots = pass.bars[0].position + 4;
  let to = 0;
  const beats = script.map((line, i) => {
    const stack = pass.stackOf(line.stack);
    const { close_up: closeUp = pose.closeUp, unfold = pose[line.stack] } = line;
    const moved = i > 0 && (closeUp !== pose.closeUp || unfold !== pose[line.stack]);
    pose = { ...pose, closeUp, [line.stack]: unfold };
    if (line.act === "drop" && pose.slots && pass.bars[line.step + 1].position >= pose.slots) pose.slots *= 2;
    const from = line.begin ? blocksBelow(stack, line.begin) : to;
    to = line.reach ? blocksBelow(stack, line.reach) : from;
    return { ...line, from, to, pose, wait: moved ? CAMERA_SECONDS : 0 };
  });
  return timed(pass, beats);
}

/**
 * Gives each cue its start and its length: long enough for its motion, and for its caption to be read.
 * @template {Cue} T
 * @param {Pass} pass
 * @param {T[]} cues
 * @returns {(T & Timing)[]}
 */
export function timed(pass, cues) {
  let end = 0;
  return cues.map((cue) => {
    const text = pass.word(cue.caption, cue.blanks).replace(/\[\w+:|\]/g, "");
    const reading = cue.quick ? 0 : 0.6 + new TextEncoder().encode(text).length / BYTES_READ;
    const wait = cue.wait ?? 0;
    const length = Math.max(wait + cue.seconds + (cue.quick ? 0.15 : 0.4), reading);
    const start = end;
    end += length;
    return { ...cue, wait, start, length };
  });
}

/** @param {Cue & Timing} beat whose motion is over at this time; its caption stays a little longer */
const settled = (beat) => beat.start + beat.wait + beat.seconds;

/** @template {Cue & Timing} [T = Cue & Timing] */
export class Clock {
  /** @type {number | undefined} in seconds; undefined while the finished picture is shown */
  time;
  /** @type {number | undefined} */
  stopAt;

  /** @param {T[]} beats */
  constructor(beats, isStill = prefersStill) {
    const last = beats[beats.length - 1];
    this.beats = beats;
    this.length = last.start + last.length;
    this.isStill = isStill;
  }

  get playing() {
    return this.stopAt !== undefined;
  }

  get beat() {
    const { time } = this;
    return time === undefined ? undefined : this.beats.findLast((each) => each.start <= time);
  }

  /** Of the current beat's motion. */
  get progress() {
    const { beat, time = 0 } = this;
    return !beat || this.isStill() ? 1 : clamp((time - beat.start - beat.wait + 1e-6) / beat.seconds);
  }

  /** @param {(beat: T) => boolean} isIt The progress of that beat: 0 before it or if there is none, and 1 after it. */
  progressOf(isIt) {
    const { beat } = this;
    if (beat && isIt(beat)) return this.progress;
    const asked = this.beats.find(isIt);
    return asked && (!beat || asked.start < beat.start) ? 1 : 0;
  }

  play() {
    if (this.time === undefined || this.time >= this.length) this.time = 0;
    this.stopAt = this.length;
  }

  pause() {
    this.stopAt = undefined;
  }

  /** @param {number | undefined} time */
  seek(time) {
    this.pause();
    this.time = time;
  }

  /** @param {string | null | undefined} name Shows the end of that beat's motion, or with `play` starts it. */
  goTo(name, play = false) {
    const beat = this.beats.find((each) => each.name === name);
    this.seek(beat && (play ? beat.start : settled(beat)));
    if (play && (beat || !name)) this.play();
  }

  /** Plays one more motion, and waits. */
  forward() {
    const { beat } = this;
    const halfway = beat && this.progress < 1 && !this.playing;
    const next = halfway ? beat : this.beats[beat ? this.beats.indexOf(beat) + 1 : 0];
    if (!next) return this.seek(undefined);
    if (this.isStill()) return this.seek(settled(next));
    if (next !== beat) this.time = next.start;
    this.stopAt = settled(next);
  }

  back() {
    const index = this.beat ? this.beats.indexOf(this.beat) : this.beats.length;
    this.seek(index ? settled(this.beats[index - 1]) : undefined);
  }

  /** @param {number} seconds */
  advance(seconds) {
    if (this.time === undefined || this.stopAt === undefined) return;
    this.time = Math.min(this.time + seconds, this.stopAt);
    if (this.time === this.stopAt) this.pause();
  }
}
