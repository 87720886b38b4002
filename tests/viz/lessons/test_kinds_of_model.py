"""Where the usual words are not true of a model, a page has others."""

import pytest

from tests.conftest import GPT2, SMOL, T5, hub_model

from .reading import CLASSIFIER, Shown, play, toy_model


def test_no_page_gives_a_causal_mask_to_a_model_without_one():
    backend = toy_model(reports=1, causal=False, task="dates")
    assert "without the causal mask" in Shown("attention", backend, kind="decoder").recording.note
    assert "no causal mask" in Shown("training", backend).recording.note
    assert Shown("masks", backend).header("mask-1")["title"] == "No causal mask here"


def test_no_page_gives_positions_to_a_model_without_them():
    backend = toy_model(reports=1, positional=False, layers=1, heads=1)
    recording = Shown("experiments", backend, view="embedding_scale").recording
    assert "no positional encoding" in recording.look and "PE" not in recording.formula
    assert "uses no positional encoding" in Shown("positions", backend).words


def test_a_toy_model_opens_on_words_of_its_own():
    shown = Shown("embeddings", toy_model(), view="similar")
    assert set(shown.header("pairs")["rows"]) < set("abcdefghij") and "piece" not in shown.words


@pytest.mark.parametrize("choices", [{"show": "max"}, {"plain": True}])
def test_rows_are_not_said_to_add_up_to_1_when_they_do_not(bundled, choices):
    assert "adds up to 1" in Shown("attention", bundled).recording.look
    assert "adds up to 1" not in Shown("attention", bundled, **choices).recording.look


@pytest.mark.slow
def test_t5_has_a_position_bias_in_self_attention_only_and_starts_from_its_padding_token():
    backend = hub_model(T5)
    for kind, biased in ("encoder", True), ("cross", False):
        shown = Shown("inside-a-head", backend, kind=kind)
        assert ("+ bias" in shown.words) == biased == ("+ B" in shown.recording.formula)
    shown = Shown("masks", backend)
    assert shown.header("mask-0")["columns"][0] == "<pad>" and not shown.hidden("mask-0")[0, 0]
    assert "as its start token" in shown.words
    assert "as its start token" not in Shown("masks", hub_model(GPT2)).words


@pytest.mark.slow
def test_a_model_with_rms_norm_is_not_said_to_use_layer_norm():
    shown = Shown("layers", hub_model(SMOL), view="order")
    assert "RMSNorm" in shown.recording.formula and "LayerNorm" not in shown.words


@pytest.mark.slow
def test_a_classifier_shows_its_label_where_others_show_tokens():
    backend = hub_model(CLASSIFIER)
    shown = Shown("masks", backend, view="leak", text="It was a wonderful, wonderful film.", row=0)
    assert [[label for label, _ in row] for row in shown.chips()] == [["POSITIVE"]] * 2
    assert "the label" in shown.recording.look
    assert "is a classifier" in play("layers", backend, view="lens").recording.notices[0]
