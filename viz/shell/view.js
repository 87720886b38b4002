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
  const { loadPlotly, loadStyle, mount, setPlotlyAddress } = await import(address("$web/main.js"));
  setPlotlyAddress(address("$plotly"));
  await loadStyle(address("$web/style.css"));
  if (data) {
    mount(parentElement, data, (choices) => setTriggerValue("choices", choices));
    setTimeout(loadPlotly, 2000); // for the next page, if this one has not needed it
  } else {
    stopWatching?.();
    stopWatching = onReconnect(() => setTriggerValue("reconnected", true));
  }
}
