// The course with no server. `viz/handout` has recorded each view as sheets, one for each set of
// choices, and this shows the sheet that the address asks for: #decode?sentence=1&method=beam
import { embedded } from "../common/page-data.js";
import { enliven } from "./controls.js";
import { mountPayload, setPlotlyAddress } from "../common/main.js";
import { fromBase64, html } from "../common/shared.js";

const MESSAGE_MS = 5000;
// Choices that a figure makes by itself, and so are in no sheet.
const OWN_CHOICES = { explorer: ["layer", "head"], decoding: ["step"], replay: ["frame"] };
const FLOW_CHOICES = ["at", "speed", "open", "layer", "head", "token"];

const { course, words, figureWords } = await embedded("contents").json();
const [main, heading, sentences, menu, message] = ["main", "h1", "#sentence", "#menu", "#message"].map((s) => document.querySelector(s));
const loaded = new Map();
let places = new Map(); // of the figures on screen, by name
let shown, hideMessage;

setPlotlyAddress(async () => URL.createObjectURL(new Blob([await embedded("plotly").arrayBuffer()], { type: "text/javascript" })));

function say(text) {
  message.textContent = text;
  clearTimeout(hideMessage);
  hideMessage = setTimeout(() => message.replaceChildren(), MESSAGE_MS);
}

function readAddress() {
  const [path, query] = location.hash.slice(1).split("?");
  const { sentence, view, ...choices } = Object.fromEntries(new URLSearchParams(query));
  return { page: path, sentence, view, choices };
}

/** What an address gets wrong becomes the first of its kind. */
function settled({ page, sentence, view, choices }) {
  const known = (table, key) => (Object.hasOwn(table, key) ? key : Object.keys(table)[0]);
  const number = known({ ...course }, sentence);
  const name = known(course[number], page);
  return { sentence: number, page: name, view: known(course[number][name], view), choices };
}

function address({ page, sentence, view, choices }) {
  return `#${page}?${new URLSearchParams({ sentence, view, ...choices })}`;
}

function load({ sentence, page, view }) {
  const name = course[sentence][page][view];
  if (!loaded.has(name)) loaded.set(name, embedded(name).json());
  return loaded.get(name);
}

/** Undoes `packing.byte_planes`. */
async function sharedBytes(name) {
  const planes = new Uint8Array(await embedded(name).arrayBuffer());
  const bytes = new Uint8Array(planes.length);
  let next = 0;
  for (let start = 0; start < 4; start++) {
    for (let i = start; i < bytes.length; i += 4) bytes[i] = planes[next++];
  }
  return bytes;
}

const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/** A sheet is put together from pieces: a number is one of its view's parts, and a name is an array that views share. */
async function readSheet(sheet, parts) {
  const payloads = {};
  for (const [name, { header, body }] of Object.entries(sheet.figures)) {
    const pieces = await Promise.all(header.map((piece) => (typeof piece === "number" ? parts[piece] : sharedBytes(piece).then(toBase64))));
    payloads[name] = { header: { ...JSON.parse(pieces.join("")), wording: figureWords }, body: typeof body === "number" ? fromBase64(parts[body]) : await sharedBytes(body) };
  }
  return { markup: sheet.html.map((piece) => parts[piece]).join(""), payloads };
}

const isIndex = (text, count) => /^\d+$/.test(text) && text < count;

const agrees = (sheet, choices) => Object.entries(choices).every(([name, value]) => sheet.state[name] === value);

/** Of the sheets that have all of `needed`, the one that has the most of `wanted`. */
function closest(sheets, wanted, needed = {}) {
  const worth = (name) => (name === "kind" ? 3 : 1); // a layer and a head mean little without their kind
  const score = ({ state }) => Object.keys(wanted).filter((name) => state[name] === wanted[name]).reduce((sum, name) => sum + worth(name), 0);
  return sheets.filter((sheet) => agrees(sheet, needed)).reduce((best, sheet) => (!best || score(sheet) > score(best) ? sheet : best), undefined);
}

/** Starts the flow at the moment, speed and opened block that it was left at. Returns those that it has. */
function withFlowChoices({ opening, speeds, facts, tokens }, { at, speed, open, layer, head, token }) {
  const own = {};
  if (at) own.at = opening.at = at;
  if (speeds.includes(Number(speed))) own.speed = opening.speed = Number(speed);
  if (!Object.hasOwn(facts.shapes, open)) return own;
  const [layers, heads] = facts.shapes[open];
  const queries = tokens[open === "encoder" ? "encoder" : "decoder"].length;
  if (!isIndex(layer, layers) || !isIndex(head, heads) || !isIndex(token, queries)) return own;
  opening.opened = { kind: open, layer: Number(layer), head: Number(head), token: Number(token) };
  return { ...own, open, layer, head, token };
}

/** Starts a figure at the choices that it can make by itself, where they are in range. */
function withOwnChoices(header, choices) {
  if (header.view === "flow") return withFlowChoices(header, choices);
  const counts = { layer: header.shape?.[0], head: header.shape?.[1], step: header.steps?.length, frame: header.frames?.length };
  const own = {};
  for (const name of OWN_CHOICES[header.view] ?? []) {
    if (isIndex(choices[name], counts[name])) own[name] = Number(choices[name]);
  }
  Object.assign(header.view === "explorer" ? header.choices : header, own);
  return own;
}

async function show() {
  const asked = location.hash;
  const place = settled(readAddress());
  const { sheets, parts } = await load(place);
  const sheet = closest(sheets, place.choices);
  const { markup, payloads } = await readSheet(sheet, parts);
  if (location.hash !== asked) return;
  const sameView = shown?.page === place.page && shown.view === place.view;
  const { dataset: { name: focusedName } = {}, value: focusedValue } = document.activeElement ?? {};
  const unfolded = sameView ? [...main.querySelectorAll("details[open]")].map(({ dataset }) => dataset.name) : [];

  main.innerHTML = markup; // `sheets.py` has escaped all text
  for (const details of main.querySelectorAll("details")) details.open = unfolded.includes(details.dataset.name);
  const choices = Object.fromEntries(Object.entries(place.choices).filter(([name, value]) => sheet.state[name] === value));
  if (Object.keys(place.choices).some((name) => name in sheet.state && !(name in choices))) say(words.went_back);
  const previous = sameView ? places : new Map();
  places = new Map();
  for (const gap of main.querySelectorAll("[data-figure]")) {
    const { figure } = gap.dataset;
    const payload = payloads[figure];
    Object.assign(choices, withOwnChoices(payload.header, place.choices));
    places.set(figure, previous.get(figure) ?? html("div", { "data-figure": figure }));
    gap.replaceWith(places.get(figure));
    mountPayload(places.get(figure), payload, (changes) => fromFigure(payload.header, changes));
  }
  const recorded = (name) => [...new Set(sheets.map(({ state }) => state[name]))].filter((value) => value !== undefined);
  enliven(main, { ...sheet.state, view: place.view }, (name) => (name === "view" ? Object.keys(course[0][place.page]) : recorded(name)),
    { choose, refuse: () => say(words.needs_model) });
  const again = [...main.querySelectorAll("[data-name]")].filter(({ dataset }) => dataset.name === focusedName);
  (again.find(({ value }) => value === focusedValue) ?? again[0])?.focus({ preventScroll: true });

  if (!sameView) scrollTo(0, 0);
  shown = { ...place, choices };
  history.replaceState(null, "", address(shown));
  showFrame();
}

function showFrame() {
  sentences.selectedIndex = shown.sentence;
  for (const link of document.querySelectorAll("nav a")) {
    link.hash = `${link.dataset.page}?sentence=${shown.sentence}`;
    link.ariaCurrent = link.dataset.page === shown.page ? "page" : null;
    if (link.dataset.page === shown.page) heading.textContent = link.textContent;
  }
  Object.assign(main.dataset, { page: shown.page, shown: address(shown) });
}

function go(place) {
  location.hash = address(settled(place));
}

/** Makes `changes`, keeping as many of the other choices as some sheet has. With `afresh`, it keeps none. */
async function choose({ page, view, ...changes }, { afresh = false } = {}) {
  if (page) return go({ page, view, sentence: shown.sentence, choices: changes }); // a link leads to the closest sheet
  const place = settled({ ...shown, view: view ?? (afresh ? undefined : shown.view) });
  const { sheets } = await load(place);
  const kept = afresh ? {} : shown.choices;
  const sheet = closest(sheets, kept, changes);
  if (!sheet || (view && view !== place.view)) {
    say(words.needs_model);
    return false;
  }
  const lost = Object.keys(kept).some((name) => !(name in changes) && name in sheet.state && sheet.state[name] !== `${kept[name]}`);
  if (lost && !view) say(words.went_back);
  const others = Object.entries(kept).filter(([name, value]) => (sheet.state[name] ?? value) === value);
  go({ ...place, choices: { ...Object.fromEntries(others), ...changes } });
  return true;
}

/** A choice of null is taken out. */
function keepInAddress(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) delete shown.choices[name];
    else shown.choices[name] = `${value}`;
  }
  if (location.hash !== address(shown)) history.replaceState(null, "", address(shown));
}

async function fromFigure({ view, choices }, values) {
  const changes = Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null).map(([name, value]) => [name, `${value}`]));
  if (view === "explorer") keepInAddress(changes);
  else if (await choose(changes) === false && choices) redrawFigures(); // it has shown the choice as made
}

function redrawFigures() {
  places = new Map();
  show();
}

addEventListener("hashchange", show);
addEventListener("remember", (event) => {
  event.preventDefault();
  const { name, value } = event.detail;
  const kept = main.querySelector(".lab-flow") ? FLOW_CHOICES : ["step", "frame"];
  if (kept.includes(name)) keepInAddress({ [name]: value });
});
sentences.addEventListener("change", () => go({ ...shown, sentence: sentences.selectedIndex }));
menu.addEventListener("click", () => menu.setAttribute("aria-expanded", menu.getAttribute("aria-expanded") === "false"));
document.querySelector("nav").addEventListener("click", () => menu.setAttribute("aria-expanded", false));

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const setDark = (dark) => document.documentElement.classList.toggle("dark", dark);
function changeTheme(dark) {
  setDark(dark);
  redrawFigures();
}
darkSystem.addEventListener("change", ({ matches }) => changeTheme(matches));
document.querySelector("#theme").addEventListener("click", () => changeTheme(!document.documentElement.classList.contains("dark")));
setDark(darkSystem.matches);
show();
