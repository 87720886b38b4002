// Draws a payload from `figures/payload.py` with the script that its view names.
// A view is made once for its place on the page, and is then given each update.
// This file imports nothing, so the browser can ask for all of a view's files as soon as it has this one.

const ECHO_MS = 3000; // how long after a click its echo from the server is awaited
const places = new WeakMap();
const requests = new Map();
let plotlyAddress;

/** Adds a script or a link to the page, once. Says whether it loaded; after a failure the next call tries again. */
function request(address, tag, properties) {
  if (!requests.has(address)) {
    requests.set(address, new Promise((done) => {
      const onload = () => done(true);
      const onerror = () => {
        requests.delete(address);
        done(false);
      };
      document.head.append(Object.assign(document.createElement(tag), properties, { onload, onerror }));
    }));
  }
  return requests.get(address);
}

export const loadStyle = (href) => request(href, "link", { rel: "stylesheet", href });

/** A URL, or a function that promises one and is called when a chart first needs it. */
export function setPlotlyAddress(address) {
  plotlyAddress = address;
}

export async function loadPlotly() {
  if (typeof plotlyAddress === "function") plotlyAddress = plotlyAddress();
  const src = await plotlyAddress;
  return request(src, "script", { src });
}

/** Asks for all of `payload.files(view)` at once. Resolves when the styles are in, since views measure themselves. */
export function preload(files) {
  const styles = [];
  for (const name of files) {
    const href = import.meta.resolve(`../${name}`);
    if (name.endsWith(".css")) styles.push(loadStyle(href));
    else request(href, "link", { rel: "modulepreload", href });
  }
  return Promise.all(styles);
}

/** Splits what `Drawing.packed` joined. */
export function unpack(bytes) {
  const length = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(4, 4 + length)));
  return { header, body: new Uint8Array(bytes.subarray(4 + length)) };
}

/** `send` takes the choices that a visitor makes in the view, by their names in the URL. Resolves once the view is made. */
export const mount = (parent, bytes, send) => mountPayload(parent, unpack(bytes), send);

export function mountPayload(parent, payload, send) {
  let place = places.get(parent);
  if (place?.view !== payload.header.view || !place.root.isConnected || place.root.dataset.failed) {
    place?.root.remove();
    place = makePlace(parent, payload.header);
    places.set(parent, place);
  }
  place.receive(payload, send);
  return place.ready;
}

/** Keeps the figure's place while its files arrive. Gives the view's function, or nothing if they did not. */
async function loadView(root, { files, height, figure, wording }) {
  root.style.minHeight = `calc(${height ?? figure?.layout.height ?? 440}px * var(--lab-stretch, 1))`;
  root.dataset.loading = wording.loading;
  if (figure) loadPlotly();
  try {
    const [script] = await Promise.all([import(`../${files[0]}`), preload(files)]);
    root.style.minHeight = "";
    delete root.dataset.loading;
    return script.default;
  } catch (error) {
    console.error(error);
    Object.assign(root.dataset, { loading: wording.not_loaded, failed: true });
    return undefined;
  }
}

/**
 * A view whose header has `choices` gets each of its choices back from the server. While one is
 * awaited, the echo of an earlier click is held back, so that it cannot undo a later one.
 */
function makePlace(parent, header) {
  const root = parent.appendChild(Object.assign(document.createElement("div"), { className: "lab" }));
  root.dataset.view = header.view;
  let update, latest, sendToServer, awaited, deadline, timer;

  function send(choices, { alreadyDrawn } = {}) {
    clearTimeout(timer);
    awaited = latest.header.choices && JSON.stringify(choices);
    deadline = Date.now() + ECHO_MS;
    if (alreadyDrawn) requestAnimationFrame(() => setTimeout(() => sendToServer(choices))); // after the next paint
    else sendToServer(choices);
  }

  function draw() {
    if (!update) return; // the view draws the latest payload when it has loaded
    awaited = undefined;
    const controls = () => [...root.querySelectorAll("button, input, [tabindex]")];
    const focused = controls().indexOf(document.activeElement);
    update(latest.header, latest.body);
    // A view may have rebuilt its controls, and a keyboard must not lose its place.
    if (!root.contains(document.activeElement)) controls()[focused]?.focus({ preventScroll: true });
  }

  function receive(payload, nextSend) {
    const otherContent = payload.header.id !== latest?.header.id;
    [latest, sendToServer] = [payload, nextSend];
    clearTimeout(timer);
    if (!awaited || otherContent || awaited === JSON.stringify(payload.header.choices)) draw();
    else timer = setTimeout(draw, deadline - Date.now());
  }

  const ready = loadView(root, header).then((makeView) => {
    if (!makeView || !root.isConnected) return;
    update = makeView(root, send);
    draw();
  });
  return { view: header.view, root, receive, ready };
}
