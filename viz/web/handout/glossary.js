// Opens the handout's glossary: from the menu, or at a term from a link in a lesson's text.
import { find, findAll } from "../common/shared.js";

export function listenForGlossary() {
  const dialog = /** @type {HTMLDialogElement} */ (find(document, "dialog"));
  find(document, "#open-glossary").addEventListener("click", () => dialog.showModal());
  document.addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a[href^='#term-']");
    if (event.target === dialog) dialog.close(); // a click beside it
    if (!link) return;
    event.preventDefault(); // the address keeps the lesson
    dialog.showModal();
    const [term] = findAll(dialog, `${link.getAttribute("href")}`);
    term?.focus();
    term?.scrollIntoView({ block: "center" });
  });
}
