// A handout's controls. Each shows the value that its sheet was recorded with, and offers only recorded values.

function tab(button, value, recorded, pick) {
  button.ariaPressed = button.value === value;
  button.classList.toggle("needs-model", !recorded.includes(button.value));
  button.onclick = () => pick(button.value);
}

function list(select, value, recorded, pick) {
  select.value = value;
  for (const option of select.options) option.disabled = !recorded.includes(option.value);
  select.onchange = () => pick(select.value);
}

function toggle(box, value, recorded, pick) {
  box.checked = value === "1";
  box.onclick = () => {
    if (recorded.length > 1) pick(value === "1" ? "0" : "1");
    return false; // the next sheet ticks it
  };
}

/** It stops only at the recorded values. */
function slider(input, value, recorded, pick) {
  const stops = [...recorded].sort((a, b) => a - b);
  Object.assign(input, { min: 0, max: stops.length - 1, value: stops.indexOf(value), ariaValueText: value });
  input.oninput = () => input.nextElementSibling.replaceChildren(stops[input.value]);
  input.onchange = () => pick(stops[input.value]);
}

const KINDS = { submit: tab, "select-one": list, checkbox: toggle, range: slider };

/** `state` has each control's value, and `recorded(name)` gives the values that some sheet has. */
export function enliven(main, state, recorded, { choose, refuse }) {
  for (const control of main.querySelectorAll(":is(.sheet-tabs, .sheet-control) > [data-name]")) {
    const { name } = control.dataset;
    const [values, bringToLife] = [recorded(name), KINDS[control.type]];
    bringToLife?.(control, state[name], values, (value) => choose({ [name]: value }));
    if (bringToLife !== tab && (!bringToLife || values.length < 2)) control.classList.add("needs-model");
  }
  for (const button of main.querySelectorAll("[data-choices]")) {
    button.onclick = () => choose(JSON.parse(button.dataset.choices), { afresh: button.matches(".try") });
  }
  for (const control of main.querySelectorAll(".needs-model")) {
    control.addEventListener("click", refuse);
    control.addEventListener("keydown", ({ key }) => key === "Tab" || refuse());
  }
}
