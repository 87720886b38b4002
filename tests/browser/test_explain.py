"""/explain and the many sentences of /heads, as a visitor uses them."""

import numpy as np
import pytest
from playwright.sync_api import expect

from attention_lab import model

TEXT = "She likes green tea."


def test_clicks_choose_the_prediction_its_rival_and_a_head(tab, bundled):
    page, trace = tab.open("explain"), bundled.trace(TEXT)
    box = page.locator(".lab-coloured").bounding_box()
    assert box["y"] + box["height"] < 768

    tab.type("Sentence", TEXT)
    page.locator(".lab-question .answers button").nth(1).click()
    tab.settle()
    page.locator(".lab-question .rivals button").nth(1).click()
    tab.settle()
    best, _, third = np.argsort(-trace.logits[1])[:3]
    score = trace.logits[1, best] - trace.logits[1, third]
    shown = page.locator(".lab-question output").text_content().removeprefix("Score ")
    assert float(shown) == pytest.approx(score, abs=0.006)

    tab.click("Which heads?")
    expect(page.locator(".lab-waterfall .total")).to_contain_text(shown.removeprefix("+"))
    page.locator("[data-name='cross.0.4']").click()
    tab.settle()
    expect(page.locator(".st-key-view-map [data-opened='0 4']")).to_be_in_viewport()


def test_an_uploaded_list_is_scored_survives_a_reload_and_downloads(tab, bundled):
    page, texts = tab.open("heads", view="many"), ["Well, I like tea.", TEXT]
    tab.click("Paste or upload sentences")
    table = f'\ufeffid,text\r\n1,"{texts[0]}"\r\n2,{texts[1]}\r\n'.encode()
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": table}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator("b", has_text="Mean of 2 sentences")).to_be_visible()
    page.keyboard.press("Escape")
    tab.settle()
    page.reload()
    expect(page.locator("b", has_text="Mean of 2 sentences")).to_be_visible()
    expect(page.get_by_text("From list.csv")).to_be_visible()
    saved = tab.download(page.get_by_role("link", name="Download CSV").first).decode("utf-8-sig")
    expected = model.head_scores([bundled.trace(text) for text in texts], "previous").loc[0, 0]
    assert float(saved.splitlines()[1].split(",")[3]) == pytest.approx(expected, abs=1e-4)
