// What Streamlit's own page does not do by itself.

const ITS_OWN_WORDS = "[role=menu], [role=listbox], [data-testid=stMainMenuPopover], [data-testid=stFileUploaderDropzone]";
let translations = {};
const translator = new MutationObserver(translate);

/** Sets the page's language, and translates the few words that Streamlit has only in English. */
export function speak(language, table) {
  document.documentElement.lang = language;
  translations = table;
  translator.disconnect();
  if (language === "en") return;
  translator.observe(document.body, { childList: true, subtree: true });
  translate();
}

function translate() {
  for (const part of document.querySelectorAll(ITS_OWN_WORDS)) {
    const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      const isOurs = node.parentElement.closest("[role=option][data-key]"); // a token may be "Light"
      if (!isOurs && Object.hasOwn(translations, node.data)) node.data = translations[node.data];
    }
  }
}

/** Streamlit stores the theme under the path at which the tab was opened. Every path gets a copy. */
export function shareTheme(paths) {
  const key = (address) => `stActiveTheme-${new URL(address, document.baseURI).pathname}-v2`;
  const own = key(performance.getEntriesByType("navigation")[0].name);
  const others = paths.map((path) => key(path || "."));
  let shared = localStorage.getItem(own);
  function share() {
    const theme = localStorage.getItem(own);
    if (theme === shared) return;
    shared = theme;
    for (const other of others) theme ? localStorage.setItem(other, theme) : localStorage.removeItem(other);
  }
  addEventListener("click", () => setTimeout(share, 100), true);
  addEventListener("pagehide", share);
}

/** On a phone the sidebar covers the page, so it closes once something in it has been chosen. */
export function closeSidebarOnPhones() {
  const close = () => document.querySelector("[data-testid=stSidebar][data-collapsed=false] [data-testid=stSidebarCollapseButton] button")?.click();
  addEventListener("click", ({ target }) => {
    const chose = target.closest("[data-testid=stSidebarNavLink], [class*=choice-lang] button");
    if (chose && matchMedia("(max-width: 768px)").matches) setTimeout(close, 50);
  }, true);
}
