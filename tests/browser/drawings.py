"""Shows drawings in a browser with no server: each request is answered from viz/web."""

import base64
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
from axe_playwright_python.sync_playwright import Axe

from attention_lab.viz.figures.payload import PLOTLY, WEB

ORIGIN = "http://127.0.0.1:1"

_PAGE = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<body style="margin: 16px; font-family: Arial, sans-serif;
  color-scheme: {scheme}; color: {ink}; background: {paper}">"""

_MOUNT = """async ([place, encoded]) => {
  const { mount, setPlotlyAddress } = await import("/common/main.js");
  setPlotlyAddress("/plotly.js");
  const parent = document.getElementById(place)
    ?? document.body.appendChild(Object.assign(document.createElement("div"), { id: place }));
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  window.mounted = mount(parent, bytes, (choices) => (window.sent ??= []).push(choices));
}"""

DRAWN = """() => !document.querySelector("[data-loading], .lab-figure:not([data-title])")
  && !document.querySelector(".lab-explorer:not([data-opened])")"""

# The pairs of labels whose shapes overlap, and the size of the smallest text.
_TEXTS = """(root) => {
  const texts = [...root.querySelectorAll("svg text")].filter((t) => t.getClientRects().length);
  const upright = texts.filter((t) => Math.abs(t.getScreenCTM().a * t.getScreenCTM().b) < 0.01);
  const boxes = upright.map((t) => [t.textContent, t.getBoundingClientRect()]);
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  const overlaps = boxes.flatMap(([one, a], i) => boxes.slice(0, i)
    .filter(([, b]) => shared(a, b, "left", "right") > 1.5 && shared(a, b, "top", "bottom") > 1.5)
    .map(([other]) => [one, other]));
  const written = [...root.querySelectorAll("*")].filter((node) => node.getClientRects().length
    && [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim()));
  const size = (node) => parseFloat(getComputedStyle(node).fontSize);
  const smallest = (isGloss) =>
    Math.min(99, ...written.filter((node) => node.matches(".lab-gloss") === isGloss).map(size));
  return { overlaps, smallest: smallest(false), smallestGloss: smallest(true) };
}"""


def softmax(*shape, causal=False):
    weights = np.exp(2 * np.random.default_rng(0).normal(size=shape))
    if causal:
        weights *= np.tri(shape[-1])
    return weights / weights.sum(axis=-1, keepdims=True)


def words(count):
    some = ["<s>", "we", "will", "internationally", "明天", "meet", "12", "。"]
    return [some[i % len(some)] for i in range(count)]


class Screen:
    def __init__(self, page):
        self.page, self.errors, self.requests = page, [], []
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def serve(self, dark=False):
        ink, paper = ("#fafafa", "#0e1117") if dark else ("#1c2030", "#fff")

        scheme = "dark" if dark else "light"

        def answer(route):
            name = urlsplit(route.request.url).path[1:]
            self.requests.append(name)
            if name:
                route.fulfill(path=PLOTLY if name == "plotly.js" else WEB / name)
            else:
                route.fulfill(
                    body=_PAGE.format(ink=ink, paper=paper, scheme=scheme), content_type="text/html"
                )

        self.page.route(f"{ORIGIN}/**", answer)
        self.page.goto(ORIGIN)
        return self

    def open(self, path):
        """A file that stands alone. Whatever else it asks for is noted, and refused."""

        def refuse(route):
            self.requests.append(route.request.url)
            route.abort()

        self.page.route(lambda url: url.startswith("http"), refuse)
        self.page.goto(path.as_uri())
        return self

    def start_mounting(self, drawing, place="figure", language="en", gloss=False):
        encoded = base64.b64encode(drawing.packed(language, gloss)).decode()
        self.page.evaluate(_MOUNT, [place, encoded])

    def show(self, drawing, place="figure", language="en", gloss=False):
        self.start_mounting(drawing, place, language, gloss)
        self.page.evaluate("window.mounted")
        self.page.wait_for_function(DRAWN)
        return self.page.locator(f"#{place} > .lab")

    def sent(self):
        return self.page.evaluate("window.sent ?? []")

    def point(self, root, row, column):
        """The lines of the tip over that cell."""
        canvas = root.locator(".lab-scroll > canvas")
        rows, columns = canvas.evaluate("c => [c.height, c.width]")
        box = canvas.bounding_box()
        x, y = (column + 0.5) / columns * box["width"], (row + 0.5) / rows * box["height"]
        self.page.mouse.move(box["x"] + x, box["y"] + y)
        return root.locator(".lab-tip > *:visible").all_text_contents()

    def save(self, root, ending):
        """The name and the bytes of the file that a figure's button gives."""
        root.hover()
        with self.page.expect_download() as download:
            root.get_by_role("button", name=ending, exact=True).first.click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def table(self, root):
        """Opens a figure's first table by keyboard, and gives the text of its cells."""
        root.locator(".lab-numbers summary").first.press("Enter")
        table = root.locator(".lab-numbers table").first
        return table.evaluate(
            "t => [...t.rows].map(r => [...r.cells].map(c => c.innerText.trim()))"
        )

    def assert_accessible(self):
        options = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}
        found = Axe().run(self.page, context="body", options=options).response["violations"]
        faults = [(each["id"], node["html"]) for each in found for node in each["nodes"]]
        assert not faults, (self.page.url, faults)

    def assert_readable(self, root):
        texts = root.evaluate(_TEXTS)
        assert not texts["overlaps"], texts["overlaps"][:5]
        assert texts["smallest"] >= 15 and texts["smallestGloss"] >= 13
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@contextmanager
def screen(browser, width=1366, **options):
    with browser.new_context(viewport={"width": width, "height": 768}, **options) as context:
        shown = Screen(context.new_page())
        shown.page.set_default_timeout(120_000)  # as in conftest.py, for a busy machine
        yield shown
        assert shown.errors == []
