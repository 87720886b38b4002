// The Streamlit end of viz/web/main.js. Python fills in the two addresses.
const address = (path) => new URL(path, document.baseURI).href;

/** A restarted server, or another replica, knows no widget until it has drawn the page once. */
function onReconnect(redraw) {
  const app = document.querySelector("[data-test-connection-state]");
  const observer = new MutationObserver(() => app.dataset.testConnectionState === "CONNECTED" && redraw());
  if (app) observer.observe(app, { attributeFilter: ["data-test-connection-state"] });
  return () => observer.disconnect();
}

let stopWatching;

export default async function ({ data, parentElement, setTriggerValue }) {
  const { loadPlotly, mount } = await import(address("$web/main.js"));
  if (!document.getElementById("lab-style")) {
    const link = { id: "lab-style", rel: "stylesheet", href: address("$web/style.css") };
    document.head.append(Object.assign(document.createElement("link"), link));
  }
  loadPlotly(address("$plotly"));
  if (data) {
    mount(parentElement, data, (choices) => setTriggerValue("choices", choices));
  } else {
    stopWatching?.();
    stopWatching = onReconnect(() => setTriggerValue("reconnected", true));
  }
}
