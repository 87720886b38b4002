// A map's numbers in words: the tip over a cell, and the sentence and the table for a screen reader.
import { glossed, quoted } from "../common/gloss.js";
import { html, range } from "../common/shared.js";
import { filled, fixed } from "../common/text.js";

/** @import {Matrix} from "./map.js" */

/**
 * A cell's value, and any word that is written in it.
 * @param {Matrix} matrix
 * @param {number} row
 * @param {number} column
 */
function cellWords({ shape, values, masked, rows, text, isMask, wording }, row, column) {
  const i = row * shape[1] + column;
  const word = Array.isArray(text) ? text[row][column] : "";
  const wordIsValue =
    Math.abs(Number(word.replace("−", "-") || NaN) - values[i]) <= 1e-4 * Math.max(1, Math.abs(values[i]));
  if (wordIsValue) return { value: word, word: "" };
  if (masked?.[i]) return { value: values[i] === -Infinity ? `−∞ (${wording.masked})` : wording.masked, word: "" };
  if (isMask) return { value: wording.visible, word };
  const tiny = values[i] !== 0 && Math.abs(values[i]) < 0.0005 && !rows;
  return { value: tiny ? values[i].toExponential(1).replaceAll("-", "−") : fixed(values[i], 3), word };
}

/**
 * @param {Matrix} matrix
 * @param {number} row
 * @param {number} column
 */
export function tipLines(matrix, row, column) {
  const { shape, rows, columns, notes, glosses } = matrix;
  const { value, word } = cellWords(matrix, row, column);
  const rowName = rows?.[row] ?? (shape[0] > 1 ? `${row}` : "");
  const columnName = columns?.[column] ?? (shape[1] > 1 ? `${column}` : "");
  const lines = (/** @type {string[]} */ texts) =>
    texts.filter(Boolean).map((line) => html("span", {}, ...glossed(line, glosses)));
  return [...lines([rowName, columnName, word]), html("b", {}, value), ...lines([notes?.[row][column] ?? ""])];
}

/**
 * How many rows and columns exist so far.
 * @param {Matrix} matrix
 */
export const revealedShape = ({ shape, revealed = Infinity }) => shape.map((count) => Math.min(count, revealed));

/**
 * @param {Matrix} matrix
 * @param {string} title
 */
function summary(matrix, title) {
  const { shape, values, masked, rows, columns, glosses, wording } = matrix;
  const [rowCount, columnCount] = revealedShape(matrix);
  const received = new Float64Array(columnCount); // by each column, from all rows
  let [low, high, highest, hidden] = [Infinity, -Infinity, -1, 0];
  for (let row = 0; row < rowCount; row++) {
    for (let column = 0, i = row * shape[1]; column < columnCount; column++, i++) {
      if (masked?.[i]) hidden++;
      if (masked?.[i] || !Number.isFinite(values[i])) continue;
      received[column] += values[i];
      low = Math.min(low, values[i]);
      if (values[i] > high) [high, highest] = [values[i], i];
    }
  }
  const size = { title, rows: rowCount, columns: columnCount };
  if (matrix.isMask || highest < 0) return filled(wording.mask_summary, { ...size, hidden });
  const name = (/** @type {string[] | null} */ labels, /** @type {number} */ i) =>
    labels ? quoted(labels[i], glosses) : i;
  const [row, column] = [name(rows, Math.floor(highest / shape[1])), name(columns, highest % shape[1])];
  const found = { ...size, low: fixed(low, 2), high: fixed(high, 2), row, column };
  if (!matrix.isAttention) return filled(wording.matrix_summary, found);
  return filled(wording.attention_summary, { ...found, most: name(columns, received.indexOf(Math.max(...received))) });
}

/**
 * @param {Matrix} matrix
 * @returns {import("../common/description.js").Numbers}
 */
export function mapNumbers(matrix) {
  const caption = matrix.title || matrix.wording.matrix;
  const [rows, columns] = revealedShape(matrix).map((count, axis) =>
    range(count).map((i) => (axis ? matrix.columns : matrix.rows)?.[i] ?? `${i}`),
  );
  const corner = [matrix.rowTitle && `↓ ${matrix.rowTitle}`, matrix.columnTitle && `→ ${matrix.columnTitle}`];
  return {
    summary: summary(matrix, caption),
    caption: [caption, ...corner].filter(Boolean).join("\u2003"),
    corner: "",
    rows,
    columns,
    cell(row, column) {
      const { value, word } = cellWords(matrix, row, column);
      return word ? [word, value] : value;
    },
  };
}
