// Draws an opened attention block: every head's map, then equation 1 for one query, a row at a time.
// Each key has a column.
import { argmax } from "../common/shared.js";
import { fixed } from "../common/text.js";
import { writeGlossUnder, writeOnOneLine, writeToken } from "./labels.js";
import { along, between, clamp, during, inTurn, mix, upright } from "./motion.js";
import { percent } from "./pass.js";

/** @import { HeadLayout } from "./head-layout.js" */
/** @import { Point } from "./motion.js" */
/** @import { Opened, Pass, Row } from "./pass.js" */
/** @import { Pen } from "./shapes.js" */
/** @import { Clock } from "./timeline.js" */

/**
 * @typedef {object} Sheet what the drawing of every row needs
 * @property {Pen} pen
 * @property {Pass} pass
 * @property {Opened} opened
 * @property {HeadLayout} place
 * @property {Clock} clock
 * @property {(step: string) => number} done the progress of the beat that fills that row
 * @property {(name: string, token: number) => Row} vector of this head: "q", "k", "v" or "heads"
 * @property {Record<string, number[]>} steps
 * @property {number[]} weights
 * @property {number} best the key with the most weight
 * @property {number} strip the width of a vector's strip
 * @property {number} thick its height
 * @property {Point} sumAt
 */

const LEAST_COLUMN = 33; // for a number to be printed in it

/**
 * The query's score for each key, after each step on the way to the softmax.
 * @type {(pass: Pass, opened: Opened) => Record<string, number[]>}
 */
export function scoresAtEachStep(pass, { kind, layer, head, token }) {
  const { cap } = pass.facts;
  const scale = pass.row(`${kind}.scale`).values[layer];
  const allowed = pass.row(`${kind}.allowed`, layer, token).values;
  const shifts = pass.row(`${kind}.bias`, layer, head, token).values;
  const scores = pass.row(`${kind}.scores`, layer, head, token).values;
  const scaled = scores.map((score) => score * scale);
  const capped = cap ? scaled.map((score) => cap * Math.tanh(score / cap)) : scaled;
  const bias = capped.map((score, key) => score + (shifts[key] ?? 0));
  const mask = bias.map((score, key) => (allowed[key] ? score : -Infinity));
  return { scores, scaled, capped, bias, mask };
}

/** @param {Sheet} sheet The band that holds the maps, and under it the head and the query whose arithmetic follows. */
function drawBand(sheet) {
  const { pen, pass, opened, place, done } = sheet;
  const { narrow, band, width, gutter, rows } = place;
  pen.box([8, band.top, width - 16, band.bottom - band.top], { colour: "grey", solid: 1, fill: 0.12, edge: 0.7 });
  pen.text(pass.word("heads_title"), [14, band.top + 12], { align: "left", bold: true });
  if (narrow) return;
  const opacity = done("heads");
  pen.text(pass.word("rows_are"), [14, band.top + 38], { align: "left", colour: "query", opacity });
  pen.text(pass.word("columns_are"), [14, band.top + 58], { align: "left", colour: "key", opacity });
  const query = pass.stackOf(opened.kind).labels[opened.token];
  const at = (band.bottom + rows.keys.top) / 2;
  writeOnOneLine(sheet, query, [14, at], { size: 18, align: "left", bold: true, colour: "query", room: gutter - 16 });
}

/** @param {Sheet} sheet */
function drawMaps({ pen, pass, opened, place, done }) {
  const { kind, layer, token } = opened;
  const queries = [...pass.stackOf(kind).labels.keys()];
  const allowed = queries.map((query) => pass.row(`${kind}.allowed`, layer, query));
  place.maps.forEach(({ x, y, side }, head) => {
    const out = inTurn(done("heads"), head, place.maps.length, 0.3);
    const left = mix(place.width / 2 - side / 2, x, out);
    const own = head === opened.head;
    const row = side / queries.length;
    pen.faded(out, () => {
      const name = side > 52 ? pass.word("head", { head }) : String(head);
      pen.text(name, [left + side / 2, y - 10], { size: 14, bold: own, colour: own ? "ink" : "quiet" });
      pen.map(
        queries.map((query) => pass.row(`${kind}.weights`, layer, head, query)),
        allowed,
        [left, y, side, side],
      );
      pen.box([left - 1, y - 1, side + 2, side + 2], {
        colour: own ? "ink" : "grey",
        edge: 0.9,
        thickness: own ? 2.5 : 1,
        radius: 2,
      });
      pen.box([left - 2, y + token * row, side + 4, row], {
        colour: "query",
        edge: own ? 1 : 0.5,
        thickness: 1.5,
        radius: 1,
      });
    });
  });
}

/** @param {Sheet} sheet */
function drawRowTitles({ pen, pass, place, clock, done }) {
  const { narrow, rows, width, gutter } = place;
  const latest = clock.beats.findLast((beat) => done(beat.name) > 0);
  for (const beat of clock.beats.filter(({ name }) => rows[name])) {
    const row = rows[beat.name];
    pen.rectangle([10, row.top, width - 20, 1], "grey", 0.2);
    pen.text(pass.word(`${beat.caption}_row`, beat.blanks), [14, narrow ? row.top + 8 : row.y], {
      size: narrow ? 12 : 16,
      bold: beat === latest,
      align: "left",
      colour: done(beat.name) > 0 ? "ink" : "quiet",
      room: narrow ? Infinity : gutter - 16,
    });
  }
}

/** @param {Sheet} sheet The keys come out of the head's map, each under its token. */
function drawKeys(sheet) {
  const { pen, pass, opened, place, done, vector, strip, thick, best } = sheet;
  const { xs, column, rows, labels } = place;
  const map = place.maps[opened.head];
  pass.keyStackOf(opened.kind).labels.forEach((label, key) => {
    const x = xs[key];
    const opacity = inTurn(done("keys"), key, xs.length, 0.3);
    const at = between(
      [map.x + ((key + 0.5) * map.side) / xs.length, map.y + map.side],
      [x, rows.keys.y + thick / 2],
      opacity,
    );
    pen.strip(vector("k", key), at, strip * opacity, thick, { opacity, edge: column > 14 ? "key" : undefined });
    if (!labels.slanted) {
      writeToken(sheet, label, [x, labels.top + 19], { size: column > 60 ? 17 : 15, opacity, room: column - 2 });
      writeGlossUnder(sheet, label, [x, labels.top + 29], { opacity });
    } else if (column >= 12 || key === best) {
      const angle = column < 19 ? -Math.PI / 2 : -0.9;
      const room = Math.min((labels.height - 2) / Math.sin(-angle), (place.width - x) / Math.cos(angle));
      writeOnOneLine(sheet, label, [x - 2, labels.top + labels.height + 2], {
        size: 14,
        opacity,
        align: "left",
        angle,
        room,
      });
    }
  });
}

/**
 * In a crowd there is room only for the numbers of the best key.
 * @type {(sheet: Sheet, name: string, key: number, value: number, y: number, opacity: number) => void}
 */
function drawNumber({ pen, place, best }, name, key, value, y, opacity) {
  const { column, xs } = place;
  const colour = value === -Infinity ? "chosen" : "ink";
  if (column < LEAST_COLUMN && key !== best) return pen.dot([xs[key], y], 1.5, colour, opacity * 0.5);
  const text = fixed(value, Math.abs(value) >= (column < 42 ? 9.95 : 99.95) ? 0 : 1);
  pen.text(text, [xs[key], y], { size: clamp(column / 3, 13, 17), colour, opacity });
  pen.marks.push({ type: "number", name, key, text });
}

/** @param {Sheet} sheet The query visits each key in turn, and leaves their dot product behind. */
function drawScores(sheet) {
  const { pen, opened, place, done, vector, strip, thick, steps } = sheet;
  const { xs, column, rows } = place;
  const progress = done("scores");
  const visited = progress * (xs.length + 0.5);
  steps.scores.forEach((score, key) => {
    const met = clamp((visited - key - 0.5) * 1.5);
    drawNumber(sheet, "scores", key, score, mix(rows.keys.y, rows.scores.y, met), met);
  });
  /** @type {Point} */
  const home = place.narrow ? [place.width - 40, rows.keys.top + 6] : [place.gutter - 30, rows.keys.top + 2];
  const away = during(progress, 0, 0.06) - during(progress, 0.94, 1);
  const at = between(home, [xs[0] + (visited - 0.75) * column, rows.keys.y - thick / 2 - 3], away);
  const opacity = during(done("keys"), 0.5, 1);
  pen.strip(vector("q", opened.token), at, clamp(strip, 30, 52), thick, { opacity, edge: "query" });
}

/** @param {Sheet} sheet Each number comes down from the row above, and changes on the way. */
function drawChanges(sheet) {
  const { place, done, steps } = sheet;
  const names = Object.keys(steps).filter((name) => place.rows[name]);
  names.slice(1).forEach((name, i) => {
    const above = names[i];
    steps[name].forEach((result, key) => {
      const moved = inTurn(done(name), key, place.xs.length, 0.3);
      const before = steps[above][key];
      let value = mix(before, result, moved);
      if (result === -Infinity) value = moved > 0.6 ? result : before;
      drawNumber(sheet, name, key, value, mix(place.rows[above].y, place.rows[name].y, moved), clamp(moved * 3));
    });
  });
}

/** @param {Sheet} sheet */
function drawSoftmax({ pen, place, done, strip, steps, weights, best }) {
  const { xs, column, rows } = place;
  const grown = during(done("softmax"), 0, 1);
  const floor = rows.softmax.top + rows.softmax.height - 3;
  pen.rectangle([xs[best] - column / 2, rows.keys.top, column, rows.sum.top - rows.keys.top], "line", 0.1 * grown);
  weights.forEach((weight, key) => {
    const height = (rows.softmax.height - (place.narrow ? 30 : 20)) * weight * grown;
    const masked = steps.mask[key] === -Infinity;
    pen.rectangle([xs[key] - strip / 2, floor - height - 1, strip, height + 1], "line", masked ? 0.35 * grown : grown);
    if (column < LEAST_COLUMN && key !== best) return;
    const text = percent(weight * grown);
    const size = clamp(column / 3, 13, 17);
    pen.text(text, [xs[key], floor - height - 10], {
      size,
      bold: key === best,
      colour: masked ? "quiet" : "ink",
      opacity: grown,
    });
    pen.marks.push({ type: "number", name: "softmax", key, text });
  });
}

/** @param {Sheet} sheet A value fades to its share of the sum, and a copy of it goes there. */
function drawValues({ pen, opened, place, done, vector, strip, thick, weights, best, sumAt }) {
  const { xs, column, rows } = place;
  const [shown, weighted] = [during(done("values"), 0, 0.3), during(done("values"), 0.5, 1)];
  const summed = during(done("sum"), 0, 0.8);
  weights.forEach((weight, key) => {
    const share = mix(1, mix(0.12, 1, weight / weights[best]), weighted);
    const edge = column > 14 ? "value" : undefined;
    pen.strip(vector("v", key), [xs[key], rows.values.y], strip, thick, { opacity: shown * share, edge });
    if (weight < 0.01) return;
    const path = [upright([xs[key], rows.values.y + thick / 2], [sumAt[0], sumAt[1] - thick / 2])];
    pen.curve(path, { colour: "value", thickness: 1 + 6 * weight, opacity: 0.2 + weight, progress: summed });
    if (summed > 0 && summed < 1) pen.strip(vector("v", key), along(path, summed), strip, thick, { opacity: share });
  });
  pen.strip(vector("heads", opened.token), sumAt, 72, thick, { opacity: during(done("sum"), 0.7, 1), edge: "ink" });
}

/** @param {Sheet} sheet This head's sum takes its place in the row, and those of the others come down from their maps. */
function drawJoining({ pen, pass, opened, place, done, thick, sumAt }) {
  const { maps, rows } = place;
  const progress = done("concat");
  const piece = Math.min((place.width - place.gutter - 70) / maps.length, 72);
  const left = sumAt[0] - (piece * maps.length) / 2 - 22;
  maps.forEach(({ x, y, side }, head) => {
    const own = head === opened.head;
    const joined = own ? during(progress, 0, 0.35) : inTurn(clamp((progress - 0.25) / 0.65), head, maps.length);
    const at = between(own ? sumAt : [x + side / 2, y + side], [left + (head + 0.5) * piece, rows.concat.y], joined);
    const sum = pass.row(`${opened.kind}.heads`, opened.layer, head, opened.token);
    pen.strip(sum, at, piece - 3, thick, { opacity: clamp(joined * 5), edge: own ? "ink" : undefined });
  });
  const opacity = during(progress, 0.85, 1);
  pen.text("× Wᴼ", [left + piece * maps.length + 6, rows.concat.y], { size: 16, align: "left", opacity });
}

const PARTS = [
  drawBand,
  drawMaps,
  drawRowTitles,
  drawKeys,
  drawScores,
  drawChanges,
  drawSoftmax,
  drawValues,
  drawJoining,
];

/** @type {(pen: Pen, pass: Pass, opened: Opened, place: HeadLayout, clock: Clock) => void} */
export function drawArithmetic(pen, pass, opened, place, clock) {
  /** @type {Sheet["vector"]} */
  const vector = (name, token) => pass.row(`${opened.kind}.${name}`, opened.layer, opened.head, token);
  const weights = vector("weights", opened.token).values;
  /** @type {Sheet} */
  const sheet = {
    pen,
    pass,
    opened,
    place,
    clock,
    done: (step) => clock.progressOf((beat) => beat.name === step),
    vector,
    steps: scoresAtEachStep(pass, opened),
    weights,
    best: argmax(weights),
    strip: clamp(place.column * 0.8, 2, 64),
    thick: Math.min(place.rows.values.height * 0.42, 14),
    sumAt: [(place.gutter + place.width) / 2, place.rows.sum.y],
  };
  for (const draw of PARTS) draw(sheet);
}
