// An attention block, opened: every head's map, and equation 1 for one query of one head, a row at a time.
import { keyStackOf, percent, signed, stackOf } from "./flow-data.js";
import { between, clamp, during, inTurn, mix } from "./flow-motion.js";
import { range } from "./shared.js";

const TOOLBAR = 44;
const ROWS = { keys: 1.15, scores: 0.9, scaled: 0.8, capped: 0.8, bias: 0.8, mask: 0.8, softmax: 1.5, values: 0.9, sum: 1, concat: 1.1 }; // shares of the height

/** Only a few models cap their scores or add a bias. */
const hasRow = (pass, kind, name) => ({ capped: Boolean(pass.facts.cap), bias: pass.has(`${kind}.bias`) })[name] ?? true;

export function headStory(pass, { kind, layer, head, token }) {
  const { d_k: dK, shapes } = pass.facts;
  const scale = pass.row(`${kind}.scale`).values[layer];
  const hidden = pass.row(`${kind}.allowed`, layer, token).values.includes(0);
  const blanks = { heads: shapes[kind][1], head, d_k: dK, cap: pass.facts.cap, token: pass.stacks[stackOf(kind)].labels[token], scale: Number(scale.toPrecision(3)), root: Number(Math.sqrt(dK).toFixed(2)) };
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
  return beats.filter(([name]) => hasRow(pass, kind, name)).map(([name, caption, seconds]) => ({ name, caption, seconds, blanks }));
}

/** The maps stand side by side, on two lines if they would be too small on one. */
export function layOutHead(pass, { kind }, width, height) {
  const narrow = width < 760;
  const heads = pass.facts.shapes[kind][1];
  const gutter = narrow ? 8 : 150;
  const across = (width - gutter - 10) / heads < 40 ? Math.ceil(heads / 2) : heads;
  const pitch = Math.min((width - gutter - 10) / across, 130);
  const side = Math.min(pitch - 8, across < heads ? 40 : height * 0.14);
  const top = TOOLBAR + (narrow ? 36 : 0);
  const maps = range(heads).map((head) => ({ x: gutter + ((head % across) + 0.5) * pitch - side / 2, y: top + 18 + Math.floor(head / across) * (side + 22), side }));
  const count = pass.stacks[keyStackOf(kind)].labels.length;
  const column = Math.min((width - gutter - 10) / count, 110);
  const slanted = column < 44;
  const labels = maps.at(-1).y + side + (slanted ? 56 : 28);
  const names = Object.keys(ROWS).filter((name) => hasRow(pass, kind, name));
  const unit = (height - labels - 14) / names.reduce((sum, name) => sum + ROWS[name], 0);
  let y = labels + 8;
  const rows = Object.fromEntries(names.map((name) => {
    const row = { top: y, height: ROWS[name] * unit, y: y + (ROWS[name] * unit) / 2 + (narrow ? 7 : 0) };
    y += row.height;
    return [name, row];
  }));
  return { narrow, width, gutter, maps, column, slanted, labels, rows, xs: range(count).map((key) => gutter + (key + 0.5) * column) };
}

function drawMaps(pen, pass, { kind, layer, head, token }, place, progress) {
  const queries = pass.stacks[stackOf(kind)].labels.length;
  place.maps.forEach(({ x, y, side }, each) => {
    const out = inTurn(progress, each, place.maps.length, 0.3);
    const left = mix(place.width / 2 - side / 2, x, out);
    pen.faded(out, () => {
      const name = side > 52 ? pass.word("head", { head: each }) : String(each);
      pen.text(name, left + side / 2, y - 10, { size: 14, bold: each === head, colour: each === head ? "ink" : "quiet" });
      const rows = range(queries).map((query) => pass.row(`${kind}.weights`, layer, each, query));
      pen.map(rows, range(queries).map((query) => pass.row(`${kind}.allowed`, layer, query)), left, y, side);
      pen.box(left - 1, y - 1, side + 2, side + 2, { colour: each === head ? "ink" : "grey", edge: 0.9, thickness: each === head ? 2.5 : 1, radius: 2 });
      pen.box(left - 2, y + (token * side) / queries, side + 4, side / queries, { colour: "query", edge: each === head ? 1 : 0.5, thickness: 1.5, radius: 1 });
    });
  });
  if (place.narrow) return;
  const { y, side } = place.maps[0];
  pen.text(pass.word("rows_are"), 14, y + side / 2 - 14, { size: 14, colour: "query", align: "left", opacity: progress });
  pen.text(pass.word("columns_are"), 14, y + side / 2 + 6, { size: 14, colour: "key", align: "left", opacity: progress });
}

/** `done(name)` is the progress of the beat that fills the row of that name. */
export function drawHead(pen, pass, opened, place, beats, done) {
  const { kind, layer, head, token } = opened;
  const { rows, xs, column } = place;
  const labels = pass.stacks[keyStackOf(kind)].labels;
  const of = (name, index) => pass.row(`${kind}.${name}`, layer, head, index);
  const scores = of("scores", token).values;
  const weights = of("weights", token).values;
  const allowed = pass.row(`${kind}.allowed`, layer, token).values;
  const scaled = scores.map((score) => score * pass.row(`${kind}.scale`).values[layer]);
  const { cap } = pass.facts;
  const capped = cap ? scaled.map((score) => cap * Math.tanh(score / cap)) : scaled;
  const biased = capped.map((score, key) => score + (of("bias", token)?.values[key] ?? 0));
  const strip = Math.min(column - 6, 64);
  const thick = Math.min(rows.values.height * 0.42, 14);
  const best = weights.indexOf(Math.max(...weights));
  const short = (value) => signed(value, Math.abs(value) >= (column < 42 ? 9.95 : 99.95) ? 0 : 1);
  const printed = (key) => column >= 33 || key === best; // in a crowd only the winner's numbers fit

  drawMaps(pen, pass, opened, place, done("heads"));
  pen.box(xs[best] - column / 2, rows.keys.top, column, rows.sum.top - rows.keys.top, { colour: "line", fill: 0.1 * done("softmax") });
  for (const [name, row] of Object.entries(rows)) {
    const { caption, blanks } = beats.find((beat) => beat.name === name);
    const now = done(name) > 0 && !(done(beats[beats.findIndex((beat) => beat.name === name) + 1]?.name) > 0);
    const colour = name === "values" ? "value" : "ink";
    const style = { size: place.narrow ? 12 : 16, bold: now, colour, align: "left", opacity: done(name) > 0 ? 1 : 0.3, room: place.narrow ? Infinity : place.gutter - 16 };
    pen.rectangle(10, row.top, place.width - 20, 1, "grey", 0.2);
    pen.text(pass.word(`${caption}_row`, blanks), 14, place.narrow ? row.top + 8 : row.y, style);
  }

  /** A number comes down from the row above, and changes on the way. */
  function number(name, key, from, to) {
    if (!rows[name]) return;
    const above = beats[beats.findIndex((beat) => beat.name === name) - 1].name;
    const moved = inTurn(done(name), key, xs.length, 0.3);
    const value = Number.isFinite(to) ? mix(from, to, moved) : from;
    const text = !Number.isFinite(to) && moved > 0.6 ? "−∞" : short(value);
    const style = { size: clamp(column / 2.7, 13, 17), opacity: clamp(moved * 3), colour: text === "−∞" ? "chosen" : "ink" };
    if (printed(key)) pen.text(text, xs[key], mix(rows[above].y, rows[name].y, moved), style);
    else pen.dot([xs[key], rows[name].y], 1.5, Number.isFinite(to) ? "grey" : "chosen", moved);
    if (moved === 1) pen.mark({ type: "number", name, key, text });
  }

  const map = place.maps[head];
  const sweep = done("scores") * (xs.length + 0.5); // the query visits each key in turn
  const result = [place.gutter + (place.width - place.gutter) / 2, rows.sum.y];
  xs.forEach((x, key) => {
    const out = inTurn(done("keys"), key, xs.length, 0.3);
    const at = between([map.x + ((key + 0.5) * map.side) / xs.length, map.y + map.side], [x, rows.keys.y + thick / 2], out);
    pen.strip(of("k", key), at, strip * out, thick, { opacity: out, edge: column > 14 ? "key" : undefined });
    if (!place.slanted) pen.text(labels[key], x, place.labels - 6, { size: column > 60 ? 16 : 14, opacity: out, room: column - 3 });
    else if (column >= 12 || key === best) pen.text(labels[key], x - 2, place.labels + 2, { size: 13, opacity: out, align: "left", angle: column < 17 ? -Math.PI / 2 : -0.9, room: 56 });

    const met = clamp((sweep - key - 0.5) * 1.5);
    if (printed(key)) {
      const text = short(scores[key]);
      pen.text(text, x, mix(rows.keys.y, rows.scores.y, met), { size: clamp(column / 2.7, 13, 17), opacity: met });
      pen.mark({ type: "number", name: "scores", key, text });
    } else pen.dot([x, rows.scores.y], 1.5, "grey", met);
    number("scaled", key, scores[key], scaled[key]);
    number("capped", key, scaled[key], capped[key]);
    number("bias", key, capped[key], biased[key]);
    number("mask", key, biased[key], allowed[key] ? biased[key] : -Infinity);

    const grown = during(done("softmax"), 0, 1);
    const floor = rows.softmax.top + rows.softmax.height - 3;
    const tall = (rows.softmax.height - (place.narrow ? 34 : 20)) * weights[key] * grown;
    pen.rectangle(x - strip / 2, floor - tall - 1, strip, tall + 1, allowed[key] ? "line" : "grey", grown);
    if (printed(key)) pen.text(percent(weights[key] * grown), x, floor - tall - 10, { size: clamp(column / 2.7, 13, 16), bold: key === best, opacity: grown * (allowed[key] ? 1 : 0.4) });
    pen.mark({ type: "number", name: "softmax", key, text: percent(weights[key]) });

    // A value fades to its share of the sum, and a copy of it goes there.
    const share = mix(1, 0.12 + (0.88 * weights[key]) / weights[best], during(done("values"), 0.5, 1));
    pen.strip(of("v", key), [x, rows.values.y], strip, thick, { opacity: during(done("values"), 0, 0.3) * share, edge: column > 14 ? "value" : undefined });
    const summed = during(done("sum"), 0, 0.8);
    if (weights[key] < 0.01) return;
    const [from, to] = [[x, rows.values.y + thick / 2], [result[0], result[1] - thick / 2]];
    pen.curve([[from, [x, to[1] - 4], [result[0], from[1] + 4], to]], { colour: "value", thickness: 1 + 6 * weights[key], opacity: 0.2 + weights[key], progress: summed });
    if (summed > 0 && summed < 1) pen.strip(of("v", key), between([x, rows.values.y], result, summed), strip, thick, { opacity: share });
  });

  const home = place.narrow ? [place.width - 40, rows.keys.top + 6] : [place.gutter - 42, rows.keys.y - thick / 2];
  const visiting = [mix(xs[0] - column / 2, xs.at(-1) + column / 2, sweep / xs.length - 0.25 / xs.length), rows.keys.y - thick / 2 - 3];
  const query = between(home, visiting, during(done("scores"), 0, 0.06) - during(done("scores"), 0.94, 1));
  pen.strip(of("q", token), query, Math.min(strip, 56), thick, { opacity: during(done("keys"), 0.5, 1), edge: "query" });

  pen.strip(of("heads", token), result, 72, thick, { opacity: during(done("sum"), 0.7, 1), edge: "ink" });
  const piece = Math.min((place.width - place.gutter - 70) / place.maps.length, 72);
  const start = result[0] - (piece * place.maps.length) / 2 - 22;
  place.maps.forEach(({ x, y, side }, each) => {
    const joined = each === head ? during(done("concat"), 0, 0.35) : inTurn(clamp((done("concat") - 0.25) / 0.65), each, place.maps.length);
    const at = between(each === head ? result : [x + side / 2, y + side], [start + (each + 0.5) * piece, rows.concat.y], joined);
    pen.strip(pass.row(`${kind}.heads`, layer, each, token), at, piece - 3, thick, { opacity: clamp(joined * 5), edge: each === head ? "ink" : undefined });
  });
  pen.text("× Wᴼ", start + piece * place.maps.length + 6, rows.concat.y, { size: 16, align: "left", opacity: during(done("concat"), 0.85, 1) });
}
