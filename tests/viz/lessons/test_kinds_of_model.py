"""Where the usual words are not true of a model, a page has others."""

import pytest

from tests.conftest import GPT2, SMOL, T5, hub_model
from tests.tiny_models import TINY, tiny_model

from .reading import CLASSIFIER, Shown, play, toy_model


def load(name):
    return tiny_model(name) if name in TINY else hub_model(name)


def test_no_page_gives_a_causal_mask_to_a_model_without_one():
    backend = toy_model(reports=1, causal=False, task="dates")
    assert "without the [causal mask]" in Shown("attention", backend, kind="decoder").recording.note
    assert "no [causal mask]" in Shown("training", backend).recording.note
    assert Shown("masks", backend).header("mask-1")["title"] == "No causal mask here"


def test_no_page_gives_positions_to_a_model_without_them():
    backend = toy_model(reports=1, positional=False, layers=1, heads=1)
    recording = Shown("experiments", backend, view="embedding_scale").recording
    assert "no positional encoding" in recording.look and "PE" not in recording.formula
    assert "This model does not add it" in Shown("positions", backend).words


def test_a_toy_model_opens_on_words_of_its_own():
    shown = Shown("embeddings", toy_model(), view="similar")
    assert set(shown.header("pairs")["rows"]) < set("abcdefghij") and "piece" not in shown.words


@pytest.mark.parametrize("choices", [{"show": "max"}, {"plain": True}])
def test_rows_are_not_said_to_add_up_to_1_when_they_do_not(bundled, choices):
    assert "adds up to 1" in Shown("attention", bundled).recording.look
    assert "adds up to 1" not in Shown("attention", bundled, **choices).recording.look


@pytest.mark.parametrize(
    "names", [("tiny T5", "tiny GPT-2"), pytest.param((T5, GPT2), marks=pytest.mark.slow)]
)
def test_t5_has_a_position_bias_in_self_attention_only_and_starts_from_its_padding_token(names):
    backend, gpt2 = map(load, names)
    for kind, biased in ("encoder", True), ("cross", False):
        shown = Shown("inside-a-head", backend, kind=kind)
        assert ("+ position" in shown.words) == biased == ("+ B" in shown.recording.formula)
    shown = Shown("masks", backend)
    assert shown.header("mask-0")["columns"][0] == "<pad>" and not shown.hidden("mask-0")[0, 0]
    assert "as its start token" in shown.words
    assert "as its start token" not in Shown("masks", gpt2).words


@pytest.mark.parametrize("name", ["tiny chat Llama", SMOL])
def test_a_model_with_rms_norm_is_not_said_to_use_layer_norm(name):
    shown = Shown("layers", load(name), view="order")
    assert "RMSNorm" in shown.recording.formula and "LayerNorm" not in shown.words


@pytest.mark.parametrize("name", ["tiny classifier", CLASSIFIER])
def test_a_classifier_shows_its_label_where_others_show_tokens(name):
    backend, text = load(name), "It was a wonderful, wonderful film."
    shown = Shown("masks", backend, view="leak", text=text, row=0)
    best = backend.info.labels[backend.trace(text).logits.argmax()]
    rows = [[label for label, _ in row] for row in shown.chips()]
    assert len(rows) == 2 and rows[0] == [best] and rows[1][0] in backend.info.labels
    assert name != CLASSIFIER or rows == [["POSITIVE"]] * 2
    assert "the model's answer for the sentence" in shown.recording.look
    assert "is a classifier" in play("layers", backend, view="lens").recording.notices[0]
