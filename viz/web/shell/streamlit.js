// Mends Streamlit's page: translates its words, keeps its theme on every path, announces sliders' values,
// closes the sidebar on phones and redraws after a lost connection. It relies on that page's markup.
import { afterPaint, find } from "../common/shared.js";

const ITS_OWN_WORDS = [
  "[role=menu]",
  "[role=listbox]",
  "[data-testid=stMainMenuPopover]",
  "[data-testid=stFileUploader]",
  "[data-testid=stDialog]",
  "[data-testid=stStatusWidget]",
  "[data-testid=stTooltipContent]",
].join();
const ANY_ENDING = "…";

/** @type {[string, string][]} */
let translations = [];
const translator = new MutationObserver(translate);

export const mainArea = () => find(document, "[data-testid=stMain]");

/**
 * Calls `action` whenever an attribute of Streamlit's app takes that value.
 * @param {string} attribute
 * @param {string} value
 * @param {() => void} action
 */
function whenApp(attribute, value, action) {
  const app = find(document, `[${attribute}]`);
  const observer = new MutationObserver(() => app.getAttribute(attribute) === value && action());
  observer.observe(app, { attributeFilter: [attribute] });
}

/** @param {() => void} action */
export function afterEachRun(action) {
  whenApp("data-test-script-state", "notRunning", action);
  // The first run may have ended before this script arrived.
  if (document.querySelector("[data-test-script-state=notRunning]")) action();
}

/** @param {{paths: string[], embedded: boolean}} settings */
export function adaptStreamlit({ paths, embedded }) {
  // A restarted server, or another replica, knows no widget until it has drawn the page once.
  whenApp("data-test-connection-state", "CONNECTED", () => dispatchEvent(new PopStateEvent("popstate")));
  if (!embedded) shareTheme(paths); // a frame on another site may be refused storage
  addEventListener("click", closeSidebarOnPhones, true);
  afterEachRun(() => afterPaint(announceSliderValues));
  // page.css gives each slider an empty animation, whose start tells that the slider has appeared.
  for (const type of ["animationstart", "keyup", "input"])
    addEventListener(type, () => afterPaint(announceSliderValues));
}

/** A slider over a few values counts its stops, and would announce 10 where it shows 1024. */
function announceSliderValues() {
  for (const slider of document.querySelectorAll("[data-testid=stSlider]")) {
    const [lowest, highest] = slider.querySelector("[data-testid=stSliderTickBar]")?.children ?? [];
    const now = slider.querySelector("[data-testid=stSliderThumbValue]");
    for (const [name, label] of Object.entries({ valuemin: lowest, valuemax: highest, valuenow: now })) {
      if (label?.textContent) slider.querySelector("input")?.setAttribute(`aria-${name}`, label.textContent);
    }
  }
}

/**
 * Sets the page's language, and translates the few words that Streamlit has only in English.
 * @param {string} language
 * @param {Record<string, string>} table
 */
export function speak(language, table) {
  document.documentElement.lang = language;
  translations = Object.entries(table);
  translator.disconnect();
  if (!translations.length) return;
  translator.observe(document.body, { childList: true, subtree: true, characterData: true });
  translate();
}

function translate() {
  for (const part of document.querySelectorAll(ITS_OWN_WORDS)) {
    const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = /** @type {Text} */ (walker.currentNode);
      if (node.parentElement?.closest("[role=option][data-key]")) continue; // our own: a token may be "Light"
      const [, translation] = translations.find(([english]) => matches(node.data, english)) ?? [];
      if (translation && !matches(node.data, translation)) node.data = translation;
    }
  }
}

/** @type {(text: string, pattern: string) => boolean} */
const matches = (text, pattern) =>
  pattern.endsWith(ANY_ENDING) ? text.startsWith(pattern.slice(0, -1)) : text === pattern;

/**
 * Streamlit stores the theme under the path at which the tab was opened. Every path gets a copy.
 * @param {string[]} paths
 */
function shareTheme(paths) {
  /** @param {string} address */
  const key = (address) => `stActiveTheme-${new URL(address, document.baseURI).pathname}-v2`;
  const own = key(performance.getEntriesByType("navigation")[0].name);
  const others = paths.map((path) => key(path || "."));
  let shared = localStorage.getItem(own);
  function share() {
    const theme = localStorage.getItem(own);
    if (theme === shared) return;
    shared = theme;
    for (const other of others) theme ? localStorage.setItem(other, theme) : localStorage.removeItem(other);
  }
  addEventListener("click", () => setTimeout(share, 100), true);
  addEventListener("pagehide", share);
}

/**
 * On a phone the sidebar covers the page, so it closes once something in it has been chosen.
 * @param {Event} event
 */
function closeSidebarOnPhones({ target }) {
  const choices = "[data-testid=stSidebarNavLink], [class*=choice-lang] button, [class*=choice-gloss] label";
  if (!(target instanceof Element && target.closest(choices) && matchMedia("(max-width: 768px)").matches)) return;
  setTimeout(() => {
    const button = "[data-testid=stSidebar][data-collapsed=false] [data-testid=stSidebarCollapseButton] button";
    /** @type {HTMLElement | null} */ (document.querySelector(button))?.click();
  }, 50);
}
