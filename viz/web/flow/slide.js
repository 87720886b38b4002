// The flow as a 16:9 slide, for PNG, SVG and video. The pen draws here what is HTML on the page: the caption and the bars.
import { withGloss } from "../common/gloss.js";
import { svg } from "../common/shared.js";
import { openedTitle } from "./buttons.js";
import { Camera, runningClock } from "./camera.js";
import { captionParts } from "./caption.js";
import { GLOSS, writeGloss, writeOnOneLine, writeToken } from "./labels.js";
import { SIDE } from "./layout.js";
import { numbersOf } from "./numbers.js";
import { Pen } from "./shapes.js";
import { barsOf, barsTitle, outputPieces } from "./side-panel.js";
import { SvgSurface } from "./svg.js";

/** @import { Look } from "../common/shared.js" */
/** @import { ShowSide, SideState, State } from "./camera.js" */
/** @import { Writer } from "./labels.js" */
/** @import { Point } from "./motion.js" */
/** @import { Pass } from "./pass.js" */
/** @import { Colour, Surface } from "./shapes.js" */

/** @typedef {ReturnType<typeof captionParts>} Parts */

export const SLIDE = { width: 1200, height: 675, margin: 16 };
const WIDTH = SLIDE.width - 2 * SLIDE.margin;
const HEIGHT = SLIDE.height - 2 * SLIDE.margin - 60; // the caption stands below
const LEFT = WIDTH - SIDE + 4; // of the bars
const [BAR, OUTPUT_TOP] = [28, 206];

/**
 * Writes the parts of a caption as running text, from the left end of its first line.
 * @type {(writer: Writer, parts: Parts, start: Point, size: number) => void}
 */
function writeParts({ pen, pass }, parts, [left, top], size) {
  const runs = parts.flatMap(({ text, colour, isToken }) => {
    const ink = /** @type {Colour} */ (colour && colour !== "bold" ? colour : "ink");
    const gloss = isToken ? pass.gloss(text) : "";
    const quiet = /** @type {Colour} */ ("quiet");
    return [
      { text, size, bold: Boolean(colour), colour: ink },
      { text: gloss && ` ${gloss}`, size: Math.max(size * 0.78, GLOSS), bold: false, colour: quiet },
    ];
  });
  let [x, y] = [left, top];
  for (const { text, ...style } of runs) {
    let line = "";
    const end = () => {
      pen.text(line, [x, y], { ...style, align: "left" });
      x += pen.measure(line, style.size, style.bold);
    };
    for (const word of text.split(/(?<= )|(?=\p{Script=Han})/u)) {
      if (x + pen.measure((line + word).trimEnd(), style.size, style.bold) > WIDTH) {
        end();
        [line, x, y] = ["", left, y + size * 1.25];
      }
      line += word;
    }
    end();
  }
}

/** @type {(writer: Writer, side: SideState) => void} */
function drawBars(writer, { step, temperature, grown }) {
  const { pen, pass } = writer;
  writeParts(writer, captionParts(pass, ...barsTitle(pass, step)), [LEFT, 11], 16);
  barsOf(pass, step, temperature).forEach(({ label, length, number }, i) => {
    const [y, width] = [26 + i * BAR, WIDTH - LEFT];
    const chosen = i === pass.bars[step].chosen && pass.facts.label_kind !== "independent";
    pen.box([LEFT, y, width, BAR - 2], { colour: "grey", fill: 0.1, radius: 4 });
    pen.box([LEFT, y, width * length * grown, BAR - 2], { colour: "output", fill: 0.3, radius: 4 });
    pen.faded(grown, () => {
      if (chosen) pen.box([LEFT, y, width, BAR - 2], { colour: "chosen", edge: 1, thickness: 2, radius: 4 });
      writeOnOneLine(writer, label, [LEFT + 6, y + BAR / 2 - 1], { size: 17, align: "left", room: width - 62 });
      pen.text(number, [WIDTH - 6, y + BAR / 2 - 1], { align: "right", bold: chosen });
    });
  });
}

/** @type {(writer: Writer, side: SideState) => void} */
function drawOutput(writer, { step, written }) {
  const { pen, pass } = writer;
  const pieces = outputPieces(pass);
  const size = pieces.length > 14 ? 17 : 22;
  const lineHeight = size * 1.3 + (pieces.some(({ gloss }) => gloss) ? GLOSS + 2 : 0);
  pen.text(pass.word("output"), [LEFT, OUTPUT_TOP + 11], { size: 16, bold: true, align: "left" });
  let [x, y] = [LEFT, OUTPUT_TOP + 40];
  pieces.slice(0, written).forEach(({ text, gloss }, i) => {
    for (const word of text.replace(/\s/g, " ").split(/(?= )/)) {
      const width = Math.max(pen.measure(word, size, true), pen.measure(gloss, GLOSS)) + (gloss ? 6 : 0);
      if (x + width > WIDTH + 6) [x, y] = [LEFT, y + lineHeight];
      if (y > HEIGHT - size) return;
      writeToken(writer, word, [x + width / 2, y], { size, bold: true, colour: i === step ? "chosen" : "ink" });
      writeGloss(writer, gloss, [x + width / 2, y + size / 2 + 9], {});
      x += width;
    }
  });
}

/**
 * Gives a function that draws a slide, `seconds` after the one before.
 * @type {(surface: Surface, look: Look, pass: Pass) => (state: State, seconds: number, caption: Parts) => void}
 */
export function slideDrawer(surface, look, pass) {
  const pen = new Pen(surface, look, pass.scale);
  const writer = { pen, pass };
  /** @type {ShowSide} */
  function showSide(side) {
    pen.faded(side.opacity, () => {
      if (pass.bars.length) drawBars(writer, side);
      if (pass.facts.generates) drawOutput(writer, side);
    });
    return [LEFT + 24, 25 + ((pass.bars[side.step]?.chosen ?? 0) + 0.5) * BAR];
  }
  const camera = new Camera(pen, pass, { width: WIDTH, height: HEIGHT, showSide });
  return (state, seconds, caption) => {
    pen.rectangle([-SLIDE.margin, -SLIDE.margin, SLIDE.width, SLIDE.height], "paper", 1);
    camera.draw(state, seconds);
    if (state.opened) pen.text(subjectOf(pass, state).join(" · "), [14, 23], { size: 18, bold: true, align: "left" });
    writeParts(writer, caption, [0, HEIGHT + 22], 20);
  };
}

/** @type {(pass: Pass, state: State) => string[]} */
function subjectOf(pass, { opened }) {
  if (!opened) return [pass.word("file_name")];
  const { kind, layer, head, token } = opened.block;
  const query = withGloss(pass.stackOf(kind).labels[token], pass.glosses);
  const place = [pass.word("layer", { layer }), pass.word("head", { head }), `${pass.word("choose_token")} ${query}`];
  return [pass.word(pass.stackOf(kind).name), openedTitle(pass, opened.block), ...place];
}

/**
 * What a saved file shows, for its name: the block, any `moment`, and the sentence.
 * @type {(pass: Pass, state: State, moment?: string) => string}
 */
export const titleOf = (pass, state, moment) =>
  [...subjectOf(pass, state), moment, pass.facts.sentence].filter(Boolean).join(" · ");

/**
 * The frame that is on the page, as shapes and text. Where the page invites a click, the slide says what it shows.
 * @type {(pass: Pass, state: State, look: Look) => SVGSVGElement}
 */
export function slideAsSvg(pass, state, look) {
  const { width, height, margin } = SLIDE;
  const { beat } = runningClock(state);
  const surface = new SvgSurface();
  const caption = beat
    ? captionParts(pass, beat.caption, beat.blanks)
    : [{ text: numbersOf(pass, state).summary, colour: "", isToken: false }];
  const unfolded = { ...state.unfolded };
  delete unfolded.closeUp; // a phone's turn to the encoder; a slide has room for both stacks
  slideDrawer(surface, look, pass)({ ...state, unfolded, pointed: undefined }, 0, caption);
  const viewBox = [-margin, -margin, width, height].join(" ");
  return svg(
    "svg",
    { width, height, viewBox, "font-family": look.family },
    svg("title", {}, titleOf(pass, state, beat?.name)),
    surface.node,
  );
}
