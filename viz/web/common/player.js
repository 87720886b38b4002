// Play, pause, step and scrub through numbered frames.
import { html, remember } from "./shared.js";

const FRAME_MS = 1100;

/**
 * Fills `bar` with the controls, and keeps the frame in the URL under `name`.
 * Returns `load(count, frame, wording, show)`, where `show(frame)` draws one and gives its caption.
 */
export function player(bar, name) {
  let timer, wording, show;
  const slider = html("input", { type: "range", min: 0, input: () => jump(slider.valueAsNumber) });
  const play = html("button", { class: "primary", click: () => (timer ? pause() : start()) });
  const [back, forward] = [-1, 1].map((move) => html("button", { click: () => jump(slider.valueAsNumber + move) }));
  const caption = html("b");
  const atEnd = () => slider.value === slider.max;
  bar.classList.add("lab-player");
  bar.replaceChildren(play, back, forward, slider, caption);

  function draw(frame) {
    slider.value = frame;
    caption.textContent = show(slider.valueAsNumber);
  }
  function go(frame) {
    draw(frame);
    remember(name, slider.valueAsNumber);
  }
  function jump(frame) {
    pause();
    go(frame);
  }
  function pause() {
    timer = clearInterval(timer);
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
