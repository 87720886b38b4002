// Token attribution: the input text, coloured once by each method of explanation, with its tokens lined up.
import { description } from "../common/description.js";
import { glossed, quoted } from "../common/gloss.js";
import { argmax, findAll, html, ramp, shade } from "../common/shared.js";
import { filled, fixed } from "../common/text.js";

/**
 * As `figures/explanations.py` makes them.
 * @typedef {{title: string, note: string, values: number[], signed: boolean}} Colouring
 * @typedef {import("../common/main.js").Header & {tokens: string[], lines: Colouring[], signed: string[]}} ColouredHeader
 */

/**
 * @param {Colouring} colouring
 * @param {ColouredHeader} header
 */
function line({ title, note, values, signed: isSigned }, { tokens, signed, scale, glosses }) {
  const colour = ramp(isSigned ? signed : scale);
  const largest = Math.max(1e-6, ...values.map(Math.abs));
  const chips = tokens.map((label, position) => {
    const value = values[position];
    const known = value !== undefined;
    const style = known ? shade(colour(isSigned ? 0.5 + value / largest / 2 : value / largest)) : "";
    const number = known ? fixed(value, largest < 10 ? 2 : 1) : "…";
    return html("span", { "data-position": position, style }, ...glossed(label, glosses), html("small", {}, number));
  });
  return html("section", {}, html("p", {}, html("b", {}, title), html("small", {}, note)), html("div", {}, ...chips));
}

/**
 * @param {ColouredHeader} header
 * @returns {import("../common/description.js").Numbers}
 */
function numbers({ tokens, lines, glosses, wording }) {
  const findings = lines
    .filter(({ values }) => values.length)
    .map(({ title, values }) => {
      const most = argmax(values);
      return filled(wording.method_finding, {
        method: title,
        token: quoted(tokens[most], glosses),
        value: fixed(values[most], 2),
      });
    });
  return {
    summary: findings.length
      ? filled(wording.methods_summary, { findings: findings.join(wording.list_separator) })
      : "",
    caption: wording.each_token,
    corner: wording.token,
    rows: tokens,
    columns: lines.map(({ title }) => title),
    cell: (row, column) => (lines[column].values.length ? fixed(lines[column].values[row], 3) : ""),
  };
}

/** @param {HTMLElement} root */
export default function coloured(root) {
  let [marked, count] = [-1, 0];

  /**
   * Frames that token in every line.
   * @param {number} position
   */
  function mark(position) {
    marked = position;
    for (const token of findAll(root, "[data-position]"))
      token.classList.toggle("marked", token.dataset.position === `${position}`);
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    mark(Math.max(0, Math.min(marked + move, count - 1)));
  }

  const pointerover = (/** @type {{target: Element}} */ { target }) =>
    mark(Number(target.closest("[data-position]")?.getAttribute("data-position") ?? -1));
  const leave = () => mark(-1);
  const box = html("div", {
    class: "lab-coloured",
    tabindex: 0,
    role: "group",
    keydown,
    pointerover,
    pointerleave: leave,
    blur: leave,
  });
  const { element, describe } = description();
  root.replaceChildren(box, element);

  return (/** @type {ColouredHeader} */ header) => {
    count = header.tokens.length;
    box.ariaLabel = header.wording.each_token;
    box.replaceChildren(...header.lines.map((each) => line(each, header)));
    describe(header, () => numbers(header));
  };
}
