// Clear buttons that lie over the canvas, so that a mouse, a finger, a keyboard and a screen reader can all use it.
import { keyStackOf, stackOf } from "./data.js";
import { memoryY } from "./memory.js";
import { blockTitle } from "./stack.js";
import { html, range } from "../common/shared.js";

function target(label, [left, top, width, height], listeners) {
  const style = Object.entries({ left, top, width, height })
    .map(([name, size]) => `${name}: calc(${size}px * var(--zoom))`)
    .join(";");
  return html("button", { type: "button", "aria-label": label, style, ...listeners });
}

/** The page that teaches a block, at the same layer and token. */
function lessonOf(pass, stack, { type, layer, kind, site }, token) {
  if (kind) return { page: "attention", kind, layer, token };
  if (type === "input") return { page: "positions" };
  if (type === "output") return pass.facts.generates ? { page: "decode" } : { page: "layers", view: "lens" };
  return {
    page: "layers",
    view: type === "ffn" && pass.has(`${site}.hidden`) ? "ffn" : "block",
    stack: stack.name,
    layer: layer ?? stack.layers - 1,
    token,
  };
}

function stackTargets(pass, stack, place, { point, pin, unfold, open, visit, tokenIn }) {
  const width = place.right - place.inner;
  const found = [];
  for (const layer of [-1, ...range(stack.layers)]) {
    const inside = place.blocks.filter((_, i) => stack.blocks[i].layer === layer);
    if (inside[0].open) continue;
    const [top, bottom] = [inside.at(-1).top - inside.at(-1).row / 2, inside[0].bottom];
    const label = layer < 0 ? blockTitle(pass, stack, stack.blocks[0]) : pass.word("layer", { layer });
    const click = () => unfold(stack.name, layer);
    found.push(
      target(`${pass.word(stack.name)}: ${label}`, [place.left, top, place.width, bottom - top], {
        click,
        title: pass.word("unfold"),
      }),
    );
  }
  stack.blocks.forEach((block, i) => {
    const { top, bottom, open: shown } = place.blocks[i];
    if (!shown) return;
    const opens = block.kind && block.layer < pass.openable(block.kind);
    const click = () =>
      opens ? open(block.kind, block.layer) : visit(lessonOf(pass, stack, block, tokenIn(stack.name)));
    const label = `${pass.word(stack.name)}: ${blockTitle(pass, stack, block)}`;
    found.push(
      target(label, [place.inner, top, width, bottom - top], { click, title: pass.word(opens ? "open" : "lesson") }),
    );
  });
  const { chips, height } = place.tokens;
  chips.forEach(({ x, width: wide }, lane) => {
    if (x > place.left + place.width) return;
    found.push(
      target(
        stack.labels[lane],
        [x - wide / 2 - 1, place.bottom, wide + 2, height + 6],
        tokenListeners(stack.name, lane, point, pin),
      ),
    );
  });
  return found;
}

function tokenListeners(stack, lane, point, pin) {
  const enter = (event) => event.pointerType !== "touch" && point({ stack, lane });
  const leave = () => point(undefined);
  const focus = (event) => event.target.matches(":focus-visible") && point({ stack, lane });
  return {
    class: "token",
    pointerenter: enter,
    pointerleave: leave,
    focus,
    blur: leave,
    click: () => pin({ stack, lane }),
  };
}

export function pictureTargets(pass, layout, actions) {
  const inView = Object.values(pass.stacks).filter(
    (stack) => layout[stack.name].left >= 0 && (stack === pass.first || !layout.closeUp),
  );
  const found = inView.flatMap((stack) => stackTargets(pass, stack, layout[stack.name], actions));
  const { memory } = layout;
  if (memory && !layout.closeUp) {
    pass.first.labels.forEach((label, lane) => {
      const box = [memory.left, memoryY(memory, lane - 0.5), memory.width, memory.pitch];
      found.push(
        target(`${pass.word("memory_title")}: ${label}`, box, {
          ...tokenListeners("encoder", lane, actions.point, actions.pin),
          tabindex: -1,
        }),
      );
    });
  }
  return found;
}

/** A click on a map chooses its head. On the head that is open already, it chooses a query. */
export function headTargets(pass, opened, place, choose) {
  const queries = pass.stacks[stackOf(opened.kind)].labels.length;
  return place.maps.map(({ x, y, side }, head) =>
    target(pass.word("head", { head }), [x, y, side, side], {
      "aria-pressed": head === opened.head,
      click(event) {
        const row = Math.floor((queries * event.offsetY) / event.target.offsetHeight);
        choose(head === opened.head && event.detail ? { token: Math.min(Math.max(row, 0), queries - 1) } : { head });
      },
    }),
  );
}

export function headToolbar(pass, opened, { choose, close, visit }) {
  const { kind, layer, head, token } = opened;
  const stack = pass.stacks[stackOf(kind)];
  function menu(name, label, options) {
    const items = options.map((text, i) =>
      html("option", i === opened[name] ? { value: i, selected: "" } : { value: i }, text),
    );
    const change = (event) => choose({ [name]: Number(event.target.value) });
    return html(
      "label",
      { class: name },
      label,
      html("select", { change, "aria-label": pass.word(`choose_${name}`) }, ...items),
    );
  }
  const link = (word, page) =>
    html(
      "button",
      { type: "button", class: "link", click: () => visit({ page, kind, layer, head, token }) },
      `${pass.word(word)} ↗`,
    );
  return html(
    "div",
    { class: "lab-flow-toolbar" },
    html("b", {}, blockTitle(pass, stack, { type: keyStackOf(kind) === stack.name ? "self" : "cross" })),
    menu(
      "layer",
      "",
      range(pass.openable(kind)).map((each) => pass.word("layer", { layer: each })),
    ),
    menu("token", pass.word("choose_token"), stack.labels),
    link("lesson_attention", "attention"),
    link("lesson_head", "inside-a-head"),
    html(
      "button",
      { type: "button", class: "close", "aria-label": pass.word("close"), title: pass.word("close"), click: close },
      "✕",
    ),
  );
}
