// The film's script: a list of beats, each with one motion and one caption.
//
// In a beat the `front` of the computation moves up one stack, from block `from` to block `to`.
// `step` counts the decoder's runs, and `act` names a motion that happens outside the blocks.
import { largest } from "./data.js";
import { range } from "../common/shared.js";

const FEW_LAYERS = 3; // a deeper stack runs its later layers folded
const BYTES_READ = 21; // in a second; a Chinese character is three, which suits it

/** Adds beats to the story. Each keeps the pose, the stack and the front of the one before, unless it gives its own. */
function writer(pass) {
  const beats = [];
  let pose = {
    encoder: -1,
    decoder: 0,
    closeUp: pass.translates,
    slots: pass.facts.generates ? pass.bars[0].position + 4 : undefined,
  };
  function add(name, caption, seconds, { open, closeUp = pose.closeUp, blanks = {}, ...rest } = {}) {
    const before = beats.at(-1) ?? { stack: pass.first.name, step: 0, to: 0 };
    const beat = { name, caption, seconds, blanks, stack: before.stack, step: before.step, from: before.to, ...rest };
    const moved = closeUp !== pose.closeUp || (open !== undefined && open !== pose[beat.stack]);
    pose = { ...pose, closeUp, [beat.stack]: open ?? pose[beat.stack] };
    if (beat.act === "drop" && pass.bars[beat.step + 1].position >= pose.slots) pose.slots *= 2;
    beats.push({ to: beat.from, wait: moved && beats.length ? 0.7 : 0, ...beat, pose });
  }
  return { beats, add };
}

/** The place of a block in its stack. */
const find = (stack, layer, type) => stack.blocks.findIndex((block) => block.layer === layer && block.type === type);
const endOfLayer = (stack, layer) => find(stack, layer, "ffn") + 2;

/** The special token that takes much of the first layer's weight, if there is one. It is too striking to pass over. */
function restingPlace(pass, stack, count) {
  const rows = range(count).map((query) => pass.row(`${stack.name}.mean`, 0, query).values);
  const shares = range(count).map((key) => rows.reduce((sum, row) => sum + row[key], 0) / count);
  const key = largest(shares);
  return count > 3 && shares[key] > 0.33 && !pass.facts.texts[key] ? stack.labels[key] : undefined;
}

/** The first stack, slowly: from the text to the top of its last layer. */
function readSentence(pass, add) {
  const { facts, first: stack } = pass;
  const count = facts.texts.length;
  const lane = facts.clearest[stack.name];
  const blanks = { count, d_model: facts.d_model, d_ff: facts.d_ff, token: stack.labels[lane] };
  add("tokens", "tokens", 3.4, { act: "cut", open: -1, blanks, chapter: "chapter_tokens" });
  add("embedding", "embedding", 1.8, { to: 0.4, blanks });
  add("positions", `positions_${facts.positions}`, 3.6, { to: 1 });
  const attention = find(stack, 0, "self");
  const kind = stack.name === "decoder" && facts.causal ? "_masked" : "";
  add("attention", `attention${kind}`, 3, { to: attention + 1, open: 0, only: lane, blanks, chapter: stack.name });
  const sink = restingPlace(pass, stack, count);
  add("gather", sink ? "gather_sink" : "gather", 2.4, {
    from: attention,
    to: attention + 1,
    done: lane,
    blanks: { sink },
  });
  add("add", facts.norm_place === "post" ? "add" : "add_alone", 2.4, { to: attention + 2 });
  add("feed-forward", facts.parallel ? "feed_forward_parallel" : "feed_forward", 3.6, {
    to: endOfLayer(stack, 0),
    blanks,
  });
  laterLayers(stack, add, "layer", 2.6);
}

function laterLayers(stack, add, name, seconds) {
  if (stack.layers > FEW_LAYERS) {
    add(name, "more_layers", 4, { to: endOfLayer(stack, stack.layers - 1), blanks: { count: stack.layers - 1 } });
    return;
  }
  for (let layer = 1; layer < stack.layers; layer++) {
    add(`${name}-${layer}`, "next_layer", seconds, { to: endOfLayer(stack, layer), open: layer, blanks: { layer } });
  }
}

/** The source word that a decoder position looks at most in one layer. */
const lookedAt = (pass, layer, lane) => pass.first.labels[largest(pass.row("cross.mean", layer, lane).values)];

/** The encoder's output goes over, and the decoder reads it for the first time. */
function handOver(pass, add) {
  const { first: encoder, last: decoder, facts } = pass;
  add("memory", "memory", 2.2, {
    act: "result",
    chapter: "chapter_memory",
    to: encoder.blocks.length,
    blanks: { count: encoder.labels.length },
  });
  add("handover", "handover", 3, { act: "handover", closeUp: false });
  add("keys", "keys", 2.2, { act: "keys" });
  const cross = find(decoder, 0, "cross");
  const blanks = { token: decoder.labels[0] };
  add("start", facts.causal ? "start" : "start_unmasked", 2.6, {
    stack: "decoder",
    from: 0,
    to: cross,
    blanks,
    chapter: "decoder",
  });
  add("query", "query", 2.6, { to: cross + 0.5 });
  add("values", "values", 2.6, { to: cross + 1 });
  add("decoder-layer", "decoder_layer", 2, { to: endOfLayer(decoder, 0) });
  laterLayers(decoder, add, "decoder-layer", 2.2);
}

/** The name of the beat in which a step's token goes back in. */
export const dropOf = (step) => (step ? `drop-${step + 1}` : "drop");

/** One token comes out of each run of the decoder, and goes back in. */
function write(pass, add) {
  const { last: decoder, bars, facts } = pass;
  const top = decoder.blocks.length;
  const layer = decoder.layers > FEW_LAYERS ? 0 : decoder.layers - 1;
  bars.forEach(({ labels, chosen, position }, step) => {
    const blanks = {
      token: labels[chosen],
      fed: decoder.labels[position],
      run: step + 1,
      vocabulary: facts.vocabulary.toLocaleString("en"),
    };
    const last = step === bars.length - 1;
    const pick = chosen ? "pick_forced" : "pick";
    if (step === 0) {
      add("predict", "predict", 2.2, {
        to: top,
        blanks,
        act: "bars",
        chapter: pass.translates ? undefined : "chapter_output",
      });
      if (!last) add(dropOf(step), pick, 2.6, { act: "drop", blanks });
    } else if (step === 1) {
      add("again", "again", 1.4, { step, from: 0, to: find(decoder, layer, "self"), blanks, chapter: "chapter_loop" });
      add("masked", "masked", 2.2, { to: find(decoder, layer, "self") + 2, blanks });
      if (pass.translates) {
        add("same-memory", "same_memory", 3, {
          to: find(decoder, layer, "cross") + 1,
          blanks: { word: lookedAt(pass, layer, position) },
        });
      }
      add("run-2", "run", 2, { to: top, blanks, act: "bars", quick: true });
      if (!last) add(dropOf(step), chosen ? pick : "run", 1.4, { act: "drop", blanks, quick: !chosen });
    } else {
      const pace = Math.max(0.85 ** (step - 2), bars.length > 12 ? 0.3 : 0.55);
      add(`run-${step + 1}`, "run", 2 * pace, { step, from: 0, to: top, blanks, act: "bars", quick: true });
      if (!last) add(dropOf(step), chosen ? pick : "run", 1.1 * pace, { act: "drop", blanks, quick: !chosen });
    }
    if (last) add("end", facts.finished ? "end" : "end_cut_off", 1, { act: "end", blanks });
  });
}

export function story(pass) {
  const { beats, add } = writer(pass);
  readSentence(pass, add);
  if (pass.translates) handOver(pass, add);
  const top = pass.last.blocks.length;
  if (pass.facts.generates) write(pass, add);
  else if (pass.bars.length) add("predict", "predict_once", 2.2, { to: top, act: "bars", chapter: "chapter_output" });
  else add("end", "vectors_only", 1.6, { to: top, act: "result", chapter: "chapter_output" });
  return beats;
}

/** Gives each beat its start and its length: long enough for its motion, and for its caption to be read. */
export function timed(pass, beats) {
  let start = 0;
  return beats.map((beat) => {
    const text = pass.word(beat.caption, beat.blanks).replace(/\[\w+:|\]/g, "");
    const reading = beat.quick ? 0 : 0.6 + new TextEncoder().encode(text).length / BYTES_READ;
    const length = Math.max((beat.wait ?? 0) + beat.seconds + (beat.quick ? 0.15 : 0.4), reading);
    start += length;
    return { wait: 0, ...beat, start: start - length, length };
  });
}
