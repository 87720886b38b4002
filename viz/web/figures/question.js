// "Why … and not …?": a click on a token chooses the prediction, or what it is compared with.
import { glossed } from "../common/gloss.js";
import { html } from "../common/shared.js";

/**
 * As `figures/explanations.py` makes them.
 * @typedef {{label: string, note: string, chosen: boolean, choices: import("../common/main.js").Choices}} Option
 * @typedef {{title: string, options: Option[]}} Row
 * @typedef {import("../common/main.js").Header & {rows: Row[], score: string}} QuestionHeader
 */

/**
 * @param {HTMLElement} root
 * @param {import("../common/main.js").Send} send
 */
export default function question(root, send) {
  root.classList.add("lab-question");

  /**
   * @param {Row} row
   * @param {string} name
   * @param {QuestionHeader} header
   */
  function row({ title, options }, name, { glosses }) {
    const buttons = options.map(({ label, note, chosen }, i) =>
      html(
        "button",
        { "aria-pressed": chosen, click: () => choose(i) },
        ...glossed(label, glosses),
        note && html("small", {}, note),
      ),
    );
    /** @param {number} chosen */
    function choose(chosen) {
      for (const [i, button] of buttons.entries()) button.ariaPressed = `${i === chosen}`;
      send(options[chosen].choices);
    }
    return [html("b", {}, title), html("div", { class: name, role: "group", "aria-label": title }, ...buttons)];
  }

  return (/** @type {QuestionHeader} */ header) => {
    const [answers, rivals] = [row(header.rows[0], "answers", header), row(header.rows[1], "rivals", header)];
    rivals[1].append(html("output", {}, header.score));
    root.replaceChildren(...answers, ...rivals);
  };
}
