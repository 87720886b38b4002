// Draws a payload from `figures/payload.py` with the script that its view names.
// A view is made once for its place on the page, and is then given each update.
// This file imports nothing, so the browser can ask for all of a view's files as soon as it has this one.

/** @typedef {Record<string, string | number | boolean | null>} Choices By their names in the URL. */
/** @typedef {(choices: Choices, options?: {alreadyDrawn?: boolean}) => void} Send Tells the server what a visitor chose. */

/**
 * What every payload's header has. A view's own type adds to it: `Header & {rows: string[]}`.
 * @typedef {object} Header
 * @property {string} view
 * @property {string[]} files
 * @property {import("./text.js").Wording} wording
 * @property {import("./gloss.js").Glosses} glosses
 * @property {string[]} scale the colours of weights from 0 to 1, unless the view has others
 * @property {number} [height]
 * @property {string | number} [id] of the content; it stays when only `choices` change
 * @property {Choices} [choices]
 * @property {{layout: {height: number}}} [figure] a Plotly chart
 */

/** @typedef {{header: Header, body: Uint8Array<ArrayBuffer>}} Payload */
/** @typedef {(header: Header, body: Uint8Array<ArrayBuffer>) => void} Update */

const ECHO_MS = 3000; // how long after a click its echo from the server is awaited
/** @type {WeakMap<Element, ReturnType<typeof makePlace>>} */
const places = new WeakMap();
/** @type {Map<string, Promise<boolean>>} */
const requests = new Map();
/** @type {string | Promise<string> | (() => Promise<string>)} */
let plotlyAddress;

/**
 * Adds a script or a link to the page, once. Says whether it loaded; after a failure the next call tries again.
 * @param {string} address
 * @param {"link" | "script"} tag
 * @param {Record<string, string>} properties
 */
function request(address, tag, properties) {
  if (!requests.has(address)) {
    requests.set(
      address,
      new Promise((done) => {
        const onload = () => done(true);
        const onerror = () => {
          requests.delete(address);
          done(false);
        };
        document.head.append(Object.assign(document.createElement(tag), properties, { onload, onerror }));
      }),
    );
  }
  return requests.get(address);
}

/** @param {string} href */
export const loadStyle = (href) => request(href, "link", { rel: "stylesheet", href });

/**
 * A URL, or a function that promises one and is called when a chart first needs it.
 * @param {string | (() => Promise<string>)} address
 */
export function setPlotlyAddress(address) {
  plotlyAddress = address;
}

export async function loadPlotly() {
  if (typeof plotlyAddress === "function") plotlyAddress = plotlyAddress();
  const src = await plotlyAddress;
  return request(src, "script", { src });
}

/**
 * Asks for all of `payload.files(view)` at once. Resolves when the styles are in, since views measure themselves.
 * @param {string[]} files
 */
export function preload(files) {
  const styles = [];
  for (const name of files) {
    const href = import.meta.resolve(`../${name}`);
    if (name.endsWith(".css")) styles.push(loadStyle(href));
    else request(href, "link", { rel: "modulepreload", href });
  }
  return Promise.all(styles);
}

/**
 * Splits what `Drawing.packed` joined.
 * @param {Uint8Array} bytes
 * @returns {Payload}
 */
export function unpack(bytes) {
  const length = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(4, 4 + length)));
  return { header, body: new Uint8Array(bytes.subarray(4 + length)) };
}

/**
 * `send` takes the choices that a visitor makes in the view, by their names in the URL. Resolves once the view is made.
 * @param {Element} parent
 * @param {Uint8Array} bytes
 * @param {Send} send
 */
export const mount = (parent, bytes, send) => mountPayload(parent, unpack(bytes), send);

/**
 * @param {Element} parent
 * @param {Payload} payload
 * @param {Send} send
 */
export function mountPayload(parent, payload, send) {
  let place = places.get(parent);
  if (!place || place.view !== payload.header.view || !place.root.isConnected || place.root.dataset.failed) {
    place?.root.remove();
    place = makePlace(parent, payload.header);
    places.set(parent, place);
  }
  place.receive(payload, send);
  return place.ready;
}

/**
 * Keeps the figure's place while its files arrive. Gives the view's function, or nothing if they did not.
 * @param {HTMLElement} root
 * @param {Header} header
 * @returns {Promise<((root: HTMLElement, send: Send) => Update) | undefined>}
 */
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
 * @param {Element} parent
 * @param {Header} header
 */
function makePlace(parent, header) {
  const root = parent.appendChild(Object.assign(document.createElement("div"), { className: "lab" }));
  root.dataset.view = header.view;
  /** @type {Update | undefined} */
  let update;
  /** @type {Payload} */
  let latest;
  /** @type {Send} */
  let sendToServer;
  /** @type {string | undefined} */
  let awaited;
  let [deadline, timer] = [0, 0];

  /** @type {Send} */
  function send(choices, { alreadyDrawn } = {}) {
    clearTimeout(timer);
    awaited = latest.header.choices && JSON.stringify(choices);
    deadline = Date.now() + ECHO_MS;
    if (alreadyDrawn)
      requestAnimationFrame(() => setTimeout(() => sendToServer(choices))); // after the next paint
    else sendToServer(choices);
  }

  function draw() {
    if (!update) return; // the view draws the latest payload when it has loaded
    awaited = undefined;
    const controls = () => /** @type {HTMLElement[]} */ ([...root.querySelectorAll("button, input, [tabindex]")]);
    const focused = controls().indexOf(/** @type {HTMLElement} */ (document.activeElement));
    update(latest.header, latest.body);
    // A view may have rebuilt its controls, and a keyboard must not lose its place.
    if (!root.contains(document.activeElement)) controls()[focused]?.focus({ preventScroll: true });
  }

  /**
   * @param {Payload} payload
   * @param {Send} nextSend
   */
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
