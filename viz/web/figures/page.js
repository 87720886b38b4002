// The explorer as a page of its own: a button for each kind of attention, and a choice of input for a batch.
import { embedded } from "../common/embedded.js";
import explorer from "./explorer.js";
import { unpack } from "../common/main.js";
import { html, range } from "../common/shared.js";
import { filled } from "../common/text.js";

const { kinds, inputs, inputName, opened } = await embedded("contents").json();
const heads = new Map(); // the head last chosen in each kind
let [kind, input] = [opened, 0];
const update = explorer(document.querySelector("main"), (choices) => heads.set(kind, choices));

async function show() {
  input = Math.min(input, inputs[kind] - 1);
  batch.replaceChildren(...range(inputs[kind]).map((number) => html("option", {}, filled(inputName, { number }))));
  Object.assign(batch, { selectedIndex: input, hidden: inputs[kind] === 1 });
  const name = `${kind}-${input}`;
  buttons.forEach((button, i) => {
    button.classList.toggle("primary", i === kind);
    button.ariaPressed = i === kind;
  });
  const { header, body } = unpack(new Uint8Array(await embedded(name).arrayBuffer()));
  if (name === `${kind}-${input}`) update({ ...header, choices: heads.get(kind) ?? header.choices }, body);
}

const buttons = kinds.map((name, i) => html("button", { click() { kind = i; show(); } }, name));
const batch = html("select", { change() { input = batch.selectedIndex; show(); } });
document.querySelector("nav").append(...(kinds.length > 1 ? buttons : []), batch);
show();
