// Text boxes: Enter and Escape, and a sentence that has been typed but not yet sent.
import { afterEachRun } from "./streamlit.js";

const CONFIRMING_A_CANDIDATE = 229; // the key code of an input method's Enter, which Safari sends late
const SENTENCE = ".st-key-top textarea";
const PAGE_LINKS = "[data-testid=stSidebarNavLink], [data-testid=stPageLink-NavLink]";

/** @type {WeakSet<EventTarget>} */
const edited = new WeakSet();

/** What stands in the Sentence box, if the visitor typed it. The address may not have it yet. */
export function typedSentence() {
  const box = document.querySelector(SENTENCE);
  return box instanceof HTMLTextAreaElement && edited.has(box) ? box.value : undefined;
}

export function listenForEnter() {
  addEventListener("input", ({ target }) => target && edited.add(target), true);
  // The address then says what the sentence is.
  addEventListener("popstate", () => edited.delete(document.querySelector(SENTENCE) ?? document));
  addEventListener("keydown", takeKey, true);
}

/**
 * A change of page makes Streamlit drop the widgets of the old one, and with them a text that is still on its way.
 * So just after typing, a link to a page is followed through the server, which hears of the text first.
 * @param {(page: string) => void} goTo
 */
export function keepTypedOnLeaving(goTo) {
  let onItsWay = false;
  addEventListener("focusout", ({ target }) => (onItsWay ||= edited.has(target ?? document)), true);
  afterEachRun(() => (onItsWay = false));

  /** @param {MouseEvent} event */
  function follow(event) {
    const link = event.target instanceof Element && event.target.closest(PAGE_LINKS);
    const typing = edited.has(document.activeElement ?? document); // Safari leaves the focus in the box
    if (!(link instanceof HTMLAnchorElement && (onItsWay || typing))) return;
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    goTo(link.pathname.slice(new URL(".", document.baseURI).pathname.length) || "overview");
  }
  addEventListener("click", follow, true);
}

/** @param {KeyboardEvent} event */
function takeKey(event) {
  const box = event.target;
  if (!(box instanceof HTMLTextAreaElement || box instanceof HTMLInputElement)) return;
  if (event.isComposing || event.keyCode === CONFIRMING_A_CANDIDATE) {
    event.stopPropagation();
  } else if (event.key === "Escape" && box.matches("textarea") && edited.has(box)) {
    submit(box); // before a pop-up closes and takes the text with it
  } else if (event.key === "Enter" && box.matches(SENTENCE) && !event.shiftKey && !event.ctrlKey) {
    event.preventDefault();
    event.stopPropagation();
    submit(box);
    if (matchMedia("(pointer: coarse)").matches) box.blur(); // a phone's keyboard would cover the result
  }
}

/**
 * Streamlit takes a box of several lines on Ctrl+Enter.
 * @param {HTMLElement} box
 */
function submit(box) {
  box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true, cancelable: true }));
}
