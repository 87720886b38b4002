// The browser's end of the one Streamlit component: a drawing, or the shell's own settings.
import { loadPlotly, mount, preload, setPlotlyAddress } from "../common/main.js";
import { followLink, keepHistoryTidy, takeRemembered } from "./history.js";
import { listenForClicker } from "./lecture.js";
import { closeSidebarOnPhones, shareTheme, speak } from "./streamlit.js";
import { listenForEnter } from "./typing.js";

setPlotlyAddress(new URL("../plotly.js", import.meta.url).href);

let settings, tellServer;

export default function ({ data, parentElement, setTriggerValue }) {
  const send = (choices) => setTriggerValue("choices", { ...takeRemembered(), ...choices });
  if (!parentElement.closest(".st-key-shell")) {
    mount(parentElement, data, ({ page, ...choices }) => (page === undefined ? send(choices) : followLink(page, choices)));
    return;
  }
  const next = JSON.parse(new TextDecoder().decode(data));
  if (settings && next.scrolls > settings.scrolls) document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
  const first = !settings;
  [settings, tellServer] = [next, send];
  if (first) start();
  speak(settings.language, settings.translations);
  stretchForLecture();
}

function start() {
  preload(settings.preload);
  keepHistoryTidy((remembered) => tellServer(remembered));
  listenForClicker(() => settings.stops);
  listenForEnter();
  shareTheme(settings.paths);
  closeSidebarOnPhones();
  addEventListener("resize", stretchForLecture);
  redrawOnReconnect();
  // Plotly takes a second to start. It loads while the visitor is on their way to another page.
  document.addEventListener("pointerover", ({ target }) => target.closest("[data-testid=stSidebarNav]") && loadPlotly());
}

/** Figures are sized for a laptop. In the lecture they grow to fill a larger screen. */
function stretchForLecture() {
  const stretch = settings.stops ? Math.min(innerWidth / 1200, (innerHeight - 130) / 600) : 1;
  document.documentElement.style.setProperty("--lab-stretch", Math.min(Math.max(stretch, 1), 1.6).toFixed(2));
}

/** A restarted server, or another replica, knows no widget until it has drawn the page once. */
function redrawOnReconnect() {
  const app = document.querySelector("[data-test-connection-state]");
  new MutationObserver(() => app.dataset.testConnectionState === "CONNECTED" && dispatchEvent(new PopStateEvent("popstate")))
    .observe(app, { attributeFilter: ["data-test-connection-state"] });
}
