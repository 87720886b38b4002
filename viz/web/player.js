// Play, pause, step and scrub through numbered frames.
import { html } from "./shared.js";

const FRAME_MS = 1100;

export function player(count, first, words, show) {
  let timer;
  const slider = html("input", { type: "range", min: 0, max: count - 1, "aria-label": words.step,
    input: () => jump(slider.valueAsNumber) });
  const button = (label, click) => html("button", { click }, label);
  const play = button(words.play, () => (timer ? pause() : start()));
  const caption = html("b");
  play.className = "primary";

  function go(frame, moved = true) {
    slider.value = frame;
    caption.textContent = show(slider.valueAsNumber, moved);
  }
  function jump(frame) {
    pause();
    go(frame);
  }
  function pause() {
    timer = clearInterval(timer);
    play.textContent = words.play;
  }
  function start() {
    if (slider.valueAsNumber === count - 1) go(0);
    play.textContent = words.pause;
    timer = setInterval(() => {
      if (slider.isConnected) go(slider.valueAsNumber + 1);
      if (!slider.isConnected || slider.valueAsNumber === count - 1) pause();
    }, FRAME_MS);
  }

  go(first, false);
  return html("div", { class: "lab-player" }, play,
    button(words.back, () => jump(slider.valueAsNumber - 1)),
    button(words.forward, () => jump(slider.valueAsNumber + 1)), slider, caption);
}
