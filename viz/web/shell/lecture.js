// A clicker's keys. The URL says where the lecture is, so quick presses need no answer in between.
import { currentChoices, visit } from "./history.js";
import { typedSentence } from "./typing.js";

/** @typedef {{path: string, choices: Record<string, string>, asks: boolean}} Stop */
/** @typedef {Record<string, string>} Now The choices in the address. */

const FROM_THE_ROOM = ["text", "model"];
const OF_THE_PLACE = ["lecture", "topic", "reveal", "room_text", "room_model"];
const DEFAULT = "-"; // as `room_text` or `room_model`: the room has chosen none
const USES_ARROWS = "input, textarea, select, [role=slider], [role=radiogroup], [role=application], [role=listbox]";

/**
 * The sentence and the model that the room chose, also while a stop shows its own.
 * @param {Now} now
 */
function roomChoices(now) {
  /** @param {string} name */
  const chosen = (name) => (now[`room_${name}`] === DEFAULT ? undefined : (now[`room_${name}`] ?? now[name]));
  return Object.fromEntries(FROM_THE_ROOM.map((name) => [name, chosen(name)]));
}

/**
 * @param {Stop[]} stops
 * @param {Now} now
 * @param {number} number
 * @param {boolean} answered
 */
function openStop(stops, now, number, answered) {
  const stop = stops[number - 1];
  if (!stop) return;
  const room = roomChoices(now);
  /** @type {import("./history.js").Query} */
  const choices = { ...room, gloss: now.gloss, ...stop.choices, lang: now.lang, topic: now.topic, lecture: number };
  for (const name of FROM_THE_ROOM) if (name in stop.choices) choices[`room_${name}`] = room[name] ?? DEFAULT;
  visit(stop.path, { ...choices, reveal: answered && stop.asks ? 1 : undefined });
}

const here = () => location.pathname.split("/").pop() ?? "";

/** @type {Record<string, (stops: Stop[], now: Now) => void>} */
const ACTIONS = {
  on(stops, now) {
    const number = Number(now.lecture);
    if (stops[number - 1].asks && !now.reveal) visit(here(), { ...now, reveal: 1 });
    else openStop(stops, now, number + 1, false);
  },
  back(stops, now) {
    if (now.reveal) visit(here(), { ...now, reveal: undefined });
    else openStop(stops, now, Number(now.lecture) - 1, true);
  },
  leave(_stops, now) {
    visit(here(), { ...now, ...Object.fromEntries(OF_THE_PLACE.map((name) => [name, undefined])) });
  },
};

/** @param {() => Stop[] | null} getStops */
export function listenForClicker(getStops) {
  /**
   * @param {string | null | undefined} action
   * @param {KeyboardEvent | MouseEvent} event
   */
  function act(action, event) {
    const [stops, now] = [getStops(), currentChoices()];
    if (!action || !stops?.[Number(now.lecture) - 1] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    // A sentence that was typed and not yet sent is the room's sentence all the same.
    const text = typedSentence();
    ACTIONS[action](stops, text === undefined ? now : { ...now, text });
  }
  /** @type {(event: Event, selector: string) => Element | null} */
  const within = ({ target }, selector) => (target instanceof Element ? target.closest(selector) : null);

  // Before any control sees them, or a slider would take them.
  addEventListener("keydown", (event) => act({ PageDown: "on", PageUp: "back" }[event.key], event), true);
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || within(event, USES_ARROWS)) return;
    act({ ArrowRight: "on", ArrowLeft: "back" }[event.key], event);
  });
  addEventListener("click", (event) => act(within(event, "[data-lecture]")?.getAttribute("data-lecture"), event));
}
