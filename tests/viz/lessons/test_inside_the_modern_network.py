"""The pages on a Transformer's parts show what today's network really computed."""

import numpy as np
import pytest

from .by_hand import END, START, DecoderPass, assert_close, softmax
from .reading import TEXT, Shown, numbers

LOOSE = 2e-3  # its vectors grow to many times the size of the translator's


@pytest.fixture(scope="module", params=[True, False], ids=["template", "bare"])
def chat(request):
    return request.param


@pytest.fixture(scope="module")
def fed(llm, chat):
    return (START, *llm.checkpoint.tokenizer.encode(TEXT), *[END] * chat)


@pytest.fixture(scope="module")
def by_hand(llm, fed):
    return DecoderPass(llm, fed)


def test_a_head_has_turned_queries_and_keys_which_its_group_shares(llm, chat, by_hand):
    choices = {"text": TEXT, "chat": chat, "layer": 2, "token": 4}
    shown = Shown("inside-a-head", llm, head=5, **choices)
    q, k, v, weights = (by_hand[f"decoder.2.self.{name}"][5] for name in (*"qkv", "weights"))
    expected = {"x": by_hand["decoder.2.self.normed"][[4]], "q": q[[4]], "k": k, "v": v}
    for name, values in (expected | {"output": weights[[4]] @ v}).items():
        assert_close(shown.values(name), values, LOOSE)
    assert_close(numbers(row[-1] for row in shown.tables()[0][1:]), weights[4], atol=0.006)
    assert "Heads 4 to 7 share" in shown.words and "after the turn" in shown.words
    assert_close(Shown("inside-a-head", llm, head=7, **choices).values("k"), k, LOOSE)


def test_the_heads_are_joined_into_the_sublayers_result(llm, chat, by_hand):
    shown = Shown("inside-a-head", llm, view="split", text=TEXT, chat=chat, layer=2, head=5)
    assert_close(shown.values("mixed"), by_hand["decoder.2.self.update"], LOOSE)
    assert "only 2 slices" in shown.words


@pytest.mark.parametrize("sublayer", ["self", "ffn"])
def test_a_block_divides_by_the_root_mean_square_and_then_adds(llm, chat, by_hand, sublayer):
    shown = Shown("layers", llm, text=TEXT, chat=chat, layer=3, sublayer=sublayer, token=2)
    x, rescaled, gain, normed, update, total = shown.values("block")
    for row, name in (x, "x"), (normed, "normed"), (update, "update"):
        assert_close(row, by_hand[f"decoder.3.{sublayer}.{name}"][2], LOOSE)
    assert_close(rescaled * gain, normed)
    assert_close(x + update, total)
    assert shown.tables()[0][2][2] == "1.00"
    assert list(shown.recording.controls()["sublayer"].options) == ["self", "ffn"]
    assert "LayerNorm" not in shown.recording.formula + shown.recording.note


def test_the_feed_forward_view_shows_gated_units(llm, chat, by_hand):
    shown = Shown("layers", llm, view="ffn", text=TEXT, chat=chat, layer=1)
    assert_close(shown.values("hidden"), by_hand["decoder.1.ffn.hidden"], LOOSE)
    assert_close(shown.bars("active")[1], (by_hand["decoder.1.ffn.gate"] > 0).mean(axis=1), 0.003)
    recording = shown.recording
    assert "SiLU" in recording.formula and "ReLU" not in recording.look + recording.note


def test_the_lens_reads_the_answer_through_the_last_norm(llm, chat, fed):
    reply = llm.generate(TEXT).ids[:14] if chat else ()
    by_hand = DecoderPass(llm, (*fed, *reply[:-1]))
    first = len(fed) - 1 if chat else 0
    probabilities = softmax(by_hand.logits(np.array(by_hand.stream)[:, first:]))
    shown = Shown("layers", llm, view="lens", text=TEXT, chat=chat)
    assert_close(shown.values("lens"), probabilities.max(axis=2).T, LOOSE)


def test_positions_are_the_angles_by_which_it_turns(llm):
    shown, d_k = Shown("positions", llm, length=16), llm.info.d_k
    angles = np.outer(range(16), 10_000 ** (-np.arange(0, d_k, 2) / d_k))
    assert_close(shown.values("own"), np.cos(angles))


def test_the_direct_link_is_on_the_bare_text(llm):
    drawn = Shown("attention", llm, view="why", text=TEXT, earlier=2, later=5).header("why")
    by_hand = DecoderPass(llm, (START, *llm.checkpoint.tokenizer.encode(TEXT)))
    layers = range(llm.info.shapes["decoder"][0])
    most = max(by_hand[f"decoder.{layer}.self.weights"][:, 5, 2].max() for layer in layers)
    assert drawn["weights"][2] == pytest.approx(most, abs=LOOSE) and drawn["count"] == 7


def test_the_causal_mask_hides_the_future_and_leaks_when_it_is_off(llm, chat, by_hand):
    choices = {"text": TEXT, "batch": "", "chat": chat, "layer": 0, "head": 1}
    shown = Shown("masks", llm, view="leak", **choices)
    q, k, weights = (by_hand[f"decoder.0.self.{name}"][1] for name in ("q", "k", "weights"))
    assert_close(shown.values("with"), weights, LOOSE)
    assert_close(shown.values("without"), softmax(q @ k.T / q.shape[1] ** 0.5), LOOSE)
