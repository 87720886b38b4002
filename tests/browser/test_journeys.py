"""A seeded random walk through the app that never reloads, checked after every step."""

import random
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from attention_lab import model
from attention_lab.viz.lessons.common.course import BUNDLED_LLM, HOME, PAGES
from attention_lab.viz.lessons.common.page import play
from benchmarks import harness
from tests.conftest import FORMAT_1

from .conftest import VISIT

TINY = str(FORMAT_1 / "checkpoint")
SENTENCES = ["I like red cats.", "我喜欢绿茶。", "We buy books", "Hello"]
STEPS = 30
STEPS_PER_LOAD = 15  # in between, the tab that checks is only given the address, which is quicker

# Each visible control's name in the URL, and what it shows.
_CONTROLS = """() => Object.fromEntries([...document.querySelectorAll("[class*=choice-]")]
  .filter((box) => box.checkVisibility())
  .map((box) => {
    const find = (selector) => box.querySelector(selector);
    const shown = find("[type=checkbox]") ? String(find("[type=checkbox]").checked)
      : find(".stButtonGroup") ? find("[aria-checked=true]")?.textContent ?? ""
      : find(".stSlider") ? find("[data-testid=stSliderThumbValue]").textContent
      : find("input, textarea").value;
    return [box.className.match(/choice-([a-z_0-9]+)/)[1], shown.replace(/\\s+/g, " ").trim()];
  }))"""
# All the words and numbers that the view has drawn.
_FIGURES = """() => {
  const view = document.querySelector("[class*=st-key-lesson-]");
  return [...view.querySelectorAll(".lab svg text, .lab-result, .lab-table, .lab-chips, .lab-say")]
    .filter((each) => !each.closest(".hoverlayer, .lab-lines .numbers"))
    .map((each) => each.textContent);
}"""
_MAIN = "[data-testid=stMain], [data-testid=stPopoverBody]"


class Walk:
    def __init__(self, tab, seed):
        self.tab, self.page, self.rng = tab, tab.page, random.Random(seed)
        self.story = []
        self.behind = self.ahead = 0  # history entries on either side

    def step(self):
        actions = [self.go_to_page] * 4 + [self.press_tab, self.change_control] * 3
        actions += [self.use_pop_up] * 2 + [self.back] * 3 + [self.forward] * 2
        actions += [self.type, self.switch_language, self.switch_model, self.try_this]
        actions += [self.use_figure] * 2
        while True:
            action, before = self.rng.choice(actions), self.page.url
            if action() is not False:
                break
        self.tab.settle()
        self.story.append(f"{action.__name__} → {self.page.url}")
        if action not in (self.back, self.forward) and self.page.url != before:
            self.behind, self.ahead = self.page.evaluate("navigation.currentEntry.index") - 1, 0

    def pick(self, selector, within=_MAIN):
        found = self.page.locator(within).locator(selector).locator("visible=true").all()
        return self.rng.choice(found) if found else None

    def click(self, selector, within=_MAIN):
        chosen = self.pick(selector, within)
        return chosen.click() if chosen else False

    def go_to_page(self):
        return self.click("a:not([aria-current])", "[data-testid=stSidebarNav]")

    def press_tab(self):
        return self.click(".stButtonGroup [aria-checked=false]")

    def change_control(self, within="[class*=st-key-lesson-]"):
        control = self.pick(".stSelectbox, .stSlider, .stCheckbox, .stTextArea", within)
        if control is None:
            return False
        kind = control.get_attribute("class")
        if "stSelectbox" in kind:
            control.get_by_role("combobox").click()
            self.page.get_by_role("option").first.wait_for()
            self.rng.choice(self.page.get_by_role("option").all()[:3]).click()
        elif "stSlider" in kind:
            control.get_by_role("slider").press(self.rng.choice(["ArrowLeft", "ArrowRight"]))
        elif "stCheckbox" in kind:
            control.locator("label").click()
        else:
            control.locator("textarea").fill(self.rng.choice(SENTENCES))
            self.page.keyboard.press("Escape")
        return True

    def use_pop_up(self):
        if self.click("[data-testid=stPopoverButton]", "[class*=st-key-lesson-]") is False:
            return False
        self.tab.settle()
        self.change_control("[data-testid=stPopoverBody]")
        return True

    def close_pop_up(self):
        if self.page.get_by_test_id("stPopoverBody").count():
            self.page.locator(".lab-header h1").click()
            self.tab.settle()

    def use_figure(self):
        return self.click(".lab-grid button[aria-pressed=false], .lab-player input[type=range]")

    def type(self):
        self.page.locator("[class*=choice-text] :is(textarea, input)").fill(
            self.rng.choice(SENTENCES)
        )
        self.page.keyboard.press("Enter")

    def switch_language(self):
        return self.click("[aria-checked=false]", "[class*=choice-lang]")

    def switch_model(self):
        self.page.locator("[class*=choice-model]").get_by_role("combobox").click()
        self.page.get_by_role("option").nth(self.rng.randrange(2)).click()

    def try_this(self):
        return self.click("[class*=st-key-try-] button")

    def back(self):
        if self.behind <= 0:
            return False
        self.behind, self.ahead = self.behind - 1, self.ahead + 1
        return self.page.go_back()

    def forward(self):
        if not self.ahead:
            return False
        self.behind, self.ahead = self.behind + 1, self.ahead - 1
        return self.page.go_forward()


def assert_same_afresh(walk, fresh):
    """The URL alone gives the same controls and figures. Returns the controls."""
    story, controls = "\n".join(walk.story), walk.page.evaluate(_CONTROLS)
    if len(walk.story) % STEPS_PER_LOAD == 0:
        fresh.page.goto(walk.page.url)
    else:
        fresh.page.evaluate(VISIT, walk.page.url)
    fresh.settle()
    expected = fresh.page.evaluate(_CONTROLS)
    assert {"text", "model", "lang"} <= expected.keys() <= controls.keys(), story
    assert {name: controls[name] for name in expected} == expected, story
    assert walk.page.evaluate(_FIGURES) == fresh.page.evaluate(_FIGURES), story
    return controls


def assert_as_recorded(walk, controls, backends):
    """Each control, in a pop-up too, shows what a lesson given this URL draws its figure with."""
    url = urlsplit(walk.page.url)
    choices = dict(parse_qsl(url.query, keep_blank_values=True))
    page, language = url.path.strip("/") or HOME, choices.pop("lang", "en")
    name = choices.pop("model", PAGES[page].model or "bundled")
    recording = play(page, backends[name], choices, language).recording
    assert controls.pop("gloss") == str(recording.gloss).lower(), walk.story
    assert recording.used == choices and not recording.failed, walk.story
    assert controls.pop("lang") == {"en": "English", "zh": "中文"}[language], walk.story
    assert (controls.pop("model") == "checkpoint") == (name == TINY), walk.story
    for name, shown in controls.items():
        control = recording.controls()[name]
        if control.kind == "slider":
            assert float(shown) == control.value, walk.story
        elif control.kind == "toggle":
            assert shown == str(control.value).lower(), walk.story
        else:
            assert shown == re.sub(r"\s+", " ", control.shown).strip(), walk.story


@pytest.fixture(scope="module")
def two_models():
    with harness.app("--model", "bundled", "--model", TINY) as server:
        yield server


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_controls_agree_with_the_url_and_the_figure_all_along_a_walk(
    two_models, new_tab, bundled, llm, seed
):
    tab, fresh = (new_tab(two_models.url, reduced_motion="reduce") for _ in range(2))
    backends = {"bundled": bundled, BUNDLED_LLM: llm, TINY: model.load(TINY)}
    tab.open("masks")
    fresh.open("masks")
    walk = Walk(tab, seed)
    for _ in range(STEPS):
        walk.step()
        assert_as_recorded(walk, assert_same_afresh(walk, fresh), backends)
        walk.close_pop_up()
