// The architecture. `diagram.py` has drawn it and escaped its text; a block opens its lesson.
import { saveButtons } from "../common/save.js";
import { html } from "../common/shared.js";

export default function diagram(root, send) {
  function follow({ target }) {
    const link = target.closest("[data-link]")?.dataset.link;
    if (!link) return;
    const [page, query] = link.split("?");
    send({ page, ...Object.fromEntries(new URLSearchParams(query)) });
  }
  const box = html("div", { class: "lab-scroll", click: follow, keydown: (event) => event.key === "Enter" && follow(event) });
  root.classList.add("lab-diagram", "lab-panel");
  root.replaceChildren(box, saveButtons(() => box.firstChild, () => root.dataset.title));
  return (header) => {
    box.innerHTML = header.svg;
    root.dataset.title = header.wording.architecture;
  };
}
