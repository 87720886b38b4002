// An opened attention block: its script, where its maps and rows stand, and the head that it opens on.
import { argmax, range } from "../common/shared.js";
import { GLOSS, glossLines, widthOfGlossUnder, widthOnOneLine } from "./labels.js";
import { NARROW } from "./layout.js";
import { clamp, sum } from "./motion.js";
import { timed } from "./timeline.js";

/** @import { Writer } from "./labels.js" */
/** @import { Opened, Pass } from "./pass.js" */

/** @typedef {ReturnType<typeof layOutHead>} HeadLayout */

const TOOLBAR = 44;
/** @type {Record<string, {seconds: number, height: number}>} each step's motion, and its row's share of the height */
const STEPS = {
  heads: { seconds: 1.6, height: 0 },
  keys: { seconds: 1.8, height: 1.15 },
  scores: { seconds: 3.6, height: 0.9 },
  scaled: { seconds: 1.6, height: 0.8 },
  capped: { seconds: 1.6, height: 0.8 },
  bias: { seconds: 1.6, height: 0.8 },
  mask: { seconds: 1.6, height: 0.8 },
  softmax: { seconds: 1.8, height: 1.5 },
  values: { seconds: 1.8, height: 0.9 },
  sum: { seconds: 2.2, height: 1 },
  concat: { seconds: 2.6, height: 1.1 },
};

/**
 * A beat for each step of equation 1, with the words that are true of this model and this query.
 * @param {Pass} pass
 * @param {Opened} opened
 */
export function headBeats(pass, { kind, layer, head, token }) {
  const { d_k: dK, shapes, cap, kv_heads: kvHeads, positions, head_steps: steps } = pass.facts;
  const [, heads] = shapes[kind];
  const scale = pass.row(`${kind}.scale`).values[layer];
  const blanks = {
    heads,
    head,
    kv_heads: kvHeads,
    d_k: dK,
    cap: cap ?? "",
    token: pass.stackOf(kind).labels[token],
    scale: Number(scale.toPrecision(3)),
    root: Number(Math.sqrt(dK).toFixed(2)),
  };
  /** @type {Record<string, string>} */
  const captions = { scaled: "times" };
  if (Math.abs(scale * Math.sqrt(dK) - 1) < 1e-4) captions.scaled = "scaled";
  else if (scale === 1) captions.scaled = "unscaled";
  if (kind === "cross") captions.keys = "keys_cross";
  else if (positions === "rotary") captions.keys = "keys_rotary";
  if (kvHeads < heads) captions.heads = "heads_grouped";
  if (!pass.row(`${kind}.allowed`, layer, token).values.includes(0)) captions.mask = "no_mask";
  const cues = steps[kind].map((name) => ({
    name,
    caption: `head_${captions[name] ?? name}`,
    seconds: STEPS[name].seconds,
    blanks,
  }));
  return timed(pass, cues);
}

/**
 * The keys' labels lie flat with their glosses under them if all fit, and else they slant.
 * @param {Writer} writer
 * @param {string[]} labels
 * @param {number} column the width for each
 */
function placeLabels(writer, labels, column) {
  const lines = Math.max(...labels.map((label) => glossLines(writer.pass.gloss(label)).length));
  const glosses = labels.map((label) => widthOfGlossUnder(writer, label));
  const crowded = glosses.slice(1).some((next, i) => (glosses[i] + next) / 2 + 4 > column);
  if (column >= (lines ? 32 : 44) && !crowded) return { slanted: false, height: 26 + lines * GLOSS };
  const longest = Math.max(...labels.map((label) => widthOnOneLine(writer, label, 14)));
  return { slanted: true, height: lines ? clamp(longest * 0.85, 54, 84) : 54 };
}

/**
 * The maps stand close together in a band of their own, so that nobody reads one as belonging to the token below it.
 * They take two lines if they would be too small on one.
 * @param {Writer} writer
 * @param {Opened} opened
 * @param {number} width
 * @param {number} height
 */
export function layOutHead(writer, { kind }, width, height) {
  const { facts, keyStackOf } = writer.pass;
  const narrow = width < NARROW;
  const [, heads] = facts.shapes[kind];
  const gutter = narrow ? 8 : 160;
  const room = width - gutter - 10;
  const across = room / heads < 40 ? Math.ceil(heads / 2) : heads;
  const side = Math.min(room / across - 10, across < heads ? 40 : height * 0.125);
  const pitch = side + 9;
  const left = gutter + (room - across * pitch) / 2;
  const bandTop = TOOLBAR + (narrow ? 30 : 0);
  const top = bandTop + (narrow ? 20 : 3);
  const maps = range(heads).map((head) => ({
    x: left + ((head % across) + 0.5) * pitch - side / 2,
    y: top + 18 + Math.floor(head / across) * (side + 22),
    side,
  }));
  const band = { top: bandTop, bottom: maps[heads - 1].y + side + 7 };

  const keys = keyStackOf(kind).labels;
  const column = Math.min(room / keys.length, 110);
  const labels = { top: band.bottom, ...placeLabels(writer, keys, column) };
  const names = facts.head_steps[kind].filter((name) => STEPS[name].height);
  let y = labels.top + labels.height + 8;
  const unit = (height - y - 6) / sum(names.map((name) => STEPS[name].height));
  /** @type {Record<string, {top: number, height: number, y: number}>} */
  const rows = {};
  for (const name of names) {
    const tall = STEPS[name].height * unit;
    rows[name] = { top: y, height: tall, y: y + tall / 2 + (narrow ? 7 : 0) };
    y += tall;
  }
  return {
    narrow,
    width,
    gutter,
    maps,
    band,
    column,
    labels,
    rows,
    xs: keys.map((_, key) => gutter + (key + 0.5) * column),
  };
}

/**
 * The head that gives most weight to a single word, other than the query itself.
 * @param {Pass} pass
 * @param {Omit<Opened, "head">} opened
 */
export function sharpestHead(pass, { kind, layer, token }) {
  /** @param {number} key */
  function isOtherWord(key) {
    if (kind !== "cross" && key === token) return false;
    if (kind === "decoder" && (key === 0 || pass.translates)) return key > 0;
    return pass.facts.texts[key] !== ""; // a special token has no text
  }
  const heads = range(pass.facts.shapes[kind][1]).map((head) => pass.row(`${kind}.weights`, layer, head, token).values);
  return argmax(heads.map((weights) => Math.max(0, ...weights.filter((_, key) => isOtherWord(key)))));
}
