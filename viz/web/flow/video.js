// Records the film, or an opened block, as a short video for slides.
// MediaRecorder records in real time. It is used because WebCodecs, which is quicker, is missing on a plain http page.
import { download } from "../common/save.js";
import { html, theme } from "../common/shared.js";
import { runningClock } from "./camera.js";
import { CanvasSurface } from "./canvas.js";
import { captionParts } from "./caption.js";
import { SLIDE, slideDrawer, titleOf } from "./slide.js";
import { Clock, timed } from "./timeline.js";

/** @import { State } from "./camera.js" */
/** @import { Pass } from "./pass.js" */

const SECONDS = 30; // the film is sped up to fit in this
const LAST_FRAME_SECONDS = 1.5;
const LONGEST_FRAME = 0.25; // seconds
const PIXELS = { width: 1280, height: 720 };
const BITS_PER_SECOND = 4e6;
// Slide programs play an MP4 only if it holds H.264.
const FORMATS = ["video/mp4;codecs=avc1", "video/webm;codecs=vp8", "video/webm"];

/**
 * A state of its own for the video, at the start of the film. A short film leaves no time to read each beat's
 * caption, so it waits for none, and has one caption for each chapter.
 * @type {(pass: Pass, state: State) => State}
 */
function shortCut(pass, { film, opened, temperature }) {
  let caption = "";
  const beats = film.beats.map((beat) => {
    if (beat.chapter) caption = `video_${beat.chapter}`;
    return { ...beat, caption, quick: true };
  });
  const neverStill = () => false;
  return {
    film: new Clock(timed(pass, beats), neverStill),
    opened: opened && { block: opened.block, clock: new Clock(opened.clock.beats, neverStill) },
    unfolded: {},
    speed: 1,
    temperature,
  };
}

/**
 * Plays `state` to its end on `canvas`, which is on the page. Gives the video, or nothing if the canvas left the page.
 * @type {(pass: Pass, state: State, canvas: HTMLCanvasElement, mimeType: string, progress: HTMLProgressElement) => Promise<Blob | undefined>}
 */
async function record(pass, state, canvas, mimeType, progress) {
  const look = theme(canvas);
  const surface = new CanvasSurface(canvas, {
    scale: PIXELS.width / SLIDE.width,
    margin: SLIDE.margin,
    family: look.family,
  });
  const drawSlide = slideDrawer(surface, look, pass);
  const clock = runningClock(state);
  const speed = Math.max(clock.length / (SECONDS - LAST_FRAME_SECONDS), 1);
  const end = clock.length + LAST_FRAME_SECONDS * speed;
  /** @param {number} seconds of the film, since the last frame */
  function drawFrame(seconds) {
    clock.advance(seconds);
    const { caption, blanks } = clock.beat ?? clock.beats[0];
    surface.clear();
    drawSlide(state, seconds, captionParts(pass, caption, blanks));
  }
  clock.play();
  drawFrame(0);

  const stream = canvas.captureStream(30);
  const recorder = new MediaRecorder(stream, { mimeType, videoBitsPerSecond: BITS_PER_SECOND });
  /** @type {Promise<Blob>} */
  const recorded = new Promise((done) => recorder.addEventListener("dataavailable", ({ data }) => done(data)));
  const isOn = () => recorder.state !== "inactive"; // an error stops it too
  const pauseWhileHidden = () => isOn() && (document.hidden ? recorder.pause() : recorder.resume()); // no frames come then
  document.addEventListener("visibilitychange", pauseWhileHidden);
  recorder.start();
  let [played, last] = [0, performance.now()];
  while (played < end && canvas.isConnected && isOn()) {
    await new Promise(requestAnimationFrame);
    const now = performance.now();
    const seconds = Math.min((now - last) / 1000, LONGEST_FRAME) * speed;
    [played, last] = [played + seconds, now];
    drawFrame(seconds);
    progress.value = played / end;
  }
  document.removeEventListener("visibilitychange", pauseWhileHidden);
  recorder.stop();
  for (const track of stream.getTracks()) track.stop();
  return played >= end ? recorded : undefined;
}

/**
 * The button that makes a video. Meanwhile the film plays over `stage`, with its progress and a button to cancel.
 * @type {(pass: Pass, state: State, stage: HTMLElement) => HTMLButtonElement}
 */
export function videoButton(pass, state, stage) {
  const button = html("button", { type: "button", class: "lab-save", click: makeVideo }, pass.word("video"));

  async function makeVideo() {
    const mimeType = FORMATS.find((format) => globalThis.MediaRecorder?.isTypeSupported(format));
    const message = html("span", { role: "status" }, pass.word(mimeType ? "recording" : "cannot_record"));
    const progress = html("progress", { "aria-label": pass.word("video") });
    const cancel = html("button", { type: "button", class: "link", click: close }, pass.word("cancel"));
    const canvas = html("canvas", PIXELS);
    const cover = html("div", { class: "lab-flow-recording" }, html("p", {}, message, progress, cancel), canvas);
    function close() {
      const hadFocus = cover.contains(document.activeElement);
      cover.remove();
      button.disabled = false;
      if (hadFocus) button.focus({ preventScroll: true });
    }
    cover.style.background = theme(stage).paper;
    stage.append(cover);
    cancel.focus();
    button.disabled = true;
    progress.hidden = !mimeType;
    if (!mimeType) return;
    const title = titleOf(pass, state);
    const video = await record(pass, shortCut(pass, state), canvas, mimeType, progress);
    if (video) {
      download(video, title, mimeType.startsWith("video/mp4") ? "mp4" : "webm");
      close();
    } else message.textContent = pass.word("cannot_record");
  }

  return button;
}
