// A clicker's keys. The URL says where the lecture is, so quick presses need no answer in between.
import { currentChoices, visit } from "./history.js";

const FROM_THE_ROOM = ["text", "model"];
const DEFAULT = "-"; // as `room_text` or `room_model`: the room has chosen none
const USES_ARROWS = "input, textarea, select, [role=slider], [role=radiogroup], [role=application], [role=listbox]";

/** The sentence and the model that the room chose, also while a stop shows its own. */
function roomChoices(now) {
  const chosen = (name) => (now[`room_${name}`] === DEFAULT ? undefined : now[`room_${name}`] ?? now[name]);
  return Object.fromEntries(FROM_THE_ROOM.map((name) => [name, chosen(name)]));
}

function openStop(stops, number, answered) {
  const [now, stop] = [currentChoices(), stops[number - 1]];
  if (!stop) return;
  const room = roomChoices(now);
  const choices = { ...room, ...stop.choices, lang: now.lang, lecture: number };
  for (const name of FROM_THE_ROOM) if (name in stop.choices) choices[`room_${name}`] = room[name] ?? DEFAULT;
  visit(stop.path, { ...choices, reveal: answered && stop.asks ? 1 : undefined });
}

const here = () => location.pathname.split("/").pop();

const ACTIONS = {
  on(stops, now) {
    const number = Number(now.lecture);
    if (stops[number - 1].asks && !now.reveal) visit(here(), { ...now, reveal: 1 });
    else openStop(stops, number + 1, false);
  },
  back(stops, now) {
    if (now.reveal) visit(here(), { ...now, reveal: undefined });
    else openStop(stops, Number(now.lecture) - 1, true);
  },
  leave(stops, now) {
    visit(here(), { ...now, lecture: undefined, reveal: undefined, room_text: undefined, room_model: undefined });
  },
};

export function listenForClicker(getStops) {
  function act(action, event) {
    const [stops, now] = [getStops(), currentChoices()];
    if (!action || !stops?.[now.lecture - 1] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    // A sentence that was typed and not yet sent is the room's sentence all the same.
    const box = document.querySelector(".st-key-top textarea");
    if (box && box === document.activeElement && box.dataset.edited) {
      history.replaceState({}, "", `?${new URLSearchParams({ ...now, text: box.value })}`);
    }
    ACTIONS[action](stops, currentChoices());
  }
  // Before any control sees them, or a slider would take them.
  addEventListener("keydown", (event) => act({ PageDown: "on", PageUp: "back" }[event.key], event), true);
  addEventListener("keydown", (event) => {
    if (!event.defaultPrevented && !event.target.closest(USES_ARROWS)) act({ ArrowRight: "on", ArrowLeft: "back" }[event.key], event);
  });
  addEventListener("input", ({ target }) => (target.dataset.edited = true), true);
  addEventListener("click", (event) => act(event.target.closest("[data-lecture]")?.dataset.lecture, event));
}
