// Reads the forward pass that `figures/flow.py` packed: its numbers, tokens and words, and the blocks of each stack.
import { glossOf } from "../common/gloss.js";
import { range } from "../common/shared.js";
import { filled } from "../common/text.js";

/** @typedef {"encoder" | "decoder"} StackName */
/** @typedef {StackName | "cross"} Kind of attention */
/** @typedef {{stack: StackName, lane: number}} Lane One token's column in a stack. */
/** @typedef {{kind: Kind, layer: number, head: number, token: number}} Opened An attention block that fills the stage. */
/** @typedef {{name: string, index: number[], values: number[]}} Row The numbers along an array's last axis. */
/** @typedef {Record<string, string | number>} Blanks What fills the {blanks} of a text. */

/**
 * @typedef {object} Facts of the model and of this pass, from `lessons/common/flow.py`
 * @property {Record<string, [layers: number, heads: number]>} shapes
 * @property {number} d_k
 * @property {number} kv_heads fewer than the heads where several share their keys and values
 * @property {number} vocabulary
 * @property {string} positions
 * @property {string} norm_place
 * @property {boolean} last_norm
 * @property {number | null} cap
 * @property {boolean} causal
 * @property {boolean} generates
 * @property {boolean} classifies
 * @property {"one" | "independent" | "regression" | null} label_kind
 * @property {string} sentence
 * @property {string[]} texts what each token that is read adds to the text; nothing, for a special token
 * @property {string} forced the ids that the visitor chose, as in the URL
 * @property {number[]} temperatures
 * @property {Record<string, string[]>} head_steps for each kind of attention, the moments of an opened block
 * @property {Record<string, number>} clearest for each kind of attention, a query worth a first look
 * @property {Record<StackName, number>} resting_layer
 * @property {number} resting_step
 */

/**
 * @typedef {object} Bars the candidates for one position, as `Bars` in `figures/flow.py`
 * @property {number} position
 * @property {number[]} ids
 * @property {string[]} labels
 * @property {number[]} logits
 * @property {number[]} log_totals
 * @property {number} chosen
 * @property {string} text
 * @property {number[]} outputs
 */

/**
 * @typedef {object} Opening the choices in the URL
 * @property {string | null} at
 * @property {boolean} play
 * @property {number} speed
 * @property {number} temperature
 * @property {Lane | null} path
 * @property {(Omit<Opened, "head"> & {head: number | null}) | null} opened
 */

/**
 * @typedef {object} FlowFields
 * @property {Record<string, {offset: number, bytes: number, shape: number[]}>} arrays
 * @property {Record<string, string[]>} tokens
 * @property {Bars[]} bars
 * @property {import("./timeline.js").ScriptLine[]} script
 * @property {Facts} facts
 * @property {Record<string, string>} words
 * @property {number[]} speeds
 * @property {Opening} opening
 */
/** @typedef {import("../common/main.js").Header & FlowFields} FlowHeader */

/**
 * @typedef {object} Block
 * @property {string} name as the script knows it: "input", "0.self", "0.self.add", "norm", "output"
 * @property {"input" | "self" | "cross" | "ffn" | "add" | "norm" | "output"} type
 * @property {number} layer -1 for the input; for what follows the last layer, the number of layers
 * @property {string} reads the name of the vectors below it
 * @property {string} writes the name of those above it, if they are drawn
 * @property {string} site where the probe finds a sublayer, as in "decoder.0.ffn"
 * @property {Kind} [kind]
 */
/** @typedef {{name: StackName, labels: string[], layers: number, blocks: Block[]}} Stack */
/** @typedef {ReturnType<typeof readPass>} Pass */

/** @param {number} bits of a 16-bit float: a sign, 5 of exponent and 10 of fraction */
function half(bits) {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  return exponent ? sign * (1 + fraction) * 2 ** (exponent - 15) : sign * fraction * 2 ** -14;
}

/**
 * @param {FlowFields["arrays"]} arrays
 * @param {Uint8Array} body
 * @returns {(name: string, ...index: number[]) => Row} as in `row("cross.mean", layer, query)`; empty if not recorded
 */
function rowReader(arrays, body) {
  const bytes = new DataView(body.buffer, body.byteOffset);
  const rows = new Map();
  return (name, ...index) => {
    if (!arrays[name]) return { name, index, values: [] };
    const key = `${name} ${index}`;
    if (!rows.has(key)) {
      const { offset, bytes: size, shape } = arrays[name];
      const first = index.reduce((start, i, axis) => (start + i) * shape[axis + 1], 0);
      const values = range(shape[shape.length - 1]).map((i) => {
        const at = offset + (first + i) * size;
        return size === 2 ? half(bytes.getUint16(at, true)) : bytes.getFloat32(at, true);
      });
      rows.set(key, { name, index, values });
    }
    return rows.get(key);
  };
}

/**
 * From the bottom up.
 * @param {StackName} stack
 * @param {Facts} facts
 * @param {boolean} predicts
 */
function blocksOf(stack, facts, predicts) {
  const [layers] = facts.shapes[stack];
  /** @type {Block[]} */
  const blocks = [{ name: "input", type: "input", layer: -1, reads: "", writes: `${stack}.input`, site: "" }];
  /** @type {Block["type"][]} */
  const sublayers = stack === "decoder" && facts.shapes.cross ? ["self", "cross", "ffn"] : ["self", "ffn"];
  const sum = facts.norm_place === "post" ? "normed" : "sum";
  let reads = `${stack}.input`;
  for (const layer of range(layers)) {
    for (const type of sublayers) {
      const [name, site] = [`${layer}.${type}`, `${stack}.${layer}.${type}`];
      const writes = type === "ffn" ? `${stack}.${layer}.output` : `${site}.${sum}`;
      const kind = type === "cross" ? type : stack;
      blocks.push({ name, type, layer, reads, writes: "", site, kind: type === "ffn" ? undefined : kind });
      blocks.push({ name: `${name}.add`, type: "add", layer, reads, writes, site });
      reads = writes;
    }
  }
  if (facts.last_norm) {
    blocks.push({ name: "norm", type: "norm", layer: layers, reads, writes: `${stack}.output`, site: "" });
    reads = `${stack}.output`;
  }
  if (predicts) blocks.push({ name: "output", type: "output", layer: layers, reads, writes: "", site: "" });
  return blocks;
}

/**
 * @param {FlowHeader} header
 * @param {Uint8Array} body
 */
export function readPass(header, body) {
  const { facts, tokens, bars, words, glosses } = header;
  const names = /** @type {StackName[]} */ (Object.keys(tokens));
  /** @type {Stack[]} */
  const stacks = names.map((name) => {
    const blocks = blocksOf(name, facts, name === names.at(-1) && bars.length > 0);
    return { name, labels: tokens[name], layers: facts.shapes[name][0], blocks };
  });
  const [first, last] = [stacks[0], stacks[stacks.length - 1]];
  return {
    facts,
    bars,
    words,
    glosses,
    stacks,
    first,
    last,
    translates: first !== last,
    scale: header.scale,
    row: rowReader(header.arrays, body),
    /** @param {string} name of an array */
    has: (name) => name in header.arrays,
    /** @param {Kind} kind whose queries are in the stack */
    stackOf: (kind) => (kind === "encoder" ? first : last),
    /** @param {Kind} kind whose keys are in the stack */
    keyStackOf: (kind) => (kind === "decoder" ? last : first),
    /** @param {Block | Omit<Opened, "head">} block A long text brings the heads of only its first few layers. */
    canOpen: ({ kind, layer }) => kind !== undefined && layer < header.arrays[`${kind}.weights`].shape[0],
    /** @param {string} label */
    gloss: (label) => glossOf(label, glosses),
    /** @type {(key: string, blanks?: Blanks) => string} */
    word: (key, blanks = {}) => filled(words[key], blanks),
  };
}

/** @param {Block} block */
export const endsLayer = (block) => block.name.endsWith("ffn.add");

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;
