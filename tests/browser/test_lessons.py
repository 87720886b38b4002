"""Each page in Chromium, through clicks and hovers, with what it draws checked against a trace."""

import io
import math
import re
import zipfile
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

from attention_lab import model
from attention_lab.model.backends import generation, tracing
from attention_lab.viz.lessons.common import examples
from attention_lab.viz.lessons.common.page import find
from tests.conftest import BERT, hub_model, labels

from .conftest import assert_head_drawn, thumbnail

TEXT = "The cat saw the dog."
SHOWN = 6e-4  # a cell's tip has three decimals
_OPACITIES = """(canvas) => [...canvas.getContext("2d")
  .getImageData(0, 0, canvas.width, canvas.height).data].filter((_, i) => i % 4 === 3)"""
_LOWEST_DRAWING = """() => Math.max(...[...document.querySelectorAll(".lab svg")]
  .map((drawing) => drawing.getBoundingClientRect().bottom))"""
_THUMBNAIL_REDS = """(slot, count) => {
  const sheet = slot.closest(".lab-grid").querySelector("canvas");
  const scale = sheet.width / sheet.offsetWidth;
  const middles = [...Array(count).keys()].map((i) => (i + 0.5) / count * slot.offsetWidth);
  const red = (x, y) => sheet.getContext("2d").getImageData(scale * x, scale * y, 1, 1).data[0];
  return middles.map((y) => middles.map((x) => red(slot.offsetLeft + x, slot.offsetTop + y)));
}"""


def assert_output_without(page, backend, off):
    """The lower line of the comparison is what the model writes with those parts off."""
    output = backend.generate(TEXT, off=off)
    written = output.ids[:-1] if output.finished else output.ids
    shown = page.locator(".lab-comparison > :last-child .lab-token")
    expect(shown).to_have_text(labels(backend.tokenizer.tokens(written)))


@pytest.fixture
def tab(loaded_tab):
    return loaded_tab()


def test_the_first_page_translates_and_its_map_leads_to_the_lessons(tab, bundled):
    page = tab.visit(view="map", gloss=0)
    tab.type("Sentence", "I am a student")
    trace = bundled.trace("I am a student")
    cross, best = trace.attention["cross"], examples.bundled_measurements()["alignment"]
    expect(page.locator(".lab-result")).to_have_text(trace.output)
    assert_head_drawn(page, cross.weights[best["layer"], best["head"]])
    expect(page.locator(".lab-diagram")).to_contain_text(
        "{} heads × {} × {}".format(*cross.weights.shape[1:])
    )
    tab.click("Masked self-attention")
    expect(page).to_have_url(re.compile("kind="))
    url = urlsplit(page.url)
    assert url.path == "/attention"
    assert dict(parse_qsl(url.query)) == {"text": "I am a student", "kind": "decoder", "gloss": "0"}


def test_attention_opens_a_clicked_head_and_hovers_without_the_server(tab, bundled):
    page = tab.visit("attention", text=TEXT, gloss=0)
    tab.click("Decoder")
    expect(page.locator(".lab-grid button")).to_have_count(
        math.prod(bundled.info.shapes["decoder"])
    )
    page.locator(thumbnail(0, 6)).click()
    expect(page).to_have_url(re.compile("layer=0&head=6"))
    tab.settle()
    decoder = bundled.trace(TEXT).attention["decoder"]
    weights = decoder.weights[0, 6]
    assert_head_drawn(page, np.where(decoder.allowed[0], weights, np.nan))
    assert tab.head_labels() == (decoder.rows, decoder.columns)
    with tab.without_the_server():
        *tokens, weight = tab.hover_cell(3, 1).all_text_contents()
        assert tokens == [decoder.rows[3], decoder.columns[1]]
        assert float(weight) == pytest.approx(weights[3, 1], abs=6e-4)
        page.locator(".lab-lines .query[data-index='2']").hover()
        lit = page.locator(".lab-lines .key").evaluate_all(
            "all => all.map(k => +k.style.getPropertyValue('--lit'))"
        )
        assert_allclose(lit, weights[2] * (weights[2] > 0.01), atol=1e-4)
    # The darkest pixel in each row of the thumbnail is that row's largest weight.
    red = page.locator("[aria-pressed=true] i").evaluate(_THUMBNAIL_REDS, len(weights))
    red = np.where(decoder.allowed[0], red, 255)
    assert red.argmin(axis=1).tolist() == weights.argmax(axis=1).tolist()


def test_recurrence_and_attention_join_the_chosen_tokens_and_lead_to_that_head(tab, bundled):
    page = tab.visit("attention", view="why", text="我喜欢绿茶。", earlier=0)
    tab.choose("To", "茶")
    encoder = bundled.trace("我喜欢绿茶。").attention["encoder"]
    later = next(i for i, label in enumerate(encoder.rows) if "茶" in label)
    weights = encoder.weights[:, :, later, 0]
    expect(page.locator(".chain .chosen")).to_have_count(later)
    expect(page.locator(".chain .large")).to_have_text([str(later), str(len(encoder.rows))])
    expect(page.locator(".link .chosen")).to_have_count(1)
    expect(page.locator(".link .step")).to_have_text(f"1 step, with weight {weights.max():.2f}")
    expect(page.locator(".link .query .lab-gloss")).to_contain_text("tea")
    tab.click("Open this head's map")
    layer, head = np.unravel_index(weights.argmax(), weights.shape)
    expect(page.locator(".lab-explorer")).to_have_attribute("data-opened", f"{layer} {head}")
    assert_head_drawn(page, encoder.weights[layer, head])


@pytest.mark.parametrize(
    "name", ["embeddings", "positions", "attention", "inside-a-head", "masks", "layers"]
)
def test_each_views_figures_are_on_a_projectors_screen_and_fill_it(tab, name):
    lowest = {}
    for view in find(name).views:
        lowest[view] = tab.visit(name, view=view).evaluate(_LOWEST_DRAWING)
    assert {view: y for view, y in lowest.items() if not 600 <= y <= 768} == {}


def test_a_slider_over_steps_announces_its_value_and_not_its_place(tab):
    page = tab.visit("inside-a-head", view="scale", d_k=1024)
    expect(page.get_by_role("slider", name="d_k")).to_have_attribute("aria-valuetext", "1024")


def test_a_supplied_target_sets_the_rows_and_is_kept_side_by_side(tab):
    tab.visit("attention", text="你好")
    tab.type("Target sentence", "I am a student and you are not")
    rows, _ = tab.head_labels()
    assert len(rows) == 9 and rows[3] == "a → student"
    tab.click("Side by side")
    assert tab.labels("side")[0] == rows


@pytest.mark.parametrize("route_answers", [True, False])
def test_a_long_text_on_bert_fetches_the_clicked_head(new_tab, route_answers):
    tab, text = new_tab(), "the cat saw a dog and " * 15
    trace = hub_model(BERT).trace(text)
    weights = trace.attention["encoder"].weights
    page = tab.visit("attention", text=text, model=BERT)
    if not route_answers:
        page.route("**/api/weights/**", lambda route: route.fulfill(status=404))
    with page.expect_response("**/api/weights/*/7/3") as response:
        page.locator(thumbnail(7, 3)).click()
    assert response.value.ok == route_answers
    expect(page.locator(".lab-explorer")).to_have_attribute("data-opened", "7 3")
    expect(page).to_have_url(re.compile("layer=7&head=3"))
    assert_head_drawn(page, weights[7, 3])
    tokens, labelled = labels(trace.source), [label.split(" ") for label in tab.head_labels()[0]]
    assert len(labelled) > 20 and all(tokens[int(place)] == label for place, label in labelled)


def test_the_keyboard_opens_a_head_and_reads_its_cells(tab, bundled):
    page = tab.visit("attention", text=TEXT, layer=0, head=0)
    page.get_by_role("button", name="Download").focus()
    for key in "Tab", "ArrowRight", "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("layer=1&head=2"))
    tab.settle()
    for _ in range(4):  # past the grid's PNG, SVG and Table
        page.keyboard.press("Tab")
    expect(page.locator(".lab-map svg[tabindex]")).to_be_focused()
    for key in "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    weight = bundled.trace(TEXT).attention["cross"].weights[1, 2, 1, 2]
    assert float(page.locator(".lab-tip b").text_content()) == pytest.approx(weight, abs=6e-4)


def test_masks_run_the_edited_batch_and_leak_when_switched_off(tab, bundled):
    page = tab.visit("masks", text=TEXT, kind="encoder")
    tab.click("Edit the batch")
    page.get_by_label("The other sentences").fill("Hello.")
    page.keyboard.press("Control+Enter")
    page.keyboard.press("Escape")
    tab.settle()
    batch = list(zip(*(tracing.prepare(bundled, text) for text in (TEXT, "Hello.")), strict=True))
    long, short = map(len, batch[0])
    assert tab.labels("mask-2")[1][short - 1 :] == ["</s>", *["<pad>"] * (long - short)]
    painted = tab.figure("mask-2").locator("canvas").evaluate(_OPACITIES)
    assert painted == ([255] * short + [0] * (long - short)) * long
    tab.visit("masks", text=TEXT, batch="Hello.", kind="encoder", view="leak", layer=1, head=1)
    tab.click("Padding mask")
    leaking = tracing.record(bundled, *batch, off=["padding_mask"])[1].attention["encoder"]
    assert_head_drawn(tab.figure("without"), leaking.weights[1, 1])


def test_positions_follow_the_sliders_and_add_up_to_the_real_input(tab, bundled):
    page = tab.visit("positions", text=TEXT, length=8)
    page.get_by_role("slider", name="Base").press("ArrowLeft")
    tab.settle()
    assert tab.values("table")[5, 8] == pytest.approx(
        np.sin(5 / 1000 ** (8 / bundled.info.d_model)), abs=SHOWN
    )
    tab.click("Added to your sentence")
    assert_allclose(
        tab.values("part-2"), bundled.trace(TEXT).tensors["encoder.input"][:, :64], atol=SHOWN
    )


def test_embeddings_rank_a_typed_sum_and_the_expected_answer(tab, bundled):
    page = tab.visit("embeddings", gloss=0)
    tab.click("Word arithmetic")
    tab.type("Sum", "king - man + woman")
    tab.type("I expect", "queen")
    space = bundled.embeddings
    answer = space.solve("king - man + woman", 8)
    assert tab.ticks("answers", "y") == [word for word, _ in answer.ranked]
    rank = space.rank(answer.vector, space.term("queen"), answer.terms)
    expect(page.get_by_text(f"“queen” is ranked {rank:,} of")).to_be_visible()
    tab.click("Leave out the sum's own words")
    with_inputs = [
        word for word, _ in space.solve("king - man + woman", 8, keep_inputs=True).ranked
    ]
    assert {"king", "woman"} & set(with_inputs)
    expect(tab.plot("answers").locator(".ytick text")).to_have_text(with_inputs)


def test_decoding_plays_without_the_server_and_goes_on_from_a_chosen_token(tab, bundled):
    page = tab.visit("decode", text=TEXT, gloss=0, layer=2, head=1, step=0)
    trace = bundled.trace(TEXT)
    with tab.without_the_server():
        page.get_by_role("button", name="Play").click()
        expect(page.locator(".lab-player b")).to_contain_text("Step 2")
        page.get_by_role("button", name="Pause").click()
        page.get_by_role("slider", name="Step").fill("1")
        page.get_by_role("button", name="Next", exact=True).click()
    assert "step=2" in page.url
    expect(page.locator(".fed b")).to_have_text(
        [*labels(trace.target[:3]), trace.following[2].label]
    )
    painted = page.locator(".triangle canvas").evaluate(_OPACITIES)
    assert np.array_equal(np.flatnonzero(painted), np.flatnonzero(np.tri(3, len(trace.target))))
    looked = list(map(float, page.locator(".source small").all_text_contents()))
    assert_allclose(looked, trace.attention["cross"].weights[2, 1, 2], atol=0.006)
    expect(page.locator(".chosen td").first).to_have_text(f"{trace.logits[2].max():.2f}")

    page.locator(".lab-decoding tr").nth(2).click()
    tab.settle()
    start = (*(token.id for token in trace.following[:2]), int(trace.logits[2].argsort()[-2]))
    expected = generation.search(bundled, bundled.tokenizer.encode(TEXT), start=start).text
    expect(page.locator(".lab-result")).to_contain_text(expected)
    tab.click("Undo my choices")
    tab.click("Beam search")
    page.get_by_role("slider", name="Step").press("End")
    winner = bundled.generate(TEXT, beam=3)
    expect(page.locator(".tree .won title")).to_have_text(
        labels(bundled.tokenizer.tokens(winner.ids))
    )
    expect(page.locator(".tree .pruned")).to_have_count(
        sum(b.fate == "pruned" for b in winner.tree)
    )


def test_inside_a_head_follows_the_chosen_query_and_the_typed_numbers(tab, bundled):
    page = tab.visit("inside-a-head", text=TEXT, kind="encoder", layer=1, head=4)
    tab.choose("Query", "dog")
    encoder = bundled.trace(TEXT).attention["encoder"]
    row = encoder.rows.index("dog")
    weights = encoder.weights[1, 4, row]
    assert_allclose(tab.values("products"), encoder.q[1, 4, row] * encoder.k[1, 4], atol=SHOWN)
    assert_allclose(tab.values("output")[0], weights @ encoder.v[1, 4], atol=SHOWN)
    expect(page.locator(".lab-weight")).to_have_text([f"{w:.2f}" for w in weights])
    for name in "kv":  # tall enough to be read from the back row
        assert tab.figure(name).locator("canvas").bounding_box()["height"] > 200
    tab.click("By hand")
    page.get_by_label("Query matrix", exact=True).fill("0, 0, 0, 0\n" * 4)
    page.keyboard.press("Control+Enter")
    tab.settle()
    assert_allclose(tab.values("weights"), np.full((3, 3), 1 / 3), atol=SHOWN)


def test_layers_show_a_norm_that_adds_up_and_padding_moves_only_batch_norm(tab, bundled):
    page = tab.visit("layers", text=TEXT)
    tab.click("Decoder")
    residual, update, total, *_, normed = tab.values("block")
    assert_allclose(normed, bundled.trace(TEXT).tensors["decoder.0.self.normed"][1], atol=SHOWN)
    assert_allclose(residual + update, total, atol=3 * SHOWN)
    tab.click("LayerNorm or BatchNorm")
    page.get_by_role("slider", name="Extra padding").press("End")
    tab.settle()
    tables = page.locator(".lab-table:not(.lab-numbers *)").all()
    layer, batch = (table.locator("td").all_text_contents() for table in tables)
    assert len(layer) == len(batch) == 6
    assert layer[::2] == layer[1::2] and batch[::2] != batch[1::2]


def test_training_shows_each_positions_loss_and_replays_the_real_run(tab, bundled):
    page = tab.visit("training", text=TEXT)
    tab.type("Right answer", "我喜欢咖啡。")
    assert_allclose(tab.series("losses"), bundled.trace(TEXT, "我喜欢咖啡。").losses(), atol=1e-4)
    tab.visit("training", view="replay", gloss=0, watched=0, layer=2, head=0)
    last = bundled.history["snapshots"][-1]["sentences"][0]
    with tab.without_the_server():
        page.get_by_role("slider", name="Step").press("End")
        expect(page.locator(".lab-result")).to_have_text(bundled.generate(last["text"]).text)
    assert_allclose(tab.values("replay"), last["cross"][2][0], atol=SHOWN)


def test_a_trained_model_opens_in_other_pages_downloads_and_stays_private(new_tab, tmp_path):
    tab = new_tab()
    page = tab.visit("train-your-own")
    page.get_by_role("button", name="Start", exact=True).click()
    # The first job has to start its process.
    expect(page.get_by_text(re.compile(r"Step \d\d+ of"))).to_be_visible(timeout=120_000)
    page.get_by_role("button", name="Stop", exact=True).last.click()
    expect(page.get_by_text("Stopped at step")).to_be_visible()
    tab.settle()
    assert 10 <= len(tab.series("loss")) < 600
    zipfile.ZipFile(io.BytesIO(tab.download(page.get_by_role("link", name="Download")))).extractall(
        tmp_path
    )
    tab.click("Open it in the other pages")
    tab.type("Sentence", "a b c")
    tab.click("Encoder")
    page.locator(thumbnail(1, 3)).click()
    tab.settle()
    downloaded = model.load(tmp_path / "my-model").trace("a b c").attention["encoder"]
    assert_head_drawn(page, downloaded.weights[1, 3], atol=0.01)  # saved as float16
    other = new_tab()
    other.page.goto(page.url)
    expect(other.page.get_by_role("alert").filter(has_text="a visitor trained")).to_be_visible()


def test_heads_are_sorted_by_a_score_and_switched_off_by_a_click(tab, bundled):
    page = tab.visit("heads", text=TEXT, gloss=0)
    tab.choose("Pattern", "Next token")
    weights = bundled.trace(TEXT).attention["encoder"].weights
    scores = weights.diagonal(1, 2, 3).mean(axis=-1)
    layer, head = np.unravel_index(scores.argmax(), scores.shape)
    expect(page.locator(".lab-grid button").first).to_have_text(f"{layer}·{head}{scores.max():.2f}")
    assert_head_drawn(page, weights[layer, head])
    tab.click("Switch heads off")
    layers, heads = bundled.info.shapes["cross"]
    off = [f"cross.2.{n}" for n in range(heads)]
    for name in off:
        page.locator(f"[data-name='{name}']").click()
    expect(page.get_by_text(f"With {heads} switched off")).to_be_visible()
    assert_output_without(page, bundled, off)
    tab.click(f"Measure all {3 * layers * heads} heads, one at a time")
    intact = bundled.generate(TEXT)
    before, after = (bundled.trace(intact, off=off).losses().mean() for off in ([], ["cross.2.1"]))
    change = f"{after - before:z.2f}".replace("-", "−")
    expect(page.locator("[data-name='cross.2.1']")).to_have_text(change)


def test_an_experiment_shows_the_real_model_before_and_after(tab, bundled):
    page = tab.visit("experiments", text=TEXT, gloss=0, layer=2, head=1)
    tab.click("Score size, √d_k")
    for name, off in ("before", []), ("after", ["score_scale"]):
        trace = bundled.trace(bundled.generate(TEXT), off=off)
        assert_head_drawn(tab.figure(name), trace.attention["cross"].weights[2, 1])
    assert_output_without(page, bundled, ["score_scale"])


def test_the_films_of_todays_models_play_without_the_server(tab):
    for name, view in ("tokens", "merges"), ("cache", "fill"), ("modern", "rope"):
        page = tab.visit(name, view=view, step=0)
        caption = page.locator(":is(.lab-film, .lab-merges) > p")
        first = caption.text_content()
        with tab.without_the_server():
            page.get_by_role("button", name="Play", exact=True).click()
            expect(caption).not_to_have_text(first)
            page.get_by_role("slider", name="Step").fill("2")
        expect(page).to_have_url(re.compile("step=2"))
    expect(page.locator(".lab-block li.changed")).to_have_count(2)
