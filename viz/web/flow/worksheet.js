// Draws an opened attention block: every head's map, then equation 1 for one query, a row at a time.
//
// Each key has a column. `done(name)` is the progress of the beat that fills the row of that name.
import { keyStackOf, largest, percent, signed, stackOf } from "./data.js";
import { along, between, clamp, during, inTurn, mix, upright } from "./motion.js";
import { range } from "../common/shared.js";

/** The query's score for each key, after each step on the way to the softmax. */
function arithmetic(pass, { kind, layer, head, token }) {
  const { cap } = pass.facts;
  const scale = pass.row(`${kind}.scale`).values[layer];
  const allowed = pass.row(`${kind}.allowed`, layer, token).values;
  const shifts = pass.row(`${kind}.bias`, layer, head, token)?.values;
  const scores = pass.row(`${kind}.scores`, layer, head, token).values;
  const scaled = scores.map((score) => score * scale);
  const capped = cap ? scaled.map((score) => cap * Math.tanh(score / cap)) : scaled;
  const bias = shifts ? capped.map((score, key) => score + shifts[key]) : capped;
  const mask = bias.map((score, key) => (allowed[key] ? score : -Infinity));
  return { scores, scaled, capped, bias, mask };
}

/** The band that holds the maps, and under it the name of the head whose arithmetic follows. */
function drawBand({ pen, pass, opened, place, done }) {
  const { narrow, band, width, gutter, labels } = place;
  const style = { size: 14, align: "left" };
  pen.box(8, band.top, width - 16, band.bottom - band.top, { colour: "grey", solid: 1, fill: 0.2, edge: 0.7 });
  pen.text(pass.word("heads_title"), 14, band.top + 12, { ...style, bold: true });
  if (narrow) return;
  const opacity = done("heads");
  pen.text(pass.word("rows_are"), 14, band.top + 38, { ...style, colour: "query", opacity });
  pen.text(pass.word("columns_are"), 14, band.top + 58, { ...style, colour: "key", opacity });
  pen.text(pass.word("in_head", opened), 14, labels - 6, { ...style, size: 16, bold: true, room: gutter - 16 });
}

function drawMaps({ pen, pass, opened, place, done }) {
  const { kind, layer, head, token } = opened;
  const progress = done("heads");
  const queries = pass.stacks[stackOf(kind)].labels.length;
  place.maps.forEach(({ x, y, side }, each) => {
    const out = inTurn(progress, each, place.maps.length, 0.3);
    const left = mix(place.width / 2 - side / 2, x, out);
    pen.faded(out, () => {
      const name = side > 52 ? pass.word("head", { head: each }) : String(each);
      pen.text(name, left + side / 2, y - 10, {
        size: 14,
        bold: each === head,
        colour: each === head ? "ink" : "quiet",
      });
      const rows = range(queries).map((query) => pass.row(`${kind}.weights`, layer, each, query));
      pen.map(
        rows,
        range(queries).map((query) => pass.row(`${kind}.allowed`, layer, query)),
        left,
        y,
        side,
      );
      pen.box(left - 1, y - 1, side + 2, side + 2, {
        colour: each === head ? "ink" : "grey",
        edge: 0.9,
        thickness: each === head ? 2.5 : 1,
        radius: 2,
      });
      pen.box(left - 2, y + (token * side) / queries, side + 4, side / queries, {
        colour: "query",
        edge: each === head ? 1 : 0.5,
        thickness: 1.5,
        radius: 1,
      });
    });
  });
}

function drawRowTitles({ pen, pass, place, beats, done }) {
  const { narrow, rows, width, gutter } = place;
  const latest = beats.findLast((beat) => done(beat.name) > 0);
  for (const beat of beats.filter(({ name }) => rows[name])) {
    const row = rows[beat.name];
    pen.rectangle(10, row.top, width - 20, 1, "grey", 0.2);
    pen.text(pass.word(`${beat.caption}_row`, beat.blanks), 14, narrow ? row.top + 8 : row.y, {
      size: narrow ? 12 : 16,
      bold: beat === latest,
      align: "left",
      opacity: done(beat.name) > 0 ? 1 : 0.3,
      room: narrow ? Infinity : gutter - 16,
    });
  }
}

/** The keys come out of the head's map, each under its token. */
function drawKeys({ pen, pass, opened, place, done, vector, strip, thick, best }) {
  const { xs, column, rows } = place;
  const labels = pass.stacks[keyStackOf(opened.kind)].labels;
  const map = place.maps[opened.head];
  xs.forEach((x, key) => {
    const opacity = inTurn(done("keys"), key, xs.length, 0.3);
    const inMap = [map.x + ((key + 0.5) * map.side) / xs.length, map.y + map.side];
    const at = between(inMap, [x, rows.keys.y + thick / 2], opacity);
    pen.strip(vector("k", key), at, strip * opacity, thick, { opacity, edge: column > 14 ? "key" : undefined });
    if (!place.slanted) {
      pen.text(labels[key], x, place.labels - 6, { size: column > 60 ? 16 : 14, opacity, room: column - 3 });
    } else if (column >= 12 || key === best) {
      const angle = column < 17 ? -Math.PI / 2 : -0.9;
      pen.text(labels[key], x - 2, place.labels + 2, { size: 13, opacity, align: "left", angle, room: 56 });
    }
  });
}

/** In a crowd there is room only for the numbers of the best key. */
function drawNumber({ pen, place, best }, name, key, value, y, opacity) {
  const { column, xs } = place;
  const colour = value === -Infinity ? "chosen" : "ink";
  if (column < 33 && key !== best) return pen.dot([xs[key], y], 1.5, colour, opacity * 0.5);
  const digits = Math.abs(value) >= (column < 42 ? 9.95 : 99.95) ? 0 : 1;
  const text = value === -Infinity ? "−∞" : signed(value, digits);
  pen.text(text, xs[key], y, { size: clamp(column / 3.2, 13, 17), colour, opacity });
  pen.mark({ type: "number", name, key, text });
}

/** The query visits each key in turn, and leaves their dot product behind. */
function drawScores(sheet) {
  const { pen, opened, place, done, vector, strip, thick, steps } = sheet;
  const { xs, column, rows } = place;
  const progress = done("scores");
  const visited = progress * (xs.length + 0.5);
  steps.scores.forEach((score, key) => {
    const met = clamp((visited - key - 0.5) * 1.5);
    drawNumber(sheet, "scores", key, score, mix(rows.keys.y, rows.scores.y, met), met);
  });
  const home = place.narrow ? [place.width - 40, rows.keys.top + 10] : [place.gutter - 36, rows.keys.y - thick / 2];
  const visiting = [xs[0] + (visited - 0.75) * column, rows.keys.y - thick / 2 - 3];
  const at = between(home, visiting, during(progress, 0, 0.06) - during(progress, 0.94, 1));
  const opacity = during(done("keys"), 0.5, 1);
  pen.strip(vector("q", opened.token), at, clamp(strip, 30, 56), thick, { opacity, edge: "query" });
}

/** Each number comes down from the row above, and changes on the way. */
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

function drawSoftmax({ pen, place, done, strip, steps, weights, best }) {
  const { xs, column, rows } = place;
  const grown = during(done("softmax"), 0, 1);
  const floor = rows.softmax.top + rows.softmax.height - 3;
  pen.rectangle(xs[best] - column / 2, rows.keys.top, column, rows.sum.top - rows.keys.top, "line", 0.1 * grown);
  weights.forEach((weight, key) => {
    const height = (rows.softmax.height - (place.narrow ? 34 : 20)) * weight * grown;
    const opacity = steps.mask[key] === -Infinity ? 0.35 * grown : grown;
    pen.rectangle(xs[key] - strip / 2, floor - height - 1, strip, height + 1, "line", opacity);
    if (column < 33 && key !== best) return;
    const text = percent(weight * grown);
    pen.text(text, xs[key], floor - height - 10, { size: clamp(column / 3.2, 13, 16), bold: key === best, opacity });
    pen.mark({ type: "number", name: "softmax", key, text });
  });
}

/** A value fades to its share of the sum, and a copy of it goes there. */
function drawValues({ pen, opened, place, done, vector, strip, thick, weights, best, sumAt }) {
  const { xs, column, rows } = place;
  const [shown, weighted] = [during(done("values"), 0, 0.3), during(done("values"), 0.5, 1)];
  const summed = during(done("sum"), 0, 0.8);
  weights.forEach((weight, key) => {
    const at = [xs[key], rows.values.y];
    const share = mix(1, mix(0.12, 1, weight / weights[best]), weighted);
    pen.strip(vector("v", key), at, strip, thick, { opacity: shown * share, edge: column > 14 ? "value" : undefined });
    if (weight < 0.01) return;
    const path = [upright([at[0], at[1] + thick / 2], [sumAt[0], sumAt[1] - thick / 2])];
    pen.curve(path, { colour: "value", thickness: 1 + 6 * weight, opacity: 0.2 + weight, progress: summed });
    if (summed > 0 && summed < 1) pen.strip(vector("v", key), along(path, summed), strip, thick, { opacity: share });
  });
  pen.strip(vector("heads", opened.token), sumAt, 72, thick, { opacity: during(done("sum"), 0.7, 1), edge: "ink" });
}

/** This head's sum takes its place in the row, and those of the others come down from their maps. */
function drawConcat({ pen, pass, opened, place, done, thick, sumAt }) {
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
  pen.text("× Wᴼ", left + piece * maps.length + 6, rows.concat.y, { size: 16, align: "left", opacity });
}

export function drawWorksheet(pen, pass, opened, place, beats, done) {
  const vector = (name, index) => pass.row(`${opened.kind}.${name}`, opened.layer, opened.head, index);
  const weights = vector("weights", opened.token).values;
  const sheet = { pen, pass, opened, place, beats, done, vector, weights };
  sheet.steps = arithmetic(pass, opened);
  sheet.best = largest(weights);
  sheet.strip = clamp(place.column * 0.8, 2, 64);
  sheet.thick = Math.min(place.rows.values.height * 0.42, 14);
  sheet.sumAt = [(place.gutter + place.width) / 2, place.rows.sum.y];
  for (const draw of [
    drawBand,
    drawMaps,
    drawRowTitles,
    drawKeys,
    drawScores,
    drawChanges,
    drawSoftmax,
    drawValues,
    drawConcat,
  ]) {
    draw(sheet);
  }
}
