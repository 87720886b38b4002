// The canvas, the caption and the camera: turns the state of `flow.js` into one frame.
import { fillBlanks, stackOf } from "./data.js";
import { layOutHead } from "./head.js";
import { layOut, NARROW } from "./layout.js";
import { blend, clamp, during, ease } from "./motion.js";
import { Pen } from "./canvas.js";
import { prefersStill } from "./player.js";
import { drawScene, sceneAt } from "./scene.js";
import { headTargets, headToolbar, pictureTargets } from "./targets.js";
import { drawWorksheet } from "./worksheet.js";
import { html } from "../common/shared.js";

const CAMERA_SECONDS = 0.7;
const OPENING_SECONDS = 0.45;
const USUAL = { width: 1040, height: 560 }; // a larger window gets the same picture, enlarged

/** In a caption, [key:words] takes that colour. Tokens are filled in afterwards, so they stay text. */
function captionNodes(text, blanks) {
  return text.split(/(\[\w+:.*?\])/).map((part) => {
    const [, colour, words] = part.match(/^\[(\w+):(.*)\]$/) ?? [];
    return colour ? html("bdi", { class: colour }, fillBlanks(words, blanks)) : fillBlanks(part, blanks);
  });
}

export class Stage {
  constructor(pass, scale, side, actions) {
    Object.assign(this, { pass, side, actions, travelled: 1, unfolded: 0 });
    this.pen = new Pen(html("canvas", { role: "img", "aria-label": pass.word("picture") }), scale);
    this.caption = html("p", { class: "lab-flow-caption", "aria-live": "polite" });
    this.targets = html("div", { class: "lab-flow-targets" });
    this.turn = html("button", { type: "button", class: "lab-flow-turn", click: actions.turn });
    this.node = html(
      "div",
      { class: "lab-flow-stage" },
      this.pen.canvas,
      side.node,
      this.targets,
      pass.translates ? this.turn : "",
    );
    // A token's button may be replaced under the pointer, and then never hears that it has left.
    this.node.addEventListener("pointerover", ({ target }) => target.matches(".token") || actions.point(undefined));
  }

  /** Fills the window from the top of `frame` down. */
  fit(frame) {
    this.fitted = frame.clientWidth;
    const narrow = frame.clientWidth < NARROW;
    let top = frame.getBoundingClientRect().top;
    for (let node = frame; node; node = node.parentElement) top += node.scrollTop;
    const reserved = parseFloat(getComputedStyle(frame).getPropertyValue("--lab-reserved-bottom")) || 16;
    const height = clamp(
      innerHeight - top - reserved,
      USUAL.height - 20,
      Math.max(frame.clientWidth * 0.62, USUAL.height),
    );
    this.zoom = narrow ? 1 : Math.max(Math.min(frame.clientWidth / USUAL.width, height / USUAL.height), 1);
    frame.classList.toggle("narrow", narrow);
    frame.style.setProperty("--zoom", this.zoom);
    frame.style.height = narrow ? "" : `${height}px`;
    [this.width, this.height] = [this.node.clientWidth / this.zoom, this.node.clientHeight / this.zoom];
    this.pen.resize(this.width, this.height, this.zoom);
    this.layout = this.pose = this.targeted = undefined;
  }

  /** Moves the layout on towards the one for `pose`. */
  follow(pose, seconds) {
    if (JSON.stringify(pose) !== this.pose) {
      this.pose = JSON.stringify(pose);
      [this.from, this.to] = [this.layout, layOut(this.pen, this.pass, pose, this.width, this.height)];
      this.travelled = this.from && !prefersStill() ? 0 : 1;
    }
    this.travelled = Math.min(this.travelled + seconds / CAMERA_SECONDS, 1);
    this.layout = this.travelled < 1 ? blend(this.from, this.to, ease(this.travelled)) : this.to;
  }

  say(key, blanks = {}) {
    const said = key + JSON.stringify(blanks);
    if (said !== this.said) this.caption.replaceChildren(...captionNodes(this.pass.wording(key), blanks));
    this.said = said;
  }

  /** Rebuilds the buttons when `key` changes. A keyboard keeps its place among them. */
  layTargets(key, make) {
    if (key === this.targeted) return;
    this.targeted = key;
    const focused = this.targets.contains(document.activeElement) && document.activeElement.ariaLabel;
    this.targets.replaceChildren(...make());
    if (focused === false) return;
    const same = [...this.targets.querySelectorAll("[aria-label]")].find((node) => node.ariaLabel === focused);
    (same ?? this.node.parentElement).focus({ preventScroll: true });
  }

  drawPicture(state) {
    const { pass, pen, layout, side } = this;
    const { beat, progress } = state.clock.moment;
    const pointed = state.pointed ?? state.pinned;
    const pointedStep = pass.bars.findIndex(
      ({ position }) => pointed?.stack === pass.last.name && position === pointed.lane,
    );
    const scene = sceneAt(
      pass,
      state.clock.beats,
      { beat, progress },
      pointed,
      pointedStep < 0 ? pass.facts.resting_step : pointedStep,
    );
    let written = beat ? scene.step : pass.bars.length;
    if (beat?.act === "drop" || beat?.act === "end") written += 1;
    side.show(scene.step, state.temperature, scene.barsGrown, written);
    side.node.style.opacity = (1 - layout.closeUp) ** 3 * (1 - this.unfolded) * during(scene.acted("cut"), 0.6, 1);
    side.node.inert = layout.closeUp > 0.5 || Boolean(state.opened);
    if (this.unfolded < 1)
      pen.faded(1 - this.unfolded, () =>
        drawScene(
          pen,
          layout,
          scene,
          side.chosenAt().map((px) => px / this.zoom),
        ),
      );
    if (state.opened) return;
    if (beat) this.say(beat.caption, beat.blanks);
    else if (pointed) this.say(`path_${pointed.stack}`, { token: pass.stacks[pointed.stack].labels[pointed.lane] });
    else this.say("finished");
    this.layTargets(this.pose, () => pictureTargets(pass, this.to, this.actions));
  }

  /** The block grows from its place in the stack until it fills the stage. */
  drawOpened({ opened, headClock }) {
    const { pass, pen, layout, width, height } = this;
    const { kind, layer } = (this.lastOpened = opened ?? this.lastOpened);
    const stack = pass.stacks[stackOf(kind)];
    const index = stack.blocks.findIndex((block) => block.kind === kind && block.layer === layer);
    const { inner, right, blocks } = layout[stack.name];
    const { top, bottom } = blocks[index];
    const box = blend([inner, top, right - inner, bottom - top], [1, 1, width - 2, height - 2], ease(this.unfolded));
    pen.box(...box, {
      colour: stack.blocks[index].type,
      solid: this.unfolded,
      fill: 0.05,
      edge: 0.9,
      thickness: 2,
      radius: 8,
    });
    if (!opened) return;

    const { beat, progress } = headClock.moment;
    const place = layOutHead(pass, opened, width, height);
    function done(name) {
      const asked = headClock.beats.find((each) => each.name === name);
      if (!asked) return 0;
      if (asked === beat) return progress;
      return !beat || asked.start < beat.start ? 1 : 0;
    }
    pen.faded(during(this.unfolded, 0.8, 1), () => drawWorksheet(pen, pass, opened, place, headClock.beats, done));
    this.say(beat?.caption ?? "head_finished", headClock.beats[0].blanks);
    this.layTargets(JSON.stringify(opened), () => [
      headToolbar(pass, opened, this.actions),
      ...headTargets(pass, opened, place, this.actions.choose),
    ]);
  }

  /** Draws the frame that comes `seconds` after the last, and says whether the camera is still moving. */
  draw(state, seconds) {
    const wanted = state.opened ? 1 : 0;
    const step = prefersStill() || !this.layout ? 1 : seconds / OPENING_SECONDS;
    this.unfolded += clamp(wanted - this.unfolded, -step, step);
    const pose = { ...(state.clock.moment.beat?.pose ?? state.restingPose), ...state.unfolded };
    this.follow(pose, seconds);
    this.turn.hidden = Boolean(state.opened || state.clock.playing);
    const other = pose.closeUp ? `${this.pass.word("decoder")} ›` : `‹ ${this.pass.word("encoder")}`;
    if (this.turn.textContent !== other) this.turn.textContent = other;
    this.turn.classList.toggle("onward", pose.closeUp);
    this.pen.clear();
    this.drawPicture(state);
    if (this.unfolded > 0) this.drawOpened(state);
    return this.travelled < 1 || this.unfolded !== wanted;
  }
}
