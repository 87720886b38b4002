// An attention block, opened: its story, its layout, and the head that it opens on. worksheet.js draws it.
import { keyStackOf, largest, stackOf } from "./data.js";
import { NARROW } from "./layout.js";
import { range } from "../common/shared.js";

const TOOLBAR = 44;
const ROWS = {
  keys: 1.15,
  scores: 0.9,
  scaled: 0.8,
  capped: 0.8,
  bias: 0.8,
  mask: 0.8,
  softmax: 1.5,
  values: 0.9,
  sum: 1,
  concat: 1.1,
}; // shares of the height

/** Only a few models cap their scores or add a bias. */
const hasRow = (pass, kind, name) =>
  ({ capped: Boolean(pass.facts.cap), bias: pass.has(`${kind}.bias`) })[name] ?? true;

export function headStory(pass, { kind, layer, head, token }) {
  const { d_k: dK, shapes } = pass.facts;
  const scale = pass.row(`${kind}.scale`).values[layer];
  const hidden = pass.row(`${kind}.allowed`, layer, token).values.includes(0);
  const blanks = {
    heads: shapes[kind][1],
    head,
    d_k: dK,
    cap: pass.facts.cap,
    token: pass.stacks[stackOf(kind)].labels[token],
    scale: Number(scale.toPrecision(3)),
    root: Number(Math.sqrt(dK).toFixed(2)),
  };
  let scaling = "head_times";
  if (Math.abs(scale * Math.sqrt(dK) - 1) < 1e-4) scaling = "head_scaled";
  else if (scale === 1) scaling = "head_unscaled";
  const beats = [
    ["heads", "head_heads", 1.6],
    ["keys", kind === "cross" ? "head_keys_cross" : "head_keys", 1.8],
    ["scores", "head_scores", 3.6],
    ["scaled", scaling, 1.6],
    ["capped", "head_capped", 1.6],
    ["bias", "head_bias", 1.6],
    ["mask", hidden ? "head_mask" : "head_no_mask", 1.6],
    ["softmax", "head_softmax", 1.8],
    ["values", "head_values", 1.8],
    ["sum", "head_sum", 2.2],
    ["concat", "head_concat", 2.6],
  ];
  return beats
    .filter(([name]) => hasRow(pass, kind, name))
    .map(([name, caption, seconds]) => ({ name, caption, seconds, blanks }));
}

/**
 * The maps stand close together in a band of their own, so that nobody reads one as belonging to the token below it.
 * They take two lines if they would be too small on one.
 */
export function layOutHead(pass, { kind }, width, height) {
  const narrow = width < NARROW;
  const heads = pass.facts.shapes[kind][1];
  const gutter = narrow ? 8 : 150;
  const room = width - gutter - 10;
  const across = room / heads < 40 ? Math.ceil(heads / 2) : heads;
  const side = Math.min(room / across - 10, across < heads ? 40 : height * 0.125);
  const pitch = side + 9;
  const left = gutter + (room - across * pitch) / 2;
  const bandTop = TOOLBAR + (narrow ? 36 : 0);
  const top = bandTop + (narrow ? 22 : 3);
  const maps = range(heads).map((head) => ({
    x: left + ((head % across) + 0.5) * pitch - side / 2,
    y: top + 18 + Math.floor(head / across) * (side + 22),
    side,
  }));
  const band = { top: bandTop, bottom: maps.at(-1).y + side + 7 };
  const count = pass.stacks[keyStackOf(kind)].labels.length;
  const column = Math.min(room / count, 110);
  const slanted = column < 44;
  const labels = band.bottom + (slanted ? 54 : 26);
  const names = Object.keys(ROWS).filter((name) => hasRow(pass, kind, name));
  const unit = (height - labels - 14) / names.reduce((sum, name) => sum + ROWS[name], 0);
  let y = labels + 8;
  const rows = Object.fromEntries(
    names.map((name) => {
      const row = { top: y, height: ROWS[name] * unit, y: y + (ROWS[name] * unit) / 2 + (narrow ? 7 : 0) };
      y += row.height;
      return [name, row];
    }),
  );
  return {
    narrow,
    width,
    gutter,
    maps,
    band,
    column,
    slanted,
    labels,
    rows,
    xs: range(count).map((key) => gutter + (key + 0.5) * column),
  };
}

/** The head that gives most weight to a single word, other than the query itself. */
export function sharpestHead(pass, { kind, layer, token }) {
  function isOtherWord(key) {
    if (kind !== "cross" && key === token) return false;
    return kind === "decoder" ? key > 0 : pass.facts.texts[key] !== ""; // a special token has no text
  }
  const weightsOf = (head) =>
    pass.row(`${kind}.weights`, layer, head, token).values.filter((_, key) => isOtherWord(key));
  return largest(range(pass.facts.shapes[kind][1]).map((head) => Math.max(0, ...weightsOf(head))));
}
