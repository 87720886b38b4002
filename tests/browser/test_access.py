"""Every page for a visitor who needs contrast, a screen reader or a keyboard."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from attention_lab.viz.lessons.common.page import find
from attention_lab.viz.texts import glossary

from .conftest import LECTURES, PATHS

_WCAG_21_AA = {
    "runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"],
    "resultTypes": ["violations"],
}
# The markup of Streamlit's own list of pages, which an app cannot change.
_STREAMLITS = {"list", "listitem"}
_IN_ITS_NAVIGATION = (
    "(s) => Boolean(document.querySelector(s).closest('[data-testid=stSidebarNav]'))"
)


def faults(page):
    found = Axe().run(page, options=_WCAG_21_AA).response["violations"]
    return [
        f"{rule['id']}: {node['html'][:160]}: {node['failureSummary']}"
        for rule in found
        for node in rule["nodes"]
        if not (rule["id"] in _STREAMLITS and page.evaluate(_IN_ITS_NAVIGATION, node["target"][0]))
    ]


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("name", PATHS)
def test_axe_finds_no_fault_in_any_view(new_tab, name, theme):
    tab = new_tab(color_scheme=theme, reduced_motion="reduce")
    found = {view: faults(tab.visit(PATHS[name], view=view)) for view in find(name).views}
    assert {view: each for view, each in found.items() if each} == {}


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_no_fault_in_what_opens_nor_in_a_lecture(new_tab, theme):
    tab = new_tab(color_scheme=theme, reduced_motion="reduce")
    page = tab.open("attention", lang="zh", gloss=1, layer="nonsense")
    for summary in page.locator("[data-testid=stMain] summary").locator("visible=true").all():
        summary.click()
    tab.click("术语表")
    assert faults(page) == []
    page.keyboard.press("Escape")
    for lecture in LECTURES:
        assert faults(tab.visit(**lecture)) == []


_CONTROLS = "[data-testid=stMain] :is(input, textarea, summary, a, .lab button, .lab [tabindex])"
_NOT_REACHED = """(all) => all.filter((control) => control.tabIndex >= 0 && !control.dataset.reached
  && !control.matches(":disabled, a:not([href])")
  && control.checkVisibility({ visibilityProperty: true })).map((control) => control.outerHTML)"""
_NOTE_FOCUS = """addEventListener("focusin", ({ target }) => {
  const hidden = target.closest(".lab") && !target.checkVisibility({ opacityProperty: true });
  if (!hidden) target.dataset.reached = true;
})"""


@pytest.mark.parametrize("name", PATHS)
def test_tab_reaches_every_control(tab, name):
    page = tab.open(PATHS[name])
    page.evaluate(_NOTE_FOCUS)
    page.get_by_role("button", name="Glossary").focus()
    last = page.get_by_test_id("stPageLink-NavLink").last
    for _ in range(150):
        page.keyboard.press("Tab")
        if last.get_attribute("data-reached"):
            break
    assert page.locator(_CONTROLS).evaluate_all(_NOT_REACHED) == []


def test_the_keyboard_opens_a_term_and_the_glossary(tab):
    page = tab.open("attention")
    for place in ".lab-say", ".stMarkdown":
        link = page.locator(f"{place} a[href^='#term-']").first
        _, meaning = glossary("en")[link.get_attribute("href").removeprefix("#term-")]
        with tab.without_the_server():
            link.press("Enter")
            expect(page.locator(".lab-term")).to_have_text(meaning)
            expect(page.locator(".lab-term")).to_be_in_viewport(ratio=1)
            page.keyboard.press("Escape")
            expect(page.locator(".lab-term")).to_be_empty()
    page.get_by_role("button", name="Glossary").press("Enter")
    expect(page.locator(".lab-glossary dt")).to_have_count(len(glossary("en")))
    assert "#" not in page.url


def test_a_slider_over_a_few_values_announces_the_value_and_not_its_place(tab):
    slider = tab.open("inside-a-head", view="scale", d_k=1024).get_by_role("slider").first
    expect(slider).to_have_attribute("aria-valuenow", "1024")
    slider.press("ArrowLeft")
    expect(slider).to_have_attribute("aria-valuenow", "512")
    expect(slider).to_have_attribute("aria-valuetext", "512")
