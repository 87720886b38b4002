// A block's parts from the bottom up. New parts grow into place, and those that have gone are struck out.
import { description } from "../common/description.js";
import { html } from "../common/shared.js";

/** @typedef {{label: string, kind: string, was: string, state: string}} Part */
/** @typedef {import("../common/main.js").Header & {parts: Part[], title: string, words: Record<string, string>}} Block */

/** @param {HTMLElement} root */
export default function block(root) {
  const [heading, list] = [html("p"), html("ol")];
  const { element, describe } = description();
  root.classList.add("lab-block");
  root.replaceChildren(heading, list, element);

  return (/** @type {Block} */ header) => {
    const { parts, title, words } = header;
    heading.textContent = title;
    const item = (/** @type {Part} */ { label, kind, was, state }) =>
      html(
        "li",
        { class: `${kind} ${state}` },
        state === "gone" ? html("s", {}, label) : label,
        state === "changed" ? html("s", {}, was) : "",
      );
    list.replaceChildren(...parts.map(item));
    describe(header, () => ({
      summary: words.summary,
      caption: title,
      corner: "",
      rows: parts.map(({ label }) => label),
      columns: [words.state],
      cell: (row) => words[parts[row].state],
    }));
  };
}
