// The flow on the page: sizes the canvas to the window, and keeps the caption and the buttons in step with each frame.
import { findAll, html, theme } from "../common/shared.js";
import { headButtons, headToolbar, modelButtons } from "./buttons.js";
import { Camera, captionOf, poseOf } from "./camera.js";
import { CanvasSurface } from "./canvas.js";
import { captionNodes } from "./caption.js";
import { layOutHead } from "./head-layout.js";
import { NARROW } from "./layout.js";
import { clamp } from "./motion.js";
import { Pen } from "./shapes.js";
import { TextLayer } from "./svg.js";

/** @import { Actions } from "./buttons.js" */
/** @import { ShowSide, State } from "./camera.js" */
/** @import { Pass } from "./pass.js" */

const USUAL = { width: 1040, height: 560 }; // a larger window gets the same picture, enlarged
const PHONE = { least: 560, most: 720, above: 52 }; // heights; the page's own bar takes some of the screen
const SAVE_BUTTONS = 26; // the height of the row below

export class Stage {
  /** The width that it was last fitted to. */
  fitted = 0;
  canvas = html("canvas", { role: "img" });
  caption = html("p", { class: "lab-flow-caption", "aria-live": "polite" });
  #buttons = html("div", { class: "lab-flow-targets" });
  #textLayer = new TextLayer();
  /** @type {{camera: Camera, surface: CanvasSurface} | undefined} */
  #view;
  #said = "";
  #buttonsFor = "";

  /**
   * @param {Pass} pass
   * @param {{node: HTMLElement, show: ShowSide}} side
   * @param {Actions} actions
   */
  constructor(pass, side, actions) {
    this.pass = pass;
    this.side = side;
    this.actions = actions;
    this.canvas.ariaLabel = pass.word("picture");
    this.turn = html("button", { type: "button", class: "lab-flow-turn", click: actions.turn });
    // A token's button may be replaced under the pointer, and then never hears that it has left.
    const pointerover = (/** @type {{target: Element}} */ { target }) =>
      target.matches(".token") || actions.point(undefined);
    const layers = [this.canvas, this.#textLayer.node, this.#buttons, side.node, pass.translates ? this.turn : ""];
    this.node = html("div", { class: "lab-flow-stage", pointerover }, ...layers);
  }

  /** @param {HTMLElement} whole fills the window from its top down; on a phone, one screen */
  fit(whole) {
    this.fitted = whole.clientWidth;
    const narrow = this.fitted < NARROW;
    let top = whole.getBoundingClientRect().top;
    for (let node = whole.parentElement; node; node = node.parentElement) top += node.scrollTop;
    const reserved = parseFloat(getComputedStyle(whole).getPropertyValue("--lab-reserved-bottom")) || SAVE_BUTTONS;
    const tall = narrow
      ? clamp(innerHeight - PHONE.above, PHONE.least, PHONE.most)
      : clamp(innerHeight - top - reserved, USUAL.height - 20, Math.max(this.fitted * 0.62, USUAL.height));
    const zoom = narrow ? 1 : Math.max(Math.min(this.fitted / USUAL.width, tall / USUAL.height), 1);
    whole.classList.toggle("narrow", narrow);
    whole.style.setProperty("--zoom", `${zoom}`);
    whole.style.height = `${tall}px`;

    const [width, height] = [this.node.clientWidth / zoom, this.node.clientHeight / zoom];
    const [scale, look] = [zoom * devicePixelRatio, theme(whole)];
    Object.assign(this.canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
    this.#textLayer.node.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const surface = new CanvasSurface(this.canvas, { scale, family: look.family, textLayer: this.#textLayer });
    /** @type {ShowSide} */
    const showSide = (state) => {
      const [x, y] = this.side.show(state);
      return [x / zoom, y / zoom];
    };
    const camera = new Camera(new Pen(surface, look, this.pass.scale), this.pass, { width, height, showSide });
    this.#view = { camera, surface };
    this.#buttonsFor = "";
  }

  /**
   * Draws the frame that comes `seconds` after the last, and says whether the camera is still moving.
   * @type {(state: State, seconds: number) => boolean}
   */
  draw(state, seconds) {
    if (!this.#view) return false;
    const { camera, surface } = this.#view;
    const { pass, actions } = this;
    surface.clear();
    const { moving, layout } = camera.draw(state, seconds);
    this.#textLayer.endFrame();
    Object.assign(this.canvas, { marks: camera.pen.marks });

    const { caption, blanks } = captionOf(pass, state);
    const said = caption + JSON.stringify(blanks);
    if (said !== this.#said) this.caption.replaceChildren(...captionNodes(pass, caption, blanks));
    this.#said = said;

    const [pose, block] = [poseOf(pass, state), state.opened?.block];
    this.#layButtons(JSON.stringify(block ?? pose), () => {
      if (!block) return modelButtons(pass, layout, actions);
      const place = layOutHead(camera, block, camera.width, camera.height);
      return [headToolbar(pass, block, actions), ...headButtons(pass, block, place, actions)];
    });
    const other = pose.closeUp ? `${pass.word("decoder")} ›` : `‹ ${pass.word("encoder")}`;
    if (this.turn.textContent !== other) this.turn.textContent = other;
    this.turn.hidden = Boolean(block) || state.film.playing;
    this.turn.classList.toggle("onward", pose.closeUp);
    return moving;
  }

  /**
   * Makes the buttons anew when `key` changes. A keyboard keeps its place among them.
   * @type {(key: string, make: () => HTMLElement[]) => void}
   */
  #layButtons(key, make) {
    if (key === this.#buttonsFor) return;
    this.#buttonsFor = key;
    const focused = this.#buttons.contains(document.activeElement) ? document.activeElement : null;
    this.#buttons.replaceChildren(...make());
    if (!focused) return;
    const same = findAll(this.#buttons, "[aria-label]").find((node) => node.ariaLabel === focused.ariaLabel);
    (same ?? this.node.parentElement)?.focus({ preventScroll: true });
  }
}
