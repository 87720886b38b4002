// A handout's controls. Each shows the value that its sheet was recorded with, and offers only recorded values.
import { findAll } from "../common/shared.js";

/** @typedef {import("./sheets.js").Choices} Choices */
/** @typedef {{value: string, recorded: string[], pick: (value: string) => void}} Choice */

/**
 * @param {HTMLButtonElement} button
 * @param {Choice} choice
 */
function tab(button, { value, recorded, pick }) {
  button.ariaPressed = `${button.value === value}`;
  button.onclick = () => pick(button.value);
  return recorded.includes(button.value);
}

/**
 * @param {HTMLSelectElement} select
 * @param {Choice} choice
 */
function list(select, { value, recorded, pick }) {
  select.value = value;
  for (const option of select.options) option.disabled = !recorded.includes(option.value);
  select.onchange = () => pick(select.value);
  return recorded.length > 1;
}

/**
 * @param {HTMLInputElement} box
 * @param {Choice} choice
 */
function toggle(box, { value, recorded, pick }) {
  box.checked = value === "1";
  box.onclick = () => {
    if (recorded.length > 1) pick(value === "1" ? "0" : "1");
    return false; // the next sheet ticks it
  };
  return recorded.length > 1;
}

/**
 * It stops only at the recorded values.
 * @param {HTMLInputElement} input
 * @param {Choice} choice
 */
function slider(input, { value, recorded, pick }) {
  const stops = [...recorded].sort((a, b) => Number(a) - Number(b));
  Object.assign(input, { min: 0, max: stops.length - 1, value: stops.indexOf(value), ariaValueText: value });
  input.oninput = () => input.nextElementSibling?.replaceChildren(stops[input.valueAsNumber]);
  input.onchange = () => pick(stops[input.valueAsNumber]);
  return recorded.length > 1;
}

/**
 * Returns whether the control works without the model.
 * @param {HTMLElement} control
 * @param {Choice} choice
 */
function connect(control, choice) {
  if (control instanceof HTMLButtonElement) return tab(control, choice);
  if (control instanceof HTMLSelectElement) return list(control, choice);
  if (!(control instanceof HTMLInputElement) || control.type === "text") return false;
  return (control.type === "checkbox" ? toggle : slider)(control, choice);
}

/**
 * @param {HTMLElement} main
 * @param {Choices} state each control's value
 * @param {(name: string) => string[]} recorded the values that some sheet has
 * @param {{choose: (changes: Choices, options?: {afresh: boolean}) => unknown, refuse: () => void}} actions
 */
export function connectControls(main, state, recorded, { choose, refuse }) {
  for (const control of findAll(main, ":is(.sheet-tabs, .sheet-control) > [data-name]")) {
    const { name = "" } = control.dataset;
    const works = connect(control, {
      value: state[name],
      recorded: recorded(name),
      pick: (value) => choose({ [name]: value }),
    });
    control.classList.toggle("needs-model", !works);
  }
  for (const button of findAll(main, "[data-choices]")) {
    button.onclick = () => choose(JSON.parse(`${button.dataset.choices}`), { afresh: button.matches(".try") });
  }
  for (const control of findAll(main, ".needs-model")) {
    control.addEventListener("click", refuse);
    control.addEventListener("keydown", ({ key }) => key === "Tab" || refuse());
  }
}
