// The address bar: one history entry for each action, and choices that the server has yet to hear of.

const CARRIED = ["text", "model", "chat", "lang", "target", "lecture", "reveal", "room_text", "room_model"];
const [push, replace] = [history.pushState.bind(history), history.replaceState.bind(history)];
let remembered = {};
let acted = false; // whether a click or a key has come since the last entry

export const currentChoices = () => Object.fromEntries(new URLSearchParams(location.search));

/** What drawings have put into the URL since the server last heard, such as the step shown. */
export function takeRemembered() {
  const taken = remembered;
  remembered = {};
  return taken;
}

/** Goes to a view as Back and Forward do, so that the server takes the URL as it stands. */
export function visit(path, choices) {
  const url = new URL(path || ".", document.baseURI);
  url.search = new URLSearchParams(Object.entries(choices).filter(([, value]) => value !== undefined && value !== null));
  acted = false;
  push({}, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
  document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
}

/** A link in a drawing leads to another page, on the same sentence. */
export function followLink(page, choices) {
  const carried = Object.entries(currentChoices()).filter(([name]) => CARRIED.includes(name));
  visit(page === "overview" ? "" : page, { ...Object.fromEntries(carried), ...choices });
}

function isCurrent(address) {
  const [url, here] = [new URL(address, location), new URL(location)];
  url.searchParams.sort();
  here.searchParams.sort();
  return url.pathname === here.pathname && url.search === here.search;
}

export function keepHistoryTidy(tellServer) {
  for (const type of ["pointerdown", "keydown", "click", "input"]) addEventListener(type, () => (acted = true), true);
  addEventListener("popstate", () => {
    acted = false;
    takeRemembered();
  });

  // Streamlit adds one entry for a page's path and another for its query.
  history.pushState = (state, title, address) => {
    if (!acted || isCurrent(address)) return replace(state, title, address);
    acted = false;
    return push(state, title, address);
  };

  // `remember` in web/shared.js passes on the entry's own state, and Streamlit a new one.
  history.replaceState = (state, title, address) => {
    const [byDrawing, before] = [state === history.state, currentChoices()];
    replace(state, title, address);
    if (!byDrawing) return;
    const after = currentChoices();
    for (const name of Object.keys({ ...before, ...after })) {
      if (before[name] !== after[name]) remembered[name] = after[name] ?? null;
    }
  };

  // The server must know them before it draws again, so they go when the visitor turns elsewhere.
  for (const type of ["pointerdown", "focusin"]) {
    addEventListener(type, ({ target }) => {
      if (Object.keys(remembered).length && !target.closest?.(".lab")) tellServer({});
    }, true);
  }
}
