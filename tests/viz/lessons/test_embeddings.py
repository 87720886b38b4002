import numpy as np
import pytest

from attention_lab.viz.lessons.common.course import catalogue
from tests.conftest import GPT2, hub_model

from .by_hand import assert_close, parameters_of
from .reading import TEXT, Shown, toy_model


@pytest.fixture(scope="module")
def vector(bundled):
    table = parameters_of(bundled)["embedding.weight"]
    return lambda word: table[list(bundled.tokenizer.encode_word(word))].mean(axis=0)


def cosine(a, b):
    return a @ b / np.sqrt((a @ a) * (b @ b))


def test_tokens_are_shown_with_their_ids_and_rows(bundled):
    shown, ids = Shown("embeddings", bundled, text=TEXT), bundled.tokenizer.encode(TEXT)
    assert [int(note) for _, note in shown.chips()[0]] == list(ids)
    assert_close(shown.values("vectors"), parameters_of(bundled)["embedding.weight"][list(ids)])


@pytest.mark.parametrize(("measure", "function"), [("dot", np.dot), ("cosine", cosine)])
def test_similar_words_have_their_products_and_neighbours(bundled, vector, measure, function):
    words = ["cat", "dog", "tea"]
    choices = {"words": " ".join(words), "measure": measure, "word": 2}
    shown = Shown("embeddings", bundled, view="similar", **choices)
    products = [[function(vector(a), vector(b)) for b in words] for a in words]
    assert_close(shown.values("pairs"), products)
    nearest, cosines = shown.bars("nearest")
    assert_close(cosines, [cosine(vector("tea"), vector(word)) for word in nearest])
    assert "tea" not in nearest and cosines[0] >= cosine(vector("tea"), vector("coffee")) - 1e-5


def test_arithmetic_ranks_words_by_their_cosine_with_the_sum(bundled, vector):
    choices = {"view": "arithmetic", "sum": "king - man + woman"}
    words, cosines = Shown("embeddings", bundled, **choices).bars("answers")
    total = vector("king") - vector("man") + vector("woman")
    expected = [cosine(total, bundled.embeddings.vector(word)) for word in words]
    assert_close(cosines, sorted(expected, reverse=True))
    assert not {"king", "man", "woman"} & set(words)
    shown = Shown("embeddings", bundled, expect=words[2], **choices)
    assert f"“{words[2]}” is ranked 3 of" in shown.words


def test_a_direction_sorts_words_by_their_projection_on_it(bundled, vector):
    choices = {"direction": "she - he", "along": "king queen cat"}
    words, reach = Shown("embeddings", bundled, view="direction", **choices).bars("direction")
    axis = vector("she") - vector("he")
    assert sorted(words) == ["cat", "king", "queen"] and list(reach) == sorted(reach)[::-1]
    assert_close(reach, [vector(word) @ axis / np.sqrt(axis @ axis) for word in words])


@pytest.mark.slow
def test_negative_cosines_have_bars():
    shown = Shown("embeddings", hub_model(GPT2), view="arithmetic", sum="-cat")
    (_, cosines), (low, high) = shown.bars("answers"), shown.layout("answers")["xaxis"]["range"]
    assert low <= cosines.min() <= cosines.max() < 0 <= high


@pytest.mark.slow
def test_nearest_in_chinese_lists_no_kana():
    words, _ = Shown("embeddings", hub_model(GPT2), view="similar").bars("chinese")
    assert words and all("\u4e00" <= character <= "\u9fff" for character in "".join(words))


def test_the_sum_in_the_pages_own_question_gives_its_answer(bundled):
    shown = Shown("embeddings", bundled, view="arithmetic", sum="father + (female - male)")
    assert "(female − male)" in shown.recording.answer
    assert shown.bars("answers")[0][0] == "mother"


def test_each_presets_button_gives_its_sum_and_its_answer_comes_first(bundled):
    for preset in catalogue("examples")["analogies"]:
        choices = {"sum": preset["sum"], "expect": preset["answer"]}
        shown = Shown("embeddings", bundled, view="arithmetic", gloss=False, **choices)
        assert choices in [getattr(each, "choices", None) for each in shown.recording.elements()]
        assert f"“{preset['answer']}” is ranked 1 of" in shown.words


def test_the_sentence_that_is_cut_into_tokens_counts_as_read(bundled):
    assert Shown("embeddings", bundled).recording.reads_sentence  # or the lecture would hide it


def test_opposites_lie_near_each_other_as_the_answer_says(vector):
    assert cosine(vector("hot"), vector("cold")) > cosine(vector("hot"), vector("red"))
    assert cosine(vector("big"), vector("small")) > cosine(vector("big"), vector("blue"))


def test_a_model_with_no_english_gets_examples_from_its_own_tokens(bundled):
    toy = toy_model()
    shown = Shown("embeddings", toy, view="direction")
    assert set(shown.bars("direction")[0]) <= set(toy.embeddings.words)
    assert "stereotypes" not in shown.recording.note
    assert "stereotypes" in Shown("embeddings", bundled, view="direction").recording.note
    recording = Shown("embeddings", toy, view="arithmetic").recording
    assert "king" not in recording.controls()["sum"].value + recording.answer
