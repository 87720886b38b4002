// The flow's controls: Play, the step buttons, the scrubber with its chapters, the speed, and their keys.
import { html } from "../common/shared.js";
import { clamp } from "./motion.js";

/** @import { Pass } from "./pass.js" */
/** @import { Clock } from "./timeline.js" */

/** @typedef {(clock: Clock) => void} Move */

/**
 * @param {Pass} pass
 * @param {number[]} speeds
 * @param {(move: Move) => void} act applies a move to the clock that is running
 * @param {(speed: number) => void} setSpeed
 */
export function controls(pass, speeds, act, setSpeed) {
  const toggle = () => act((clock) => (clock.playing ? clock.pause() : clock.play()));
  const named = (/** @type {string} */ key) => ({ title: pass.word(key), "aria-label": pass.word(key) });
  /** @type {(sign: string, key: string, move: Move) => HTMLElement} */
  const button = (sign, key, move) => html("button", { type: "button", ...named(key), click: () => act(move) }, sign);
  const play = html("button", { type: "button", class: "lab-flow-play", click: toggle });
  const scrubber = html("input", {
    type: "range",
    min: 0,
    step: "any",
    "aria-label": pass.word("scrubber"),
    input: () => act((clock) => clock.seek(scrubber.valueAsNumber)),
  });
  const chapters = html("div", { class: "lab-flow-chapters" });
  /** @type {HTMLSelectElement} */
  const speed = html(
    "select",
    { ...named("speed"), change: () => setSpeed(Number(speed.value)) },
    ...speeds.map((each) => html("option", { value: each }, `${each}×`)),
  );
  const node = html(
    "div",
    { class: "lab-flow-controls" },
    play,
    button("‹", "back", (clock) => clock.back()),
    button("›", "forward", (clock) => clock.forward()),
    html("div", { class: "lab-flow-track" }, chapters, scrubber),
    speed,
  );
  /** @type {Clock | undefined} */
  let shown;

  /** @param {Clock} clock */
  function listChapters(clock) {
    const starts = clock.beats.filter((beat) => beat.chapter);
    scrubber.max = `${clock.length}`;
    chapters.replaceChildren(
      ...starts.map(({ name, chapter, start }, i) => {
        const share = ((starts[i + 1]?.start ?? clock.length) - start) / clock.length;
        const click = () => act((running) => running.goTo(name, true));
        return html(
          "button",
          { type: "button", style: `width: ${100 * share}%`, click },
          pass.word(`chapter_${chapter}`),
        );
      }),
    );
  }

  /** @type {(clock: Clock, pace: number) => void} */
  function show(clock, pace) {
    if (clock !== shown) listChapters(clock);
    shown = clock;
    const label = pass.word(clock.playing ? "pause" : "play");
    if (play.textContent !== label) play.textContent = label;
    play.classList.toggle("playing", clock.playing);
    scrubber.valueAsNumber = clock.time ?? clock.length;
    const count = clock.beats.length;
    scrubber.ariaValueText = pass.word("moment", {
      number: clock.beat ? clock.beats.indexOf(clock.beat) + 1 : count,
      count,
    });
    if (speed.value !== `${pace}`) speed.value = `${pace}`;
  }

  /** @param {KeyboardEvent} event A key pressed inside the flow. Other sliders and menus keep their own. */
  function keydown(event) {
    const target = /** @type {Element} */ (event.target);
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (target !== scrubber && target.matches("input, select")) return;
    const faster = (/** @type {number} */ by) =>
      setSpeed(speeds[clamp(speed.selectedIndex + by, 0, speeds.length - 1)]);
    const action = {
      ArrowRight: () => act((clock) => clock.forward()),
      ArrowLeft: () => act((clock) => clock.back()),
      Home: () => act((clock) => clock.seek(0)),
      End: () => act((clock) => clock.seek(undefined)),
      "+": () => faster(1),
      "-": () => faster(-1),
      " ": target.matches("button, summary") ? undefined : toggle,
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  return { node, show, keydown };
}
