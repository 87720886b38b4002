"""Every view and every lecture on a screen 390 px wide, and what fingers do differently."""

import re

import pytest
from playwright.sync_api import expect

from attention_lab.viz.lessons.common.page import find

from .conftest import LECTURES, PATHS, PHONE, SIDEWAYS, starts_training, thumbnail


@pytest.fixture
def phone(loaded_tab):
    tab = loaded_tab(**PHONE)
    if tab.page.url == "about:blank":
        tab.open()  # on any other path, Streamlit logs two 404s while it looks for its server
    return tab


@pytest.mark.parametrize("name", PATHS)
def test_no_view_scrolls_sideways_or_logs_an_error(phone, name):
    wide = [v for v in find(name).views if phone.visit(PATHS[name], view=v).evaluate(SIDEWAYS)]
    assert (wide, phone.console) == ([], [])


@pytest.mark.parametrize("lecture", LECTURES, ids=str)
def test_no_stop_of_a_lecture_does_either(phone, lecture):
    page, seen, wide = phone.visit(**lecture), [], []
    while page.url not in seen:
        seen.append(page.url)
        if page.evaluate(SIDEWAYS):
            wide.append(page.url)
        page.keyboard.press("PageDown")
        if starts_training(page.evaluate("location.href")):
            page.get_by_test_id("stMain").get_by_role("button", name="Stop", exact=True).click()
        phone.settle()
    progress = page.locator(".lab-lecture progress")
    assert progress.get_attribute("value") == progress.get_attribute("max")
    assert (wide, phone.console) == ([], [])


@pytest.mark.parametrize(
    ("target", "result"),
    [
        (thumbnail(0, 1), "layer=0&head=1"),
        ("[class*=choice-kind] button >> nth=0", "kind=encoder"),
        ("[data-testid=stPageLink-NavLink] >> nth=-1", "/inside-a-head"),
    ],
    ids=["figure", "control", "link"],
)
def test_the_first_tap_after_typing_counts_and_so_does_the_typing(phone, target, result):
    page = phone.visit("attention")
    page.get_by_label("Sentence", exact=True).fill("I have two cats.")
    page.locator(target).tap()
    phone.settle()
    assert "text=I+have+two+cats." in page.url and result in page.url


def test_a_result_that_changes_off_the_screen_is_pointed_out(new_tab):
    phone = new_tab(**PHONE | {"viewport": {"width": 390, "height": 300}})  # the keyboard is open
    page = phone.open("decode")
    page.get_by_label("Sentence", exact=True).fill("Thank you.")
    page.keyboard.press("Enter")
    phone.settle()
    result, bar = page.locator(".lab-result").first, page.locator(".lab-off-screen button")
    expect(result).not_to_be_in_viewport()
    expect(bar).to_contain_text(result.text_content())
    bar.tap()
    expect(result).to_be_in_viewport()


def test_the_sidebar_closes_after_a_choice_and_its_bar_covers_nothing(phone):
    page = phone.visit("masks")
    page.get_by_test_id("stExpandSidebarButton").click()
    phone.go("positions")
    expect(page).to_have_url(re.compile("/positions"))
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    bar, main = (page.get_by_test_id(name).bounding_box() for name in ("stHeader", "stMain"))
    assert bar["y"] + bar["height"] <= main["y"]
