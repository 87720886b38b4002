// A switch for every head, coloured by how much the loss changes without it.
import { moveFocus } from "./grid.js";
import { html, ramp, range, shade } from "./shared.js";

export default function switches(root, send) {
  root.classList.add("lab-switches");
  return (header) => {
    const { shapes, choices: { off }, changes, signed, words } = header;
    const colour = ramp(signed);
    const widest = Math.max(1e-6, ...Object.values(changes).map(Math.abs));
    const chosen = new Set(off.split(",").filter(Boolean));

    function tile(kind, layer, head) {
      const name = `${kind}.${layer}.${head}`;
      const button = html("button", { "data-name": name, "aria-pressed": chosen.has(name), tabindex: layer || head ? -1 : 0,
        "aria-label": `${words[kind]}, ${words.layer} ${layer}, ${words.head} ${head}`,
        style: name in changes ? shade(colour(0.5 + changes[name] / widest / 2)) : "",
        click() {
          if (!chosen.delete(name)) chosen.add(name);
          button.setAttribute("aria-pressed", chosen.has(name));
          send({ off: [...chosen].sort().join(",") });
        },
      }, changes[name]?.toFixed(2).replace("-0.00", "0.00") ?? "");
      return button;
    }

    root.replaceChildren(...Object.entries(shapes).map(([kind, [layers, heads]]) => html("div",
      { class: "lab-panel" }, html("p", {}, html("b", {}, words[kind]), ` ${words.grid}`),
      html("div", { class: "lab-grid", keydown: (event) => moveFocus(event.currentTarget, event),
        style: `grid-template-columns: repeat(${layers + 1}, auto)` },
        html("span"), ...range(layers).map((layer) => html("span", {}, layer)),
        ...range(heads).flatMap((head) => [html("span", {}, head), ...range(layers).map((layer) => tile(kind, layer, head))])))));
  };
}
