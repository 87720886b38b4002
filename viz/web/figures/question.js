// "Why … and not …?": a click on a token chooses the prediction, or what it is compared with.
import { html } from "../common/shared.js";

export default function question(root, send) {
  root.classList.add("lab-question");

  function row({ title, options }, name) {
    const buttons = options.map(({ label, note, chosen, choices }) => html("button", {
      "aria-pressed": chosen,
      click({ currentTarget }) {
        for (const button of buttons) button.setAttribute("aria-pressed", button === currentTarget);
        send(choices);
      },
    }, html("bdi", {}, label), note && html("small", {}, note)));
    return [html("b", {}, title), html("div", { class: name, role: "group", "aria-label": title }, ...buttons)];
  }

  return ({ rows: [answers, rivals], score }) => {
    root.replaceChildren(...row(answers, "answers"), ...row(rivals, "rivals"));
    root.lastChild.append(html("output", {}, score));
  };
}
