// The flow writes its choices into the address, and must know them again when the server sends them back.
import { remember as write } from "../common/shared.js";

const NAMES = ["at", "play", "speed", "temperature", "path", "open", "lecture"];
// The handout keeps its choices in the hash.
const current = () => NAMES.map((name) => new URLSearchParams(location.search).get(name)).join() + location.hash;
let written;

/** A choice with no value is taken out. */
export function remember(name, value) {
  write(name, value ?? null);
  written = current();
}

/** Whether the address is as the flow left it. Such choices are no news, and must not stop the film. */
export function isEcho() {
  if (written !== current()) written = undefined;
  return written !== undefined;
}
