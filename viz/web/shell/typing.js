// Text boxes: Enter and Escape, and a sentence that has been typed but not yet sent.

const CONFIRMING_A_CANDIDATE = 229; // the key code of an input method's Enter, which Safari sends late
const SENTENCE = ".st-key-top textarea";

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
