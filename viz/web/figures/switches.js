// A switch for every head, coloured by how much the loss changes without it.
import { moveFocus } from "./grid.js";
import { saveButtons } from "../common/save.js";
import { html, isDark, ramp, range, shade, svg } from "../common/shared.js";
import { fixed, headName, joined } from "../common/text.js";

const [WIDTH, HEIGHT] = [60, 30]; // of a tile in a saved picture

/** One kind's tiles as a picture to save. `tile(layer, head)` gives its text and its colour, if it has one. */
function picture([layers, heads], tile, caption) {
  const text = (column, row, content, fill = "currentColor") =>
    svg("text", { x: (column + 1) * WIDTH, y: (row + 2.5) * HEIGHT, fill, "text-anchor": "middle" }, content);
  const tiles = range(layers).flatMap((layer) => range(heads).flatMap((head) => {
    const { label, rgb = [222, 230, 248] } = tile(layer, head);
    const box = { x: (layer + 0.5) * WIDTH + 2, y: (head + 2) * HEIGHT + 2, width: WIDTH - 4, height: HEIGHT - 4, rx: 4 };
    return [svg("rect", { ...box, fill: `rgb(${rgb})` }), text(layer, head, label, isDark(rgb) ? "#fff" : "#1c2030")];
  }));
  return svg("svg", { width: Math.max(layers + 0.5, 3) * WIDTH, height: (heads + 2) * HEIGHT, "font-size": 15 },
    svg("text", { y: HEIGHT / 2, fill: "currentColor" }, caption), ...tiles,
    ...range(layers).map((layer) => text(layer, -1, layer)), ...range(heads).map((head) => text(-0.75, head, head)));
}

export default function switches(root, send) {
  root.classList.add("lab-switches");
  return ({ shapes, choices: { off }, changes, scale, wording }) => {
    const colour = ramp(scale);
    const widest = Math.max(1e-6, ...Object.values(changes).map(Math.abs));
    const chosen = new Set(off.split(",").filter(Boolean));
    const look = (name) => (name in changes ? { label: fixed(changes[name], 2), rgb: colour(0.5 + changes[name] / widest / 2) } : { label: "" });

    function button(kind, layer, head) {
      const name = `${kind}.${layer}.${head}`;
      const { label, rgb } = look(name);
      return html("button", { "data-name": name, "aria-pressed": chosen.has(name), tabindex: layer || head ? -1 : 0,
        "aria-label": joined(headName({ kind, layer, head }, wording), label), style: rgb ? shade(rgb) : "",
        click({ currentTarget }) {
          if (!chosen.delete(name)) chosen.add(name);
          currentTarget.setAttribute("aria-pressed", chosen.has(name));
          root.dataset.off = [...chosen].sort().join(",");
          send({ off: root.dataset.off });
        },
      }, label);
    }

    function panel([kind, [layers, heads]]) {
      const tile = (layer, head) => {
        const name = `${kind}.${layer}.${head}`;
        return { ...look(name), label: (chosen.has(name) ? "✕ " : "") + look(name).label };
      };
      const title = joined(wording[kind], Object.keys(changes).length ? wording.importance : wording.switched_off);
      return html("div", { class: "lab-panel" }, html("p", {}, html("b", {}, wording[kind]), ` ${wording.grid}`),
        html("div", { class: "lab-grid", keydown: (event) => moveFocus(event.currentTarget, event),
          style: `grid-template-columns: repeat(${layers + 1}, auto)` },
        html("span"), ...range(layers).map((layer) => html("span", {}, layer)),
        ...range(heads).flatMap((head) => [html("span", {}, head), ...range(layers).map((layer) => button(kind, layer, head))])),
        saveButtons(() => picture([layers, heads], tile, wording.grid), () => title));
    }

    const scrolled = [...root.querySelectorAll(".lab-grid")].map((grid) => grid.scrollLeft);
    root.replaceChildren(...Object.entries(shapes).map(panel));
    root.querySelectorAll(".lab-grid").forEach((grid, i) => grid.scrollTo(scrolled[i] ?? 0, 0));
    root.dataset.off = off;
  };
}
