// Play, pause, step and scrub through numbered frames.
import { html, remember } from "./shared.js";

const FRAME_MS = 1100;

/** @typedef {(frame: number) => string} ShowFrame Draws a frame, and gives its caption. */

/**
 * Fills `bar` with the controls, and keeps the frame in the URL under `name`. Returns a function that loads the frames.
 * @param {HTMLElement} bar
 * @param {string} name
 * @returns {(count: number, frame: number, wording: import("./text.js").Wording, show: ShowFrame) => void}
 */
export function player(bar, name) {
  let timer = 0;
  /** @type {import("./text.js").Wording} */
  let wording;
  /** @type {ShowFrame} */
  let show;
  /** @type {HTMLInputElement} */
  const slider = html("input", { type: "range", min: 0, input: () => jump(slider.valueAsNumber) });
  const play = html("button", { class: "primary", click: () => (timer ? pause() : start()) });
  const [back, forward] = [-1, 1].map((move) => html("button", { click: () => jump(slider.valueAsNumber + move) }));
  const caption = html("b");
  const atEnd = () => slider.value === slider.max;
  bar.classList.add("lab-player");
  bar.replaceChildren(play, back, forward, slider, caption);

  /** @param {number} frame */
  function draw(frame) {
    slider.valueAsNumber = frame;
    caption.textContent = show(slider.valueAsNumber);
    slider.ariaValueText = caption.textContent;
  }
  /** @param {number} frame */
  function go(frame) {
    draw(frame);
    remember(name, slider.valueAsNumber);
  }
  /** @param {number} frame */
  function jump(frame) {
    pause();
    go(frame);
  }
  function pause() {
    clearInterval(timer);
    timer = 0;
    play.textContent = wording.play;
  }
  function start() {
    if (atEnd()) go(0);
    play.textContent = wording.pause;
    timer = setInterval(() => {
      if (slider.isConnected) go(slider.valueAsNumber + 1);
      if (!slider.isConnected || atEnd()) pause();
    }, FRAME_MS);
  }

  return (count, frame, nextWording, nextShow) => {
    [wording, show] = [nextWording, nextShow];
    Object.assign(slider, { max: count - 1, ariaLabel: wording.step });
    [back.textContent, forward.textContent] = [wording.back, wording.forward];
    pause();
    draw(frame);
  };
}
