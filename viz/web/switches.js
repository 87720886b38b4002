// A switch for every head, coloured by how much the loss changes without it.
import { html, ramp, range, shade } from "./shared.js";

export function switches(root, send) {
  root.classList.add("lab-switches");
  let awaited;
  return (header) => {
    const { shapes, off, changes, signed, words } = header;
    // The server echoes each click. An echo of an earlier one must not undo a later one.
    if (awaited !== undefined && awaited !== off.join(",")) return;
    awaited = undefined;
    const colour = ramp(signed);
    const widest = Math.max(1e-6, ...Object.values(changes).map(Math.abs));
    const chosen = new Set(off);

    function tile(kind, layer, head) {
      const name = `${kind}.${layer}.${head}`;
      const button = html("button", { "data-name": name, "aria-pressed": chosen.has(name),
        "aria-label": `${words[kind]}, ${words.layer} ${layer}, ${words.head} ${head}`,
        style: name in changes ? shade(colour(0.5 + changes[name] / widest / 2)) : "",
        click() {
          if (!chosen.delete(name)) chosen.add(name);
          button.setAttribute("aria-pressed", chosen.has(name));
          awaited = [...chosen].sort().join(",");
          send({ off: awaited });
        },
      }, changes[name]?.toFixed(2).replace("-0.00", "0.00") ?? "");
      return button;
    }

    root.replaceChildren(...Object.entries(shapes).map(([kind, [layers, heads]]) => html("div",
      { class: "lab-panel" }, html("p", {}, html("b", {}, words[kind]), ` ${words.grid}`),
      html("div", { class: "lab-grid", style: `grid-template-columns: repeat(${layers + 1}, auto)` },
        html("span"), ...range(layers).map((layer) => html("span", {}, layer)),
        ...range(heads).flatMap((head) => [html("span", {}, head), ...range(layers).map((layer) => tile(kind, layer, head))])))));
  };
}
