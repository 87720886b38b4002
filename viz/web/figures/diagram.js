// Shows the architecture diagram that `figures/diagram.py` drew and escaped. A click on a block opens its lesson.
import { description } from "../common/description.js";
import { saveButtons } from "../common/save.js";
import { html } from "../common/shared.js";

/** @import { Header, Send } from "../common/main.js" */

/** @typedef {{title: string, summary: string, columns: string[], blocks: string[][]}} DiagramWords */
/** @typedef {Header & {svg: string, words: DiagramWords}} DiagramHeader */

/** @type {(root: HTMLElement, send: Send) => (header: DiagramHeader) => void} */
export default function diagram(root, send) {
  /** @param {{target: Element}} event */
  function follow({ target }) {
    const link = target.closest("[data-link]")?.getAttribute("data-link");
    if (!link) return;
    const [page, query] = link.split("?");
    send({ page, ...Object.fromEntries(new URLSearchParams(query)) });
  }
  const keydown = (/** @type {{key: string, target: Element}} */ event) => event.key === "Enter" && follow(event);
  const box = html("div", { class: "lab-scroll", click: follow, keydown });
  const numbers = description();
  const saving = saveButtons(
    () => /** @type {SVGSVGElement} */ (box.firstChild),
    () => root.dataset.title ?? "",
  );
  root.classList.add("lab-diagram", "lab-panel");
  root.replaceChildren(box, saving, numbers.element);
  let shown = "";
  return (header) => {
    const { svg, words } = header;
    const { summary, blocks } = words;
    const title = words.title || header.wording.architecture;
    const [corner, ...columns] = words.columns;
    // A block must outlast a click on it, which may begin with the sending of a typed sentence.
    if (svg !== shown) box.innerHTML = svg;
    shown = svg;
    root.dataset.title = title;
    const rows = blocks.map(([name]) => name);
    numbers.describe(header, () => ({
      summary,
      caption: title,
      corner,
      columns,
      rows,
      cell: (row, column) => blocks[row][column + 1],
    }));
  };
}
