// Keeps the time of a story, and gives it buttons, a scrubber and keys.
import { clamp } from "./motion.js";
import { html } from "../common/shared.js";

export const prefersStill = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/** When a beat's motion is over. Its caption stays a little longer. */
const settled = (beat) => beat.start + beat.wait + beat.seconds;

/** `time` is in seconds, and undefined while the finished picture is shown. */
export class Clock {
  constructor(beats) {
    this.beats = beats;
    this.length = beats.at(-1).start + beats.at(-1).length;
  }

  get playing() {
    return this.stopAt !== undefined;
  }

  get moment() {
    if (this.time === undefined) return {};
    const beat = this.beats.findLast((each) => each.start <= this.time);
    const progress = prefersStill() ? 1 : clamp((this.time - beat.start - beat.wait + 1e-6) / beat.seconds);
    return { beat, progress };
  }

  play() {
    if (this.time === undefined || this.time >= this.length) this.time = 0;
    this.stopAt = this.length;
  }

  pause() {
    this.stopAt = undefined;
  }

  seek(time) {
    this.pause();
    this.time = time;
  }

  /** Shows the end of a beat's motion, or with `play` starts from its beginning. */
  goTo(name, play = false) {
    const beat = this.beats.find((each) => each.name === name);
    this.seek(beat && (play ? beat.start : settled(beat)));
    if (play && (beat || !name)) this.play();
  }

  /** Plays one more motion, and waits. */
  forward() {
    const { beat, progress } = this.moment;
    const next = beat && progress < 1 && !this.playing ? beat : this.beats[this.beats.indexOf(beat) + 1];
    if (!next) return this.seek(undefined);
    if (prefersStill()) return this.seek(settled(next));
    if (next !== beat) this.time = next.start;
    this.stopAt = settled(next);
  }

  back() {
    const index = this.time === undefined ? this.beats.length : this.beats.indexOf(this.moment.beat);
    this.seek(index ? settled(this.beats[index - 1]) : undefined);
  }

  advance(seconds) {
    this.time = Math.min(this.time + seconds, this.stopAt);
    if (this.time === this.stopAt) this.pause();
  }
}

/** `act(change)` applies a change to the clock that is running, and `setSpeed` takes one of `speeds`. */
export function controls(pass, speeds, act, setSpeed) {
  const toggle = () => act((clock) => (clock.playing ? clock.pause() : clock.play()));
  const button = (sign, name, change) =>
    html(
      "button",
      { type: "button", title: pass.word(name), "aria-label": pass.word(name), click: () => act(change) },
      sign,
    );
  const play = html("button", { type: "button", class: "lab-flow-play", click: toggle });
  const scrubber = html("input", {
    type: "range",
    min: 0,
    step: "any",
    "aria-label": pass.word("scrubber"),
    input: () => act((clock) => clock.seek(Number(scrubber.value))),
  });
  const chapters = html("div", { class: "lab-flow-chapters" });
  const speed = html(
    "select",
    { "aria-label": pass.word("speed"), title: pass.word("speed"), change: () => setSpeed(Number(speed.value)) },
    ...speeds.map((each) => html("option", { value: each }, `${each}×`)),
  );
  const bar = html(
    "div",
    { class: "lab-flow-controls" },
    play,
    button("‹", "back", (clock) => clock.back()),
    button("›", "forward", (clock) => clock.forward()),
    html("div", { class: "lab-flow-track" }, chapters, scrubber),
    speed,
  );
  let shown;

  function listChapters(clock) {
    const starts = clock.beats.filter((beat) => beat.chapter);
    scrubber.max = clock.length;
    chapters.replaceChildren(
      ...starts.map((beat, i) => {
        const share = ((starts[i + 1]?.start ?? clock.length) - beat.start) / clock.length;
        const click = () => act((running) => running.goTo(beat.name, true));
        return html("button", { type: "button", style: `width: ${100 * share}%`, click }, pass.word(beat.chapter));
      }),
    );
  }

  function show(clock, pace) {
    if (clock !== shown) listChapters(clock);
    shown = clock;
    const label = pass.word(clock.playing ? "pause" : "play");
    if (play.textContent !== label) play.textContent = label;
    play.classList.toggle("playing", clock.playing);
    scrubber.value = clock.time ?? clock.length;
    if (speed.value !== String(pace)) speed.value = pace;
  }

  /** For keys pressed inside the flow. Other sliders and menus keep their own. */
  function keydown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target !== scrubber && event.target.matches("input, select")) return;
    const faster = (by) => setSpeed(speeds[clamp(speeds.indexOf(Number(speed.value)) + by, 0, speeds.length - 1)]);
    const action = {
      ArrowRight: () => act((clock) => clock.forward()),
      ArrowLeft: () => act((clock) => clock.back()),
      Home: () => act((clock) => clock.seek(0)),
      End: () => act((clock) => clock.seek(undefined)),
      "+": () => faster(1),
      "-": () => faster(-1),
      " ": event.target.matches("button") ? undefined : toggle,
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  return { bar, show, keydown };
}
