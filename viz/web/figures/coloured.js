// One text, coloured once by each method. A token is equally wide in every line, so they line up.
import { html, ramp, shade } from "../common/shared.js";
import { fixed } from "../common/text.js";

export default function coloured(root) {
  root.classList.add("lab-coloured");

  function mark(position) {
    for (const token of root.querySelectorAll("[data-position]")) token.classList.toggle("marked", token.dataset.position === position);
  }
  root.addEventListener("pointerover", ({ target }) => mark(target.closest("[data-position]")?.dataset.position));
  root.addEventListener("pointerleave", () => mark());

  return ({ tokens, lines, signed, scale }) => {
    function line({ title, note, values, signed: isSigned }) {
      const colour = ramp(isSigned ? signed : scale);
      const largest = Math.max(1e-6, ...values.map(Math.abs));
      const chips = tokens.map((label, position) => {
        const value = values[position];
        const known = value !== undefined;
        const style = known ? shade(colour(isSigned ? 0.5 + value / largest / 2 : value / largest)) : "";
        const number = known ? fixed(value, largest < 10 ? 2 : 1) : "…";
        return html("span", { "data-position": position, style }, html("bdi", {}, label), html("small", {}, number));
      });
      return html("section", {}, html("p", {}, html("b", {}, title), html("small", {}, note)), html("div", {}, ...chips));
    }
    root.replaceChildren(...lines.map(line));
  };
}
