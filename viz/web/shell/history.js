// Keeps the URL and the Back button right: one history entry for each action, and figures' choices in the URL.
import { mainArea } from "./streamlit.js";

/** @typedef {import("../common/main.js").Choices} Choices */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Query A choice with no value is left out. */

// WebKit throws an error at the 101st change of the address within ten seconds.
const WINDOW_MS = 10_000;
const WRITTEN_AT_ONCE = 40; // in that time; further changes are gathered
const GATHER_MS = 400;

const [push, replace] = [history.pushState.bind(history), history.replaceState.bind(history)];
/** @type {Choices} what drawings have chosen by themselves since the server last heard, such as the step shown */
let remembered = {};
/** @type {Choices} those of them that are not yet in the address */
let unwritten = {};
/** @type {number[]} when the address was changed */
let writes = [];
let timer = 0;
let acted = false; // whether a click or a key has come since the last entry

/** @param {Query} choices */
function query(choices) {
  const chosen = Object.entries(choices).filter(([, value]) => value !== undefined && value !== null);
  return new URLSearchParams(chosen.map(([name, value]) => [name, `${value}`]));
}

/** @returns {Record<string, string>} */
export function currentChoices() {
  return Object.fromEntries(query({ ...Object.fromEntries(new URLSearchParams(location.search)), ...unwritten }));
}

export function takeRemembered() {
  const taken = remembered;
  remembered = {};
  return taken;
}

/** They were about a view or a sentence that has gone. */
export function forgetRemembered() {
  [remembered, unwritten] = [{}, {}];
}

/**
 * @param {string} path
 * @param {Query} choices
 */
function address(path, choices) {
  const url = new URL(path || ".", document.baseURI);
  url.search = `${query(choices)}`;
  return url;
}

/**
 * Goes to a view as Back and Forward do, so that the server takes the URL as it stands.
 * @param {string} path
 * @param {Query} choices
 */
export function visit(path, choices) {
  const { embed, embed_options } = currentChoices();
  push({}, "", address(path, { ...choices, embed, embed_options }));
  dispatchEvent(new PopStateEvent("popstate"));
  mainArea().scrollTo(0, 0);
}

/**
 * A frame in a course page has no way back, so its links open the whole app, on the same sentence.
 * @param {string} page
 * @param {Choices} choices
 */
export function openInNewTab(page, choices) {
  const { text, model, chat, lang, gloss } = currentChoices();
  open(address(page === "overview" ? "" : page, { text, model, chat, lang, gloss, ...choices }), "_blank", "noopener");
}

/** @param {string | URL | null | undefined} other */
function isCurrent(other) {
  const [url, here] = [new URL(other ?? "", location.href), new URL(location.href)];
  url.searchParams.sort();
  here.searchParams.sort();
  return url.pathname === here.pathname && url.search === here.search;
}

function write() {
  const url = address(location.pathname, currentChoices());
  [unwritten, timer] = [{}, 0];
  if (isCurrent(url)) return;
  writes.push(Date.now());
  replace(history.state, "", url);
}

/** @param {{name: string, value: Choices[string] | undefined}} choice */
function remember({ name, value }) {
  if (currentChoices()[name] === value?.toString()) return;
  remembered[name] = unwritten[name] = value ?? null;
  writes = writes.filter((time) => Date.now() - time < WINDOW_MS);
  if (writes.length < WRITTEN_AT_ONCE) write();
  else if (!timer) timer = setTimeout(write, GATHER_MS);
}

/** @param {() => void} tellServer */
export function keepHistoryTidy(tellServer) {
  const act = () => {
    acted = true;
  };
  for (const type of ["pointerdown", "keydown", "click", "input"]) addEventListener(type, act, true);
  addEventListener("popstate", () => {
    acted = false;
    forgetRemembered();
  });

  // Streamlit adds one entry for a page's path and another for its query.
  history.pushState = (state, title, url) => {
    if (isCurrent(url)) return;
    if (new URL(url ?? "", location.href).pathname !== location.pathname) forgetRemembered();
    writes.push(Date.now());
    (acted ? push : replace)(state, title, url);
    acted = false;
  };

  // From `remember` in common/shared.js.
  addEventListener("remember", (event) => {
    event.preventDefault();
    remember(/** @type {CustomEvent} */ (event).detail);
  });

  // The server must know them before it draws again, so they go when the visitor turns elsewhere.
  /** @param {Event} event */
  function turnElsewhere({ target }) {
    const inDrawing = target instanceof Element && target.closest(".lab");
    if (Object.keys(remembered).length && !inDrawing) tellServer();
  }
  for (const type of ["pointerdown", "focusin"]) addEventListener(type, turnElsewhere, true);
}
