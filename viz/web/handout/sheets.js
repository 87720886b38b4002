// Reads the sheets that `viz/handout` recorded: one view, as it looks with one set of choices.
import { embedded } from "../common/page-data.js";
import { fromBase64 } from "../common/shared.js";

/** @typedef {Record<string, string>} Choices By their names in the address. */
/** @typedef {number | string} Piece A number is one of its view's parts, and a name is an array that views share. */
/** @typedef {{state: Choices, html: number[], figures: Record<string, {header: Piece[], body: Piece}>}} Sheet */
/** @typedef {{sheets: Sheet[], parts: string[]}} RecordedView */
/** @typedef {{sentence: string, page: string, view: string, choices: Choices}} Place */

/**
 * `course` has, for each sentence, page and view, the name under which its sheets are kept.
 * @type {{course: Record<string, Record<string, string>>[], words: Record<string, string>, figureWords: Record<string, string>}}
 */
export const { course, words, figureWords } = await embedded("contents").json();

/** @type {Map<string, Promise<RecordedView>>} */
const loaded = new Map();

/**
 * @param {Place} place
 * @returns {Promise<RecordedView>}
 */
export function loadView({ sentence, page, view }) {
  const name = course[Number(sentence)][page][view];
  const content = loaded.get(name) ?? embedded(name).json();
  loaded.set(name, content);
  return content;
}

/**
 * Undoes `packing.byte_planes`.
 * @param {string} name
 */
async function sharedBytes(name) {
  const planes = new Uint8Array(await embedded(name).arrayBuffer());
  const bytes = new Uint8Array(planes.length);
  let next = 0;
  for (let start = 0; start < 4; start++) {
    for (let i = start; i < bytes.length; i += 4) bytes[i] = planes[next++];
  }
  return bytes;
}

/** @param {Uint8Array} bytes */
const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/**
 * Puts a sheet together from its pieces.
 * @param {Sheet} sheet
 * @param {string[]} parts
 */
export async function readSheet(sheet, parts) {
  /** @type {Record<string, import("../common/main.js").Payload>} */
  const payloads = {};
  for (const [name, { header, body }] of Object.entries(sheet.figures)) {
    const pieces = await Promise.all(
      header.map((piece) => (typeof piece === "number" ? parts[piece] : sharedBytes(piece).then(toBase64))),
    );
    payloads[name] = {
      header: { ...JSON.parse(pieces.join("")), wording: figureWords },
      body: typeof body === "number" ? fromBase64(parts[body]) : await sharedBytes(body),
    };
  }
  return { markup: sheet.html.map((piece) => parts[piece]).join(""), payloads };
}

/**
 * Of the sheets that have all of `needed`, the one that has the most of `wanted`.
 * @param {Sheet[]} sheets
 * @param {Choices} wanted
 * @param {Choices} needed
 * @returns {Sheet | undefined}
 */
export function closest(sheets, wanted, needed = {}) {
  const score = (/** @type {Sheet} */ { state }) =>
    Object.keys(wanted)
      .filter((name) => state[name] === wanted[name])
      .reduce((sum, name) => sum + (name === "kind" ? 3 : 1), 0); // a layer and a head mean little without their kind
  const possible = sheets.filter(({ state }) => Object.entries(needed).every(([name, value]) => state[name] === value));
  return possible.sort((a, b) => score(b) - score(a))[0];
}
