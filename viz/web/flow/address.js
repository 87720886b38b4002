// Keeps the flow's state in the URL, and tells a real change of URL from the server repeating that state.
import { remember as write } from "../common/shared.js";

/** @typedef {Record<string, string | number | undefined>} Written */

const NAMES = ["at", "play", "speed", "temperature", "path", "open", "lecture"];

/** @type {Written} since the server last had news; the page may take a moment to put them into the address */
let written = {};
let expected = "";

/** @param {Written} changes The address with those made. The handout keeps its choices in the hash. */
function addressWith(changes) {
  const choices = { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes };
  return NAMES.map((name) => choices[name]).join() + location.hash;
}

/** @param {Written} choices One with no value is taken out. */
export function remember(choices) {
  for (const [name, value] of Object.entries(choices)) write(name, value);
  expected = addressWith(Object.assign(written, choices));
}

/** Whether the address is as the flow left it. Such choices are no news, and must not stop the film. */
export const isEcho = () => expected === addressWith({});

export function forgetWritten() {
  [written, expected] = [{}, ""];
}
