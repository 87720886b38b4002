// On a small screen a result may change far from the control that changed it. A bar then repeats it.
import { afterPaint, html } from "../common/shared.js";
import { afterEachRun } from "./streamlit.js";

const RESULTS = "[data-testid=stMain] :is(.lab-notice, .lab-result, .lab-comparison > :last-child)";
const SHOWN_MS = 8000;

export function pointOutResults() {
  const place = html("div", { class: "lab-off-screen", role: "status" });
  document.body.append(place);
  const hide = () => place.replaceChildren();
  let [view, texts, timer] = ["", new Set(), 0];

  /** @param {Element} result */
  function repeat(result) {
    const click = () => {
      hide();
      result.scrollIntoView({ block: "center" });
    };
    const arrow = result.getBoundingClientRect().top < innerHeight / 2 ? "↑" : "↓";
    const copy = html("span", {}, ...result.cloneNode(true).childNodes);
    place.replaceChildren(html("button", { type: "button", click }, arrow, copy));
    timer = setTimeout(hide, SHOWN_MS);
  }

  function compare() {
    const results = [...document.querySelectorAll(RESULTS)];
    const here = document.querySelector("[class*=st-key-lesson-]")?.className ?? "";
    const changed = results.filter((result) => !texts.has(result.textContent));
    const missed = here === view && changed.find((result) => !isOnScreen(result));
    if (changed.length || here !== view) {
      clearTimeout(timer);
      hide();
    }
    if (missed) repeat(missed);
    [view, texts] = [here, new Set(results.map((result) => result.textContent))];
  }
  afterEachRun(() => afterPaint(compare));
}

/** @param {Element} element */
function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 44 && top < innerHeight - 24;
}
