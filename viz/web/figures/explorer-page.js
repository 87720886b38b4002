// The explorer as a page of its own: a button for each kind of attention, and a choice of input for a batch.

import { unpack } from "../common/main.js";
import { embedded } from "../common/page-data.js";
import { find, html, range } from "../common/shared.js";
import { filled } from "../common/text.js";
import explorer from "./explorer.js";

/** @type {{kinds: string[], inputs: number[], inputName: string, opened: number}} */
const { kinds, inputs, inputName, opened } = await embedded("contents").json();
const heads = new Map(); // the head last chosen in each kind
let [kind, input] = [opened, 0];
const update = explorer(find(document, "main"), (choices) => heads.set(kind, choices));

async function show() {
  input = Math.min(input, inputs[kind] - 1);
  batch.replaceChildren(...range(inputs[kind]).map((number) => html("option", {}, filled(inputName, { number }))));
  Object.assign(batch, { selectedIndex: input, hidden: inputs[kind] === 1 });
  const name = `${kind}-${input}`;
  buttons.forEach((button, i) => {
    button.classList.toggle("primary", i === kind);
    button.ariaPressed = `${i === kind}`;
  });
  const { header, body } = unpack(new Uint8Array(await embedded(name).arrayBuffer()));
  const chosen = { ...header, choices: heads.get(kind) ?? header.choices };
  if (name === `${kind}-${input}`) update(/** @type {import("./explorer.js").ExplorerHeader} */ (chosen), body);
}

const buttons = kinds.map((name, i) =>
  html(
    "button",
    {
      click() {
        kind = i;
        show();
      },
    },
    name,
  ),
);
const batch = html("select", {
  "aria-label": filled(inputName, { number: "" }),
  change() {
    input = batch.selectedIndex;
    show();
  },
});
find(document, "nav").append(...(kinds.length > 1 ? buttons : []), batch);
show();
