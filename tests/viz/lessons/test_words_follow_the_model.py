"""The pages on a Transformer's parts speak only of what the chosen model has."""

import pytest

from attention_lab import model
from attention_lab.viz.lessons.common import page
from attention_lab.viz.lessons.common.elements import Control
from tests.model.backends.families import saved, tiny
from tests.tiny_models import tiny_model

from .reading import RememberingWork, Shown, markup_of, plain, play

PAGES = ["embeddings", "positions", "attention", "inside-a-head", "masks", "layers"]
VIEWS = [(name, view) for name in PAGES for view in page.find(name).views]
SHORT = {"text": "a cat", "batch": "hi"}  # each byte is a token


def all_words(recording):
    around = recording.look, recording.formula, recording.note, recording.question, recording.answer
    return " ".join([*around, plain(markup_of(recording))])


@pytest.mark.parametrize(
    ("kind", "says", "formula"),
    [
        ("tiny chat Llama", "turns", "R_m"),
        ("tiny BERT", "has learnt a vector", "P[pos]"),
        ("tiny T5", "adds a learnt number", "b_"),
    ],
)
def test_positions_are_explained_as_the_model_has_them(kind, says, formula):
    shown = Shown("positions", tiny_model(kind), text="a cat")
    assert list(shown.lesson.drawings) == ["own"]
    assert says in all_words(shown.recording) and formula in shown.recording.formula
    assert r"\sin" not in shown.recording.formula
    assert "This model does not add it" in Shown("positions", tiny_model(kind), view="waves").words


def test_alibi_is_shown_as_a_cost_of_distance(tmp_path):
    shown = Shown("positions", model.load(saved(tiny("bloom"), tmp_path)), text="a cat")
    last_row = shown.values("own")[-1]
    assert (last_row[:-1] < last_row[1:]).all() and "ALiBi" in shown.recording.note


def test_a_gated_model_with_rmsnorm_gets_no_word_on_relu_or_layernorm():
    for view in "block", "ffn", "order":
        words = all_words(
            play("layers", tiny_model("tiny chat Llama"), view=view, **SHORT).recording
        )
        assert "ReLU" not in words and "LayerNorm" not in words


@pytest.mark.parametrize(
    ("kind", "absent"), [("tiny BERT", "decoder"), ("tiny chat Llama", "encoder")]
)
def test_a_lone_stack_gets_no_word_on_the_other(kind, absent):
    work = RememberingWork()
    for name, view in VIEWS:
        recording = play(name, tiny_model(kind), work=work, view=view, **SHORT).recording
        assert not recording.failed, (name, view)
        buttons = " ".join(button.label for button in recording.tries)
        assert absent not in (all_words(recording) + buttons).lower(), (name, view)


def test_no_two_boxes_have_one_name():
    recording = Shown("attention", tiny_model("tiny BERT"), view="compare", text="a cat").recording
    boxes = [each for each in recording.elements() if isinstance(each, Control)]
    labels = [box.label for box in boxes if box.kind == "text"]
    assert len(set(labels)) == 2 and labels.count("Second sentence") == 1


def test_each_view_has_a_question_of_its_own_and_things_to_try_that_work(bundled):
    work, questions = RememberingWork(), set()
    for name, view in VIEWS:
        recording = Shown(name, bundled, work=work, view=view).recording
        questions.add(recording.question)
        for button in recording.tries:
            choices = dict(button.choices)
            backend = work.bundled(choices.pop("model", bundled.name))
            assert not Shown(name, backend, work=work, **choices).recording.notices, button
    assert len(questions) == len(VIEWS)
