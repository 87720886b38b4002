// Draws a payload from `payload.py`. A view is made once for its place, then given each update.
import { diagram } from "./diagram.js";
import { explorer } from "./explorer.js";
import { figure } from "./figure.js";
import { film } from "./film.js";
import { oneHead } from "./map.js";
import { replay } from "./replay.js";
import { afterPaint, html, unpack } from "./shared.js";
import { switches } from "./switches.js";

export { loadPlotly, setPlotlyAddress } from "./figure.js";

const VIEWS = { diagram, explorer, figure, film, head: oneHead, replay, switches };
const ECHO_MS = 3000; // how long after a click its echo is awaited
const mounted = new WeakMap();
let styled;

/** Views measure themselves, so they wait for this. */
export const loadStyle = (href) => (styled ??= new Promise((load) => {
  document.head.append(html("link", { id: "lab-style", rel: "stylesheet", href, load, error: load }));
}));

/** `send` takes the choices that a visitor makes in the view, by their names in the URL. */
export function mount(parent, bytes, send) {
  const payload = unpack(bytes);
  let place = mounted.get(parent);
  if (place?.view !== payload.header.view || !place.root.isConnected) {
    place?.root.remove();
    place = makePlace(parent, payload.header.view);
    mounted.set(parent, place);
  }
  place.receive(payload, send);
}

/**
 * A view whose header has `choices` gets each of its choices back from the server. While one is
 * awaited, the echo of an earlier click is held back, so that it cannot undo a later one.
 */
function makePlace(parent, view) {
  const root = parent.appendChild(html("div", { class: "lab" }));
  let latest, sendToServer, awaited, deadline, timer;

  const update = VIEWS[view](root, (choices, { alreadyDrawn } = {}) => {
    clearTimeout(timer);
    awaited = latest.header.choices && JSON.stringify(choices);
    deadline = Date.now() + ECHO_MS;
    if (alreadyDrawn) afterPaint(() => sendToServer(choices));
    else sendToServer(choices);
  });

  function draw() {
    awaited = undefined;
    const controls = () => [...root.querySelectorAll("button, input, [tabindex]")];
    const focused = controls().indexOf(document.activeElement);
    update(latest.header, latest.body);
    // A view may have rebuilt its controls, and a keyboard must not lose its place.
    if (!root.contains(document.activeElement)) controls()[focused]?.focus({ preventScroll: true });
  }

  function receive(payload, send) {
    const otherContent = payload.header.id !== latest?.header.id;
    [latest, sendToServer] = [payload, send];
    clearTimeout(timer);
    if (!awaited || otherContent || awaited === JSON.stringify(payload.header.choices)) draw();
    else timer = setTimeout(draw, deadline - Date.now());
  }

  return { view, root, receive };
}
