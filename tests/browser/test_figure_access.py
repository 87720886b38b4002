"""What figures give to readers of no Chinese, to screen readers and to the keyboard."""

from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from attention_lab.viz import glosses
from attention_lab.viz.figures import charts, explanations, markup, vectors
from attention_lab.viz.figures.explorer import Explorer
from attention_lab.viz.figures.matrix import head_map, matrix
from attention_lab.viz.figures.payload import Drawing
from attention_lab.viz.figures.replay import Frame, training_replay
from attention_lab.viz.figures.switches import head_switches
from tests.browser.drawings import screen, softmax
from tests.browser.test_drawings import steps

TOKENS = ["我", "妹妹", "昨天", "买", "了", "一辆", "红色", "的", "图书馆", "喜欢"] * 5


@pytest.fixture
def shown(browser):
    with screen(browser, 1100) as opened:
        yield opened


def chart(spec):
    return Drawing("figure", {"figure": spec})


def every_figure():
    tokens, weights = TOKENS[:3], softmax(2, 2, 3, 3)
    frame = Frame(5, "我", softmax(3, 3, causal=True), tokens, tokens, tokens, [1])
    curve, options = {"loss": ([1, 9], [5, 1])}, [explanations.Option("茶", {}, True, "9%")]
    titles = {"step_title": "Step", "loss_title": "Loss", "scores_title": "Score"}
    part = explanations.Part("a", -2, {"kind": "cross", "layer": 0, "head": 0})
    return [
        Explorer(weights, np.ones((2, 3, 3), bool), tokens, tokens, kind="cross").drawing(),
        steps(3, searched=3),
        training_replay([frame], curve, kind="decoder", scores=curve, layer=0, head=0, **titles),
        head_switches({"cross": (2, 2)}, ["cross.1.1"], {"cross.0.0": 1, "cross.0.1": -0.7}),
        explanations.question("Why", options, "and not", options, "1.0"),
        explanations.coloured_text(tokens, [explanations.Colouring("A", "b", [0.7, -1, 0.8])]),
        explanations.head_grid({"cross": weights[..., 0, 0]}, ("cross", 0, 0), "Heads"),
        explanations.waterfall([part], "Sum", "Parts"),
        chart(charts.bars(tokens, {"a": [1, 2, 3], "b": [3, 2, 1]})),
        chart(vectors.arrows(tokens, np.eye(3, 2), np.ones(2), [], title="T", total_label="=")),
    ]


@pytest.mark.parametrize(("language", "dark"), [("en", False), ("zh", True)])
def test_every_figure_has_a_sentence_and_a_table_and_axe_finds_no_fault(shown, language, dark):
    page = shown.serve(dark).page
    for number, drawing in enumerate(every_figure()):
        root = shown.show(drawing, f"figure-{number}", language, gloss=True)
        assert root.locator(".lab-summary").count() or drawing.view == "question"
    outputs = markup.Output("a", TOKENS[:2], "b"), markup.Output("c", TOKENS[1:3])
    weights = markup.table([["w", *map(markup.weight, np.linspace(0, 1, 41))]])
    parts = markup.comparison(*outputs) + markup.chips(TOKENS[:2], [1, 2], [0], [1]) + weights
    add = "parts => document.body.insertAdjacentHTML('beforeend', parts)"
    page.evaluate(add, markup.annotated(parts, language, True))
    for numbers in page.locator(".lab-numbers:visible").all():
        numbers.locator("summary").press("Enter")
        expect(numbers.locator("tbody td").first).to_be_visible()
        expect(numbers.locator(".lab-summary")).to_contain_text("。" if dark else ".")
        assert not any(word in numbers.inner_text() for word in ("undefined", "NaN", "{"))
    shown.assert_accessible()


def test_a_maps_sentence_and_table_have_its_numbers(shown):
    weights, labels = [[0.7, 0.3, 0], [0.1, 0.9, 0], [0.5, 0.1, 0.4]], ["猫", "b", "<c>"]
    allowed = np.array(weights) > 0
    drawing = head_map(weights, allowed, labels, labels, kind="encoder", layer=0, head=1)
    weights[2] = [0.6, 0, 0.4]
    root = shown.serve().show(drawing, gloss=True)
    expect(root.locator(".lab-summary")).to_contain_text("0.90, where “b” looked at “b”")
    assert shown.table(root)[1:3] == [
        ["猫cat", "0.700", "0.300", "masked"],
        ["b", "0.100", "0.900", "masked"],
    ]
    root = shown.show(head_map(weights, None, labels, labels, kind="encoder", layer=0, head=1))
    expect(root.locator(".lab-summary")).to_contain_text("looked most at “猫”")


def test_a_charts_sentence_and_table_have_its_numbers(shown):
    bars = charts.bars(["<s>", "b"], {"": [0.25, -0.5]}, title="T", value_format=".0%")
    root = shown.serve().show(chart(bars))
    sentence = "T: of 2 bars, the highest is “<s>”, at 25%, and the lowest is “b”, at −50%."
    expect(root.locator(".lab-summary")).to_have_text(sentence)
    lines = charts.lines({"a": ([1, 2], [5, 6]), "b": ([2, 3], [7, 8])}, x_title="Step")
    table = shown.table(shown.show(chart(lines), "lines"))
    assert table == [["Step", "a", "b"], ["1", "5", ""], ["2", "6", "7"], ["3", "", "8"]]


def test_a_large_maps_table_is_made_a_part_at_a_time_and_reaches_every_cell(shown):
    values = softmax(512, 512)
    values[511, 511] = 0.625
    root = shown.serve().show(matrix(values, range(512), range(512)))
    assert root.locator("*").count() < 300
    assert len(shown.table(root)) == 51
    root.get_by_label("Rows 0 to 511").select_option("500")
    root.get_by_label("Columns 0 to 511").select_option("500")
    expect(root.locator("td").last).to_have_text("0.625")


@pytest.mark.parametrize("count", [6, 20, 40])
def test_each_token_has_its_whole_gloss_and_nothing_overlaps(shown, count):
    rows, columns = [f"{a} → {b}" for a, b in pairwise(TOKENS[: count + 1])], TOKENS[:count]
    view = Explorer(softmax(1, 2, count, count), np.ones((1, count, count), bool), rows, columns)
    root = shown.serve().show(view.drawing(), gloss=True)
    assert root.locator(".rows text[lang=zh]").all_text_contents() == rows
    meanings = list(map(glosses.gloss, columns))
    assert root.locator(".column-glosses text").all_text_contents() == meanings
    assert root.locator(".key .lab-gloss").all_text_contents() == meanings
    written = root.locator(".row-glosses text").all_text_contents()
    assert [text.split("→ ")[1] for text in written] == [
        *meanings[1:],
        glosses.gloss(TOKENS[count]),
    ]
    shown.assert_readable(root)


def test_a_saved_picture_has_the_glosses_and_says_which_it_is(shown):
    view = Explorer(softmax(1, 2, 2, 2), np.ones((1, 2, 2), bool), "猫茶", "猫茶", kind="cross")
    root = shown.serve().show(view.drawing(title_note="Before"), gloss=True).locator(".lab-map")
    name, svg = shown.save(root, "SVG")
    assert name == "cross-layer-0-head-0-before.svg"
    texts = {node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {"Cross · Layer 0 · Head 0 · Before", "茶", "tea"} <= texts
    drawing, buttons = (root.locator(part).bounding_box() for part in ("svg", ".lab-tools"))
    assert buttons["y"] >= drawing["y"] + drawing["height"]


def test_the_keyboard_lights_the_lines_as_the_pointer_does(shown):
    weights = np.array([[[[0.25, 0.75], [1, 0]]]])
    root = shown.serve().show(Explorer(weights, np.ones((1, 2, 2), bool), "ab", "ab").drawing())
    lines = root.locator(".lab-lines svg")
    lines.press("ArrowDown")
    expect(lines.locator(".numbers text")).to_have_text(["0.25", "0.75"])
    for key in "ArrowDown", "ArrowRight":
        lines.press(key)
    expect(lines.locator(".links path")).to_have_count(1)


def test_text_has_enough_contrast_on_any_cell_and_in_any_colour(shown):
    def luminance(rgb):
        rgb = np.asarray(rgb) / 255
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722]

    def contrast(one, other):
        ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05)
        return np.maximum(ratio, 1 / ratio)

    colours = np.random.default_rng(0).integers(256, size=(300, 3))
    ask = """async (colours) => {
      const { isDark, readable } = await import("/common/shared.js");
      const hex = (rgb) => `#${rgb.map((c) => c.toString(16).padStart(2, "0")).join("")}`;
      const on = (rgb, paper) => readable(hex(rgb), paper).match(/\\d+/g).map(Number);
      const ink = (rgb) => Array(3).fill(255 * isDark(rgb));
      return colours.map((rgb) => [ink(rgb), on(rgb, "#ffffff"), on(rgb, "#0e1117")]);
    }"""
    ink, on_light, on_dark = np.swapaxes(shown.serve().page.evaluate(ask, colours.tolist()), 0, 1)
    assert contrast(ink, colours).min() >= 4.5
    assert contrast(on_light, [255] * 3).min() >= 4.5
    assert contrast(on_dark, [14, 17, 23]).min() >= 4.5
