// The stand-alone page: a button for each kind of attention, above the explorer.
import explorer from "./explorer.js";
import { unpack } from "./main.js";
import { html } from "./shared.js";

const payloads = Object.entries(JSON.parse(document.getElementById("payloads").textContent));
const update = explorer(document.querySelector("main"), () => {});

const buttons = payloads.map(([name, base64]) => html("button", {
  click({ target }) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
    const { header, body } = unpack(bytes);
    update(header, body);
    for (const button of buttons) button.classList.toggle("primary", button === target);
  },
}, name));

if (buttons.length > 1) document.querySelector("nav").append(...buttons);
buttons[0].click();
