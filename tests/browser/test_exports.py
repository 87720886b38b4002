"""The pictures and the pages that a visitor saves."""

import io
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import streamlit
from PIL import Image
from playwright.sync_api import expect

from attention_lab import viz
from attention_lab.viz.figures import charts
from attention_lab.viz.figures.explorer import Explorer
from attention_lab.viz.figures.matrix import head_map, matrix
from attention_lab.viz.figures.offline import trace_page
from attention_lab.viz.figures.payload import Drawing
from attention_lab.viz.figures.style import SEQUENTIAL
from attention_lab.viz.figures.switches import head_switches
from tests.browser.drawings import DRAWN, screen, softmax, words


@pytest.fixture
def shown(browser):
    with screen(browser) as opened:
        yield opened


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_a_maps_svg_is_shapes_in_the_weights_colours_and_dark_ink_on_white(shown):
    weights, labels = softmax(5, 5, causal=True), ["<s>", "a&b", "猫", "x", "x"]
    drawing = head_map(weights, np.tri(5), labels, labels, kind="decoder", layer=2, head=3)
    name, svg = shown.save(shown.serve(dark=True).show(drawing), "SVG")
    assert name == "decoder-layer-2-head-3.svg"
    picture = ElementTree.fromstring(svg)
    assert picture.find(".//{*}image") is None
    assert {"Decoder · Layer 2 · Head 3", *labels} <= set(texts(svg))
    assert picture.find("{*}rect").get("fill") == "#ffffff"
    assert picture.find(".//*[@class='rows']/{*}text").get("fill") == "rgb(28, 32, 48)"

    reds = np.full((5, 5), np.nan)
    for path in picture.find(".//*[@class='cells']"):
        for start, row, end in re.findall(r"M(\d+) (\d+)H(\d+)", path.get("d")):
            reds[int(row), int(start) : int(end)] = int(re.search(r"\d+", path.get("fill"))[0])
    stops = [int(colour[1:3], 16) for colour in SEQUENTIAL]
    expected = np.interp(weights, np.linspace(0, 1, len(stops)), stops)
    np.testing.assert_allclose(reds, np.where(np.tri(5), expected, np.nan), atol=1.5)


def test_a_png_is_set_in_the_pages_web_font(shown):
    """Streamlit's font is a file, which an SVG drawn as an image cannot fetch."""
    font = next(Path(streamlit.__file__).parent.rglob("SourceSans*Upright*.woff2"))
    page = shown.serve().page
    page.route("**/font.woff2", lambda route: route.fulfill(path=font))
    face = "@font-face { font-family: Web; src: url(/font.woff2); font-weight: 100 900 }"
    page.add_style_tag(content=face + ".lab { font-family: Web, monospace }")
    page.evaluate("document.fonts.load('15px Web')")
    root = shown.show(matrix([[0]], title="Quickly gaze at the jumping fox", colour_bar=False))
    saved = Image.open(io.BytesIO(shown.save(root, "PNG")[1])).convert("L")
    on_screen = Image.open(io.BytesIO(root.screenshot())).convert("L")
    title = np.asarray(on_screen)[:22, :230]
    copy = np.asarray(saved.reduce(2))[8:30, 8:238]
    assert np.corrcoef(title.ravel(), copy.ravel())[0, 1] > 0.85


@pytest.mark.parametrize("sort", [False, True])
def test_a_deep_models_grid_is_saved_whole_in_the_shape_of_a_page(shown, sort):
    view = Explorer(softmax(30, 9, 3, 3), np.ones((30, 3, 3), bool), "abc", "abc", kind="decoder")
    drawing = view.drawing(scores=softmax(30, 9), sort=sort)
    name, svg = shown.save(shown.serve().show(drawing).locator(".lab-panel").first, "SVG")
    picture = ElementTree.fromstring(svg)
    assert name == "decoder-every-head.svg"
    assert len(picture.findall(".//*[@class='cells']")) == 270
    assert 0.7 < float(picture.get("width")) / float(picture.get("height")) < 3


def test_the_importance_map_and_a_chart_are_saved_with_their_numbers(shown):
    changes = {"cross.0.0": 1.5, "cross.0.1": -0.25}
    name, svg = shown.save(shown.serve().show(head_switches({"cross": (1, 2)}, [], changes)), "SVG")
    assert name.startswith("cross-") and {"1.50", "−0.25"} <= set(texts(svg))
    chart = charts.bars(["<s>", "b"], {"": [0.25, 0.5]}, title="Two bars")
    name, svg = shown.save(shown.show(Drawing("figure", {"figure": chart})), "SVG")
    assert name == "two-bars.svg" and {"<s>", "0.25"} <= set(texts(svg))


def test_the_offline_page_opens_on_the_chosen_kind_lens_and_head(shown, bundled, tmp_path):
    trace = bundled.trace("I am a student")
    seen = trace.attention["encoder"]
    halved = Explorer(
        seen.weights / 2, seen.allowed, seen.rows, seen.columns, kind="encoder", lens="Halved"
    )
    trace_page(trace, chosen=halved, layer=1, head=2).save(tmp_path / "page.html")
    root = shown.open(tmp_path / "page.html").page.locator("main")
    expect(root).to_have_attribute("data-title", "Encoder · Layer 1 · Head 2 · Halved")
    assert float(shown.point(root, 1, 0)[-1]) == pytest.approx(halved.weights[1, 2, 1, 0], abs=6e-4)
    shown.page.get_by_role("button", name="Cross").click()
    expect(root).to_have_attribute("data-title", "Cross · Layer 0 · Head 0")
    assert shown.requests == []


def test_a_batch_is_explored_input_by_input_in_a_notebooks_frame(shown):
    weights = softmax(2, 3, 4, 4)
    shown.page.set_content(viz.explore(weights, words(4), batch=True)._repr_html_())
    frame = shown.page.frames[1]
    frame.locator("[data-head='2']").click()
    frame.get_by_role("combobox").select_option("Input 1")
    frame.wait_for_function(DRAWN)
    numbers = [f"{weight:.2f}" for weight in weights[1, 2].ravel()]
    expect(frame.locator(".lab-map .numbers text")).to_have_text(numbers)
