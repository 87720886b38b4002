// The architecture. `diagram.py` has drawn it and escaped its text; a block opens its lesson.
import { pngButton } from "./save.js";
import { html } from "./shared.js";

export default function diagram(root, send) {
  function follow({ target }) {
    const link = target.closest("[data-link]")?.dataset.link;
    if (!link) return;
    const [page, query] = link.split("?");
    send({ page, ...Object.fromEntries(new URLSearchParams(query)) });
  }
  const box = html("div", { click: follow, keydown: (event) => event.key === "Enter" && follow(event) });
  root.classList.add("lab-diagram", "lab-panel");
  root.replaceChildren(box, html("div", { class: "lab-tools" }, pngButton(() => box.firstChild, "architecture")));
  return (header) => {
    box.innerHTML = header.svg;
  };
}
