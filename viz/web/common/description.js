// What a figure shows, for those who cannot see it: one computed sentence, and a table of its numbers.
// Neither slows the drawing. The sentence is worked out afterwards, and the table when it is opened.
import { glossed } from "./gloss.js";
import { html, range } from "./shared.js";
import { filled } from "./text.js";

const WAIT_MS = 120; // after the last drawing, so that an animation is described only where it stops
const [MOST_ROWS, MOST_COLUMNS] = [50, 25]; // at a time; lists above the table choose which

/**
 * @typedef {object} Numbers
 * @property {string} summary one sentence, computed from the numbers
 * @property {string} caption
 * @property {string} corner what the rows are
 * @property {string[]} rows a label for each
 * @property {string[]} columns
 * @property {(row: number, column: number) => string | string[]} cell several texts stand side by side
 */

/** @typedef {Pick<import("./main.js").Header, "wording" | "glosses">} Reader */

/**
 * Returns the `element` to put after a figure, and `describe(header, numbers)` to call at each drawing.
 */
export function description() {
  const sentence = html("p", { class: "lab-summary" });
  const [opener, pages] = [html("summary"), html("div", { class: "lab-pages" })];
  const box = html("div", { class: "lab-table", tabindex: 0, role: "group" });
  const details = html("details", { toggle: () => refresh() }, opener, pages, box);
  const element = html("div", { class: "lab-numbers" });
  let refresh = () => {};
  let timer = 0;

  /**
   * @param {Reader} reader
   * @param {Numbers} numbers
   */
  function show({ wording, glosses }, numbers) {
    sentence.textContent = numbers.summary;
    box.ariaLabel = numbers.caption;
    if (!details.open) return box.replaceChildren();
    const draw = () => box.replaceChildren(table(numbers, Number(rows.value), Number(columns.value), glosses));
    const rows = pageList(numbers.rows.length, MOST_ROWS, wording.table_rows, draw);
    const columns = pageList(numbers.columns.length, MOST_COLUMNS, wording.table_columns, draw);
    pages.replaceChildren(...[rows, columns].filter((list) => list.length > 1));
    draw();
  }

  /**
   * @param {Reader} reader
   * @param {() => Numbers} numbers
   */
  function describe(reader, numbers) {
    if (!element.firstChild) element.append(sentence, details);
    if (opener.textContent !== reader.wording.table) opener.textContent = reader.wording.table;
    refresh = () => show(reader, numbers());
    clearTimeout(timer);
    timer = setTimeout(refresh, WAIT_MS);
  }

  return { element, describe };
}

/**
 * A choice among "Rows 0 to 49", "Rows 50 to 99" and so on. Its value is the first of them.
 * @param {number} count
 * @param {number} size
 * @param {string} name
 * @param {() => void} change
 */
function pageList(count, size, name, change) {
  const span = (/** @type {number} */ first, /** @type {number} */ end) => filled(name, { first, last: end - 1 });
  const options = range(Math.ceil(count / size)).map((page) =>
    html("option", { value: page * size }, span(page * size, Math.min(count, (page + 1) * size))),
  );
  return html("select", { "aria-label": span(0, count), change }, ...options);
}

/**
 * @param {Numbers} numbers
 * @param {number} top the first row to show
 * @param {number} left the first column
 * @param {import("./gloss.js").Glosses} glosses
 */
function table({ caption, corner, rows, columns, cell }, top, left, glosses) {
  const shown = columns.slice(left, left + MOST_COLUMNS);
  const heading = (/** @type {string} */ label, scope = "col") => html("th", { scope }, ...glossed(label, glosses));
  const body = rows.slice(top, top + MOST_ROWS).map((label, i) => {
    const cells = shown.map((_, j) =>
      html("td", {}, ...[cell(top + i, left + j)].flat().flatMap((text) => [...glossed(text, glosses), " "])),
    );
    return html("tr", {}, heading(label, "row"), ...cells);
  });
  const head = html("tr", {}, corner ? heading(corner) : html("td"), ...shown.map((label) => heading(label)));
  return html("table", {}, html("caption", {}, caption), html("thead", {}, head), html("tbody", {}, ...body));
}
