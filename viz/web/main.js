// Draws a payload from `payload.py`. A view is made once for its place, then given each update.
import { diagram } from "./diagram.js";
import { explorer } from "./explorer.js";
import { figure } from "./figure.js";
import { film } from "./film.js";
import { replay } from "./replay.js";
import { html, unpack } from "./shared.js";
import { switches } from "./switches.js";

export { loadPlotly } from "./figure.js";

const VIEWS = { diagram, explorer, figure, film, replay, switches };
const mounted = new WeakMap();

/** `send` takes the choices that a visitor makes in the view, by their names in the URL. */
export function mount(parent, bytes, send) {
  const { header, body } = unpack(bytes);
  let place = mounted.get(parent);
  if (place?.view !== header.view || !place.root.isConnected) {
    place?.root.remove();
    place = { view: header.view, root: html("div", { class: "lab" }) };
    parent.append(place.root);
    place.update = VIEWS[header.view](place.root, (choices) => place.send(choices));
    mounted.set(parent, place);
  }
  place.send = send;
  place.update(header, body);
}
