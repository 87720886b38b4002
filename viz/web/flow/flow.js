// The flow: Figure 1 of the paper with one sentence's real numbers, as a picture that can be played.
//
// This file holds the visitor's choices and runs the frames. To follow a frame, read on in this order:
// timeline.js (the time), stage.js (the page), camera.js (the layout), scene.js (how far each token has got),
// then stack.js, blocks.js, memory.js and tokens.js. An opened block is drawn by head-arithmetic.js.
import { description } from "../common/description.js";
import { pictureButtons } from "../common/save.js";
import { html } from "../common/shared.js";
import { forgetWritten, isEcho, remember } from "./address.js";
import { poseOf, runningClock } from "./camera.js";
import { headBeats, sharpestHead } from "./head-layout.js";
import { clamp } from "./motion.js";
import { numbersOf } from "./numbers.js";
import { readPass } from "./pass.js";
import { controls } from "./player.js";
import { sidePanel } from "./side-panel.js";
import { slideAsSvg, titleOf } from "./slide.js";
import { Stage } from "./stage.js";
import { Clock, filmBeats } from "./timeline.js";
import { videoButton } from "./video.js";

/** @import { Send } from "../common/main.js" */
/** @import { State } from "./camera.js" */
/** @import { FlowHeader, Lane, Opened, Opening, StackName } from "./pass.js" */

const LONGEST_FRAME = 0.25; // seconds; a tab that was hidden goes on from where it was

/**
 * Shows one pass in `root`. What it returns can jump to other choices, fit the window again, and stop.
 * @param {HTMLElement} root
 * @param {FlowHeader} header
 * @param {Uint8Array} body
 * @param {Send} send
 */
function showPass(root, header, body, send) {
  const pass = readPass(header, body);
  const { facts } = pass;
  /** @type {State} */
  const state = { film: new Clock(filmBeats(pass, header.script)), unfolded: {}, speed: 1, temperature: 1 };
  let request = 0;
  /** @type {number | undefined} */
  let lastFrame;
  let described = "";

  /** @param {number} now */
  function frame(now) {
    const seconds = clamp((now - (lastFrame ?? now)) / 1000, 0, LONGEST_FRAME) * state.speed;
    const clock = runningClock(state);
    if (clock.playing) {
      clock.advance(seconds);
      if (clock.time === clock.length) clock.seek(undefined);
      if (!clock.playing) remember(moment());
    }
    const moving = stage.draw(state, seconds) || clock.playing;
    player.show(clock, state.speed);
    whole.dataset.moment = clock.beat?.name ?? "";
    lastFrame = moving ? now : undefined;
    request = moving && root.isConnected ? requestAnimationFrame(frame) : 0;
  }

  /** @param {Partial<State>} changes */
  function change(changes) {
    Object.assign(state, changes);
    request ||= requestAnimationFrame(frame);
    const subject = JSON.stringify([state.opened?.block, state.temperature, state.unfolded]);
    if (subject !== described) numbers.describe(header, () => numbersOf(pass, state));
    described = subject;
  }

  /** The choices that say where the film stands. */
  function moment() {
    const { playing, beat } = runningClock(state);
    return { at: playing ? undefined : beat?.name, play: undefined };
  }

  /** On a phone the picture begins low on the page, and only fits with its caption once the page is scrolled. */
  function bringIntoView() {
    if (whole.classList.contains("narrow")) whole.scrollIntoView({ block: "nearest" });
  }

  /** @param {(clock: Clock) => void} move */
  function act(move) {
    move(runningClock(state));
    if (runningClock(state).playing) bringIntoView();
    change(state.opened ? {} : { unfolded: {}, pinned: undefined });
    remember({ ...moment(), path: undefined });
  }

  /** @param {Opened | undefined} block takes the place of the opened one, at the same moment */
  function open(block) {
    const before = state.opened?.clock;
    state.film.pause();
    change({ opened: block && { block, clock: new Clock(headBeats(pass, block)) }, pointed: undefined });
    if (before) state.opened?.clock.goTo(before.beat?.name, before.playing);
  }

  /** @param {Opened | undefined} block */
  function openAndRemember(block) {
    open(block);
    remember({ open: block?.kind, ...block, ...moment() });
  }

  /** @param {StackName} stack */
  function tokenIn(stack) {
    if (state.pinned?.stack === stack) return state.pinned.lane;
    const step = state.film.beat?.step ?? facts.resting_step;
    return stack === "decoder" && facts.generates ? pass.bars[step].position : facts.clearest[stack];
  }

  /** @param {Lane} token */
  function pin(token) {
    const again = state.pinned?.stack === token.stack && state.pinned.lane === token.lane;
    change({ pinned: again ? undefined : token });
    remember({ path: again ? undefined : `${token.stack}.${token.lane}` });
  }

  const side = sidePanel(pass, {
    // The film goes on from the moment at which the forced token drops.
    force: (ids) => send({ forced: ids.join(","), at: `drop-${ids.length}`, play: 1, path: null }),
    undo: () => send({ forced: null, at: null, play: null, path: null }),
    showStep(step) {
      act((clock) => clock.seek(undefined));
      pin({ stack: pass.last.name, lane: pass.bars[step].position });
    },
    setTemperature(temperature) {
      change({ temperature });
      remember({ temperature });
    },
  });
  const stage = new Stage(pass, side, {
    // A lesson must show the same output as the picture.
    visit: (link) => send(facts.forced ? { ...link, forced: facts.forced } : link),
    pin,
    tokenIn,
    point: (pointed) => pointed !== state.pointed && change({ pointed }),
    unfold: (stack, layer) => change({ unfolded: { ...state.unfolded, [stack]: layer } }),
    turn: () => change({ unfolded: { ...state.unfolded, closeUp: !poseOf(pass, state).closeUp } }),
    choose: (choices) => state.opened && openAndRemember({ ...state.opened.block, ...choices }),
    close: () => openAndRemember(undefined),
    open(kind, layer) {
      const block = { kind, layer, token: tokenIn(pass.stackOf(kind).name) };
      openAndRemember({ ...block, head: sharpestHead(pass, block) });
      state.opened?.clock.play();
      bringIntoView();
    },
  });
  const player = controls(pass, header.speeds, act, (speed) => {
    change({ speed });
    remember({ speed });
  });

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (event.key === "Escape" && state.opened) openAndRemember(undefined);
    else player.keydown(event);
  }

  function fit() {
    if (!root.isConnected) return stop();
    if (!whole.clientWidth) return; // it is hidden for now
    stage.fit(whole);
    cancelAnimationFrame(request);
    frame(lastFrame ?? performance.now());
  }

  // The canvas takes its colours from the page, and flow.css makes a change of theme end a transition.
  const transitionend = (/** @type {Event} */ event) => event.target === whole && fit();
  // The whole is a stop for Tab, so that Space plays it without a walk past every token.
  const forKeyboard = { tabindex: 0, role: "group", "aria-label": pass.word("keys_help") };
  const whole = html(
    "div",
    { class: "lab-flow", ...forKeyboard, keydown, transitionend },
    stage.caption,
    stage.node,
    player.node,
  );
  const numbers = description();
  const saving = pictureButtons(
    (look) => slideAsSvg(pass, state, look),
    () => titleOf(pass, state, runningClock(state).beat?.name),
  );
  saving.append(videoButton(pass, state, whole));
  root.replaceChildren(whole, saving, numbers.element);
  const observer = new ResizeObserver(() => whole.clientWidth !== stage.fitted && fit());
  observer.observe(root);
  addEventListener("resize", fit);
  document.fonts.ready.then(() => whole.isConnected && fit());

  function stop() {
    cancelAnimationFrame(request);
    observer.disconnect();
    removeEventListener("resize", fit);
  }

  /** @param {Opening} opening */
  function jump({ at, play, speed, temperature, path, opened }) {
    forgetWritten();
    open(undefined);
    if (opened && pass.canOpen(opened)) open({ ...opened, head: opened.head ?? sharpestHead(pass, opened) });
    runningClock(state).goTo(at, play);
    change({ speed, temperature, pinned: path ?? undefined, unfolded: {} });
  }

  return { jump, fit, stop };
}

/** @type {(root: HTMLElement, send: Send) => (header: FlowHeader, body: Uint8Array) => void} */
export default function flow(root, send) {
  /** @type {ReturnType<typeof showPass> | undefined} */
  let shown;
  let [content, opening] = ["", ""];
  return (header, body) => {
    // The page is drawn again for many reasons. Only other numbers, words or choices disturb the picture.
    const pass = [header.id, header.facts.forced, header.words.play, Object.keys(header.glosses).length].join();
    const fresh = content !== pass;
    if (fresh || !shown) {
      shown?.stop();
      shown = showPass(root, header, body, send);
    }
    if (fresh || (opening !== JSON.stringify(header.opening) && !isEcho())) shown.jump(header.opening);
    shown.fit();
    [content, opening] = [pass, JSON.stringify(header.opening)];
  };
}
