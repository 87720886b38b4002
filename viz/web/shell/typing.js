// Enter and Escape in text boxes.

const CONFIRMING_A_CANDIDATE = 229; // the key code of an input method's Enter, which Safari sends late

export function listenForEnter() {
  addEventListener("keydown", (event) => {
    const box = event.target;
    if (!box.matches("textarea, input")) return;
    if (event.isComposing || event.keyCode === CONFIRMING_A_CANDIDATE) {
      event.stopPropagation();
    } else if (event.key === "Escape" && box.matches("textarea")) {
      submit(box); // before a pop-up closes and takes the text with it
    } else if (event.key === "Enter" && box.closest(".st-key-top textarea") && !event.shiftKey && !event.ctrlKey) {
      event.preventDefault();
      event.stopPropagation();
      submit(box);
    }
  }, true);
}

/** Streamlit takes a box of several lines on Ctrl+Enter. */
const submit = (box) => box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true, cancelable: true }));
