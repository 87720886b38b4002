// Reads what `figures/flow.py` packed, and lists the blocks of each stack from the bottom up.
import { range } from "../common/shared.js";

/** A 16-bit float: a sign, 5 bits of exponent and 10 of fraction. */
function half(bits) {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  return exponent ? sign * (1 + fraction) * 2 ** (exponent - 15) : sign * fraction * 2 ** -14;
}

/** `row("cross.mean", layer, query)` gives the numbers along an array's last axis, or nothing if it was not recorded. */
function rowReader(arrays, body) {
  const bytes = new DataView(body.buffer, body.byteOffset);
  const rows = new Map();
  return (name, ...index) => {
    if (!arrays[name]) return undefined;
    const key = `${name} ${index}`;
    if (!rows.has(key)) {
      const { offset, bytes: size, shape } = arrays[name];
      const first = index.reduce((start, i, axis) => (start + i) * shape[axis + 1], 0);
      const read = (at) => (size === 2 ? half(bytes.getUint16(at, true)) : bytes.getFloat32(at, true));
      rows.set(key, { name, index, values: range(shape.at(-1)).map((i) => read(offset + (first + i) * size)) });
    }
    return rows.get(key);
  };
}

/**
 * `reads` and `writes` name the vectors below and above a block, and `update` what a sublayer adds.
 * The input counts as layer -1. What comes after the last layer has no number.
 */
function blocksOf(stack, facts, predicts) {
  const blocks = [{ type: "input", layer: -1, writes: `${stack}.input` }];
  const sublayers = stack === "decoder" && facts.shapes.cross ? ["self", "cross", "ffn"] : ["self", "ffn"];
  for (const layer of range(facts.shapes[stack][0])) {
    for (const type of sublayers) {
      const site = `${stack}.${layer}.${type}`;
      const shared = { layer, site, reads: blocks.at(-1).writes, update: `${site}.update` };
      const writes =
        type === "ffn" ? `${stack}.${layer}.output` : `${site}.${facts.norm_place === "post" ? "normed" : "sum"}`;
      blocks.push({ ...shared, type, kind: { self: stack, cross: "cross" }[type] });
      blocks.push({ ...shared, type: "add", writes, endsLayer: type === "ffn" });
    }
  }
  if (facts.last_norm) blocks.push({ type: "norm", reads: blocks.at(-1).writes, writes: `${stack}.output` });
  if (predicts) blocks.push({ type: "output", reads: blocks.at(-1).writes });
  return blocks;
}

export function readPass(header, body) {
  const { facts, tokens, bars, words } = header;
  const names = ["encoder", "decoder"].filter((name) => tokens[name]);
  const stacks = Object.fromEntries(
    names.map((name) => {
      const blocks = blocksOf(name, facts, name === names.at(-1) && bars.length > 0);
      return [name, { name, labels: tokens[name], layers: facts.shapes[name][0], blocks }];
    }),
  );
  const translates = names.length === 2;
  const family = translates ? "translator" : names[0];
  return {
    facts,
    bars,
    stacks,
    translates,
    first: stacks[names[0]],
    last: stacks[names.at(-1)],
    row: rowReader(header.arrays, body),
    has: (name) => name in header.arrays,
    /** How many layers' attention blocks can be opened. A long text brings the heads of only the first few. */
    openable: (kind) => header.arrays[`${kind}.weights`].shape[0],
    /** A text may have a wording of its own for a classifier or a family of models, as `tokens_decoder` is. */
    wording: (key) => (facts.classifies && words[`${key}_classifier`]) || (words[`${key}_${family}`] ?? words[key]),
    word(key, blanks = {}) {
      return fillBlanks(this.wording(key), blanks);
    },
  };
}

export const fillBlanks = (text, blanks) => text.replace(/\{(\w+)\}/g, (_, name) => blanks[name]);

export const stackOf = (kind) => (kind === "encoder" ? "encoder" : "decoder");
export const keyStackOf = (kind) => (kind === "decoder" ? "decoder" : "encoder");
export const largest = (values) => values.indexOf(Math.max(...values));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (value, digits) =>
  value
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
