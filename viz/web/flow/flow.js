// The flow: Figure 1 of the paper with one sentence's real numbers, as a picture that can be played.
//
// This file holds the visitor's choices and runs the frames. To follow a frame, read on in this order:
// story.js (the script), stage.js (camera and caption), scene.js (how far each token
// has got), then stack.js, lanes.js, memory.js, tokens.js and worksheet.js.
import { isEcho, remember } from "./address.js";
import { sidePanel } from "./bars.js";
import { readPass, stackOf } from "./data.js";
import { headStory, sharpestHead } from "./head.js";
import { clamp } from "./motion.js";
import { Clock, controls } from "./player.js";
import { Stage } from "./stage.js";
import { dropOf, story, timed } from "./story.js";
import { html } from "../common/shared.js";

const LONGEST_FRAME = 0.25; // seconds; a tab that was hidden goes on from where it was

/** Shows one pass in `root`. What it returns can jump to other choices, fit the window again, and stop. */
function showPass(root, header, body, send) {
  const pass = readPass(header, body);
  const { facts } = pass;
  const state = {
    clock: new Clock(timed(pass, story(pass))),
    restingPose: { ...facts.resting_layer, closeUp: false },
    unfolded: {}, // the layers that the visitor opened, in place of the story's
  };
  const running = () => (state.opened ? state.headClock : state.clock);
  let request, lastFrame;

  function frame(now) {
    if (!stage.fitted) return;
    const seconds = clamp((now - (lastFrame ?? now)) / 1000, 0, LONGEST_FRAME) * state.speed;
    const clock = running();
    if (clock.playing) {
      clock.advance(seconds);
      if (clock.time === clock.length) clock.seek(undefined);
      if (!clock.playing) rememberMoment();
    }
    const moving = stage.draw(state, seconds) || clock.playing;
    player.show(clock, state.speed);
    lastFrame = moving ? now : undefined;
    request = moving && root.isConnected ? requestAnimationFrame(frame) : undefined;
  }

  function change(changes = {}) {
    Object.assign(state, changes);
    request ??= requestAnimationFrame(frame);
  }

  function rememberMoment() {
    remember("at", running().playing ? null : running().moment.beat?.name);
    remember("play", null);
  }

  /** On a phone the picture begins low on the page, and only fits with its caption once the page is scrolled. */
  function bringIntoView() {
    if (whole.classList.contains("narrow")) whole.scrollIntoView({ block: "nearest" });
  }

  function act(move) {
    move(running());
    if (running().playing) bringIntoView();
    if (!state.opened) change({ unfolded: {}, pinned: undefined });
    remember("path", null);
    rememberMoment();
    change();
  }

  function open(opened) {
    const before = state.opened && state.headClock;
    state.clock.pause();
    change({ opened, pointed: undefined, headClock: opened && new Clock(timed(pass, headStory(pass, opened))) });
    if (before && opened) state.headClock.goTo(before.moment.beat?.name, before.playing);
  }

  function openAndRemember(opened) {
    open(opened);
    remember("open", opened?.kind);
    if (opened) for (const name of ["kind", "layer", "head", "token"]) remember(name, opened[name]);
    rememberMoment();
  }

  /** The token that a block or a lesson opens at. */
  function tokenIn(stack) {
    if (state.pinned?.stack === stack) return state.pinned.lane;
    const step = state.clock.moment.beat?.step ?? facts.resting_step;
    return stack === "decoder" && facts.generates ? pass.bars[step].position : facts.clearest[stack];
  }

  function pin(token) {
    const again = state.pinned?.stack === token.stack && state.pinned.lane === token.lane;
    change({ pinned: again ? undefined : token });
    remember("path", again ? null : `${token.stack}.${token.lane}`);
  }

  const side = sidePanel(pass, {
    // The film goes on from the moment at which the forced token drops.
    force: (ids) => send({ forced: ids.join(","), at: dropOf(ids.length - 1), play: 1, path: null }),
    undo: () => send({ forced: null, at: null, play: null, path: null }),
    showStep(step) {
      act((clock) => clock.seek(undefined));
      pin({ stack: pass.last.name, lane: pass.bars[step].position });
    },
    setTemperature(temperature) {
      change({ temperature });
      remember("temperature", temperature);
    },
  });
  const stage = new Stage(pass, header.scale, side, {
    // A lesson must show the same output as the picture.
    visit: (link) => send(facts.forced ? { ...link, forced: facts.forced } : link),
    pin,
    tokenIn,
    point: (pointed) => pointed !== state.pointed && change({ pointed }),
    unfold: (stack, layer) => change({ unfolded: { ...state.unfolded, [stack]: layer } }),
    turn: () => change({ unfolded: { ...state.unfolded, closeUp: !stage.to.closeUp } }),
    choose: (choices) => openAndRemember({ ...state.opened, ...choices }),
    close: () => openAndRemember(undefined),
    open(kind, layer) {
      const token = tokenIn(stackOf(kind));
      openAndRemember({ kind, layer, token, head: sharpestHead(pass, { kind, layer, token }) });
      state.headClock.play();
      bringIntoView();
    },
  });
  const player = controls(pass, header.speeds, act, (speed) => {
    change({ speed });
    remember("speed", speed);
  });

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
  const transitionend = (event) => event.target === whole && fit();
  const whole = html(
    "div",
    { class: "lab-flow", tabindex: -1, keydown, transitionend },
    stage.caption,
    stage.node,
    player.bar,
  );
  const observer = new ResizeObserver(() => whole.clientWidth !== stage.fitted && fit());
  root.replaceChildren(whole);
  observer.observe(root);
  addEventListener("resize", fit);
  document.fonts.ready.then(() => whole.isConnected && fit());

  function stop() {
    cancelAnimationFrame(request);
    observer.disconnect();
    removeEventListener("resize", fit);
  }

  function jump({ at, play, speed, temperature, path, opened }) {
    open(undefined);
    if (opened && opened.layer < pass.openable(opened.kind))
      open({ ...opened, head: opened.head ?? sharpestHead(pass, opened) });
    running().goTo(at, play);
    change({ speed, temperature, pinned: path ?? undefined, unfolded: {} });
  }

  return { jump, fit, stop };
}

export default function flow(root, send) {
  let shown, content, opening;
  return (header, body) => {
    // The page is drawn again for many reasons. Only other numbers, words or choices disturb the picture.
    const pass = [header.id, header.facts.forced, header.words.play].join();
    const fresh = content !== pass;
    if (fresh) {
      shown?.stop();
      shown = showPass(root, header, body, send);
    }
    if (fresh || (opening !== JSON.stringify(header.opening) && !isEcho())) shown.jump(header.opening);
    shown.fit();
    [content, opening] = [pass, JSON.stringify(header.opening)];
  };
}
