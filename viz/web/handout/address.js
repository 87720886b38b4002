// A place in the handout, as the part of its address after "#": #decode?sentence=1&method=beam
import { course } from "./sheets.js";

/** @typedef {import("./sheets.js").Place} Place */

/**
 * What an address gets wrong becomes the first of its kind.
 * @param {Partial<Place>} place
 * @returns {Place}
 */
export function settled({ page, sentence, view, choices = {} }) {
  const known = (/** @type {object} */ table, key = "") => (Object.hasOwn(table, key) ? key : Object.keys(table)[0]);
  const number = known({ ...course }, sentence);
  const pages = course[Number(number)];
  const name = known(pages, page);
  return { sentence: number, page: name, view: known(pages[name], view), choices };
}

export function readAddress() {
  const [page, query] = location.hash.slice(1).split("?");
  const { sentence, view, ...choices } = Object.fromEntries(new URLSearchParams(query));
  return settled({ page, sentence, view, choices });
}

/** @param {Place} place */
export const address = ({ page, sentence, view, choices }) =>
  `#${page}?${new URLSearchParams({ sentence, view, ...choices })}`;
