// Reads the data that `figures/standalone.py` put into a page: gzipped, then written as base64.
import { find, fromBase64 } from "./shared.js";

/**
 * A `Response` with the named data, to read as bytes, JSON or a blob.
 * @param {string} name
 */
export function embedded(name) {
  const zipped = new Blob([fromBase64(find(document, `#data-${name}`).textContent)]);
  return new Response(zipped.stream().pipeThrough(new DecompressionStream("gzip")));
}
