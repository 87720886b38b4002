// Transparent buttons over the canvas, so that a mouse, a finger, a keyboard and a screen reader can all use it.
import { languageOf, withGloss } from "../common/gloss.js";
import { html, range } from "../common/shared.js";
import { memoryY } from "./memory.js";
import { clamp } from "./motion.js";
import { blockTitle } from "./stack.js";

/** @import { Choices } from "../common/main.js" */
/** @import { Attributes } from "../common/shared.js" */
/** @import { HeadLayout } from "./head-layout.js" */
/** @import { Layout, StackPlace } from "./layout.js" */
/** @import { Block, Kind, Lane, Opened, Pass, Stack, StackName } from "./pass.js" */
/** @import { Box } from "./shapes.js" */

/**
 * @typedef {object} Actions what a visitor can do in the picture
 * @property {(token: Lane | undefined) => void} point
 * @property {(token: Lane) => void} pin keeps a token's path lit, or lets it go
 * @property {(stack: StackName, layer: number) => void} unfold
 * @property {() => void} turn on a phone, from one stack to the other
 * @property {(kind: Kind, layer: number) => void} open
 * @property {(choices: Partial<Opened>) => void} choose in the opened block
 * @property {() => void} close
 * @property {(link: Choices) => void} visit another page
 * @property {(stack: StackName) => number} tokenIn the token that a block or a lesson opens at
 */

/** @type {(label: string, box: Box, attributes: Attributes) => HTMLElement} */
function button(label, [left, top, width, height], attributes) {
  const sizes = Object.entries({ left, top, width, height }).map(
    ([name, size]) => `${name}: calc(${size}px * var(--zoom))`,
  );
  return html("button", { type: "button", "aria-label": label, style: sizes.join(";"), ...attributes });
}

/**
 * The page that teaches a block, at the same layer and token.
 * @type {(pass: Pass, stack: Stack, block: Block, token: number) => Choices}
 */
function lessonOf(pass, stack, { type, layer, kind, site }, token) {
  if (kind) return { page: "attention", kind, layer, token };
  if (type === "input") return { page: "positions" };
  if (type === "output")
    return pass.facts.generates || pass.facts.classifies ? { page: "decode" } : { page: "layers", view: "lens" };
  const view = type === "ffn" && pass.has(`${site}.hidden`) ? "ffn" : "block";
  return { page: "layers", view, stack: stack.name, layer: Math.min(layer, stack.layers - 1), token };
}

/** @type {(pass: Pass, token: Lane, actions: Actions) => Attributes} */
function tokenAttributes(pass, token, { point, pin }) {
  const label = pass.stackOf(token.stack).labels[token.lane];
  return {
    class: "token",
    title: withGloss(label, pass.glosses),
    pointerenter: (/** @type {PointerEvent} */ event) => event.pointerType !== "touch" && point(token),
    pointerleave: () => point(undefined),
    focus: (/** @type {{target: Element}} */ { target }) => target.matches(":focus-visible") && point(token),
    blur: () => point(undefined),
    click: () => pin(token),
  };
}

/** @type {(pass: Pass, stack: Stack, place: StackPlace, actions: Actions) => HTMLElement[]} */
function stackButtons(pass, stack, place, actions) {
  const named = (/** @type {string} */ part) => `${pass.word(stack.name)}: ${part}`;
  const { chips, height } = place.tokens;
  const tokens = chips.flatMap(({ x, width }, lane) => {
    if (x > place.left + place.width) return [];
    const label = stack.labels[lane];
    const attributes = { ...tokenAttributes(pass, { stack: stack.name, lane }, actions), ...languageOf(label) };
    return button(label, [x - width / 2 - 1, place.bottom, width + 2, height + 6], attributes);
  });
  const foldedLayers = [-1, ...range(stack.layers)].flatMap((layer) => {
    const inside = place.blocks.filter((_, i) => stack.blocks[i].layer === layer);
    const [lowest, highest] = [inside[0], inside[inside.length - 1]];
    if (lowest.open) return [];
    const top = highest.top - highest.row / 2;
    const label = named(layer < 0 ? blockTitle(pass, stack, "input") : pass.word("layer", { layer }));
    const click = () => actions.unfold(stack.name, layer);
    return button(label, [place.left, top, place.width, lowest.bottom - top], { click, title: pass.word("unfold") });
  });
  const blocks = stack.blocks.flatMap((block, i) => {
    const { top, bottom, open } = place.blocks[i];
    if (!open) return [];
    const kind = pass.canOpen(block) ? block.kind : undefined;
    const click = () =>
      kind ? actions.open(kind, block.layer) : actions.visit(lessonOf(pass, stack, block, actions.tokenIn(stack.name)));
    const title = pass.word(kind ? "open" : "lesson");
    return button(
      named(blockTitle(pass, stack, block.type)),
      [place.inner, top, place.right - place.inner, bottom - top],
      { click, title },
    );
  });
  return [...tokens, ...foldedLayers, ...blocks];
}

/** @type {(pass: Pass, layout: Layout, actions: Actions) => HTMLElement[]} */
export function modelButtons(pass, { stacks, memory, closeUp }, actions) {
  const inView = pass.stacks.filter((stack) => stacks[stack.name].left >= 0 && (stack === pass.first || !closeUp));
  const found = inView.flatMap((stack) => stackButtons(pass, stack, stacks[stack.name], actions));
  if (!memory || closeUp) return found;
  const tabindex = inView.includes(pass.first) ? -1 : 0; // the encoder's own tokens do the same
  const rows = pass.first.labels.map((label, lane) =>
    button(
      `${pass.word("memory_title")}: ${label}`,
      [memory.left, memoryY(memory, lane - 0.5), memory.width, memory.pitch],
      {
        ...tokenAttributes(pass, { stack: "encoder", lane }, actions),
        tabindex,
      },
    ),
  );
  return [...found, ...rows];
}

/**
 * A click on a map chooses its head. On the head that is open already it chooses a query, as the toolbar does.
 * @type {(pass: Pass, opened: Opened, place: HeadLayout, actions: Actions) => HTMLElement[]}
 */
export function headButtons(pass, opened, place, { choose }) {
  const queries = pass.stackOf(opened.kind).labels.length;
  return place.maps.map(({ x, y, side }, head) =>
    button(pass.word("head", { head }), [x, y, side, side], {
      "aria-pressed": head === opened.head,
      click(/** @type {MouseEvent & {target: HTMLElement}} */ { offsetY, target, detail: clicks }) {
        const token = clamp(Math.floor((queries * offsetY) / target.offsetHeight), 0, queries - 1);
        choose(head === opened.head && clicks ? { token } : { head });
      },
    }),
  );
}

/** @type {(pass: Pass, opened: Opened) => string} */
export const openedTitle = (pass, { kind }) => blockTitle(pass, pass.stackOf(kind), kind === "cross" ? kind : "self");

/** @type {(pass: Pass, opened: Opened, actions: Actions) => HTMLElement} */
export function headToolbar(pass, opened, { choose, close, visit }) {
  const { kind } = opened;
  const { labels, layers } = pass.stackOf(kind);
  /** @type {(name: "layer" | "token", label: string, options: string[]) => HTMLElement} */
  function menu(name, label, options) {
    const change = (/** @type {{target: HTMLSelectElement}} */ { target }) => choose({ [name]: target.selectedIndex });
    const select = html(
      "select",
      { change, "aria-label": pass.word(`choose_${name}`) },
      ...options.map((text) => html("option", {}, text)),
    );
    select.selectedIndex = opened[name];
    return html("label", { class: name }, label, select);
  }
  /** @type {(word: string, page: string) => HTMLElement} */
  const link = (word, page) =>
    html("button", { type: "button", class: "link", click: () => visit({ page, ...opened }) }, `${pass.word(word)} ↗`);
  const openable = range(layers).filter((layer) => pass.canOpen({ ...opened, layer }));
  return html(
    "div",
    { class: "lab-flow-toolbar" },
    html("b", {}, openedTitle(pass, opened)),
    menu(
      "layer",
      "",
      openable.map((layer) => pass.word("layer", { layer })),
    ),
    menu(
      "token",
      pass.word("choose_token"),
      labels.map((label) => withGloss(label, pass.glosses)),
    ),
    link("lesson_attention", "attention"),
    link("lesson_head", "inside-a-head"),
    html(
      "button",
      { type: "button", class: "close", "aria-label": pass.word("close"), title: pass.word("close"), click: close },
      "✕",
    ),
  );
}
