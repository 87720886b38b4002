import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from attention_lab.model import LabError
from attention_lab.model.text import embeddings
from attention_lab.model.text.word_arithmetic import parse

VALUES = {"a": 2, "bb": 30, "猫": 500}
sums = st.recursive(
    st.sampled_from(list(VALUES)),
    lambda part: st.one_of(
        st.tuples(part, st.sampled_from(["+", " - ", "-", "+ -"]), part).map("".join),
        part.map("({})".format),
        part.map("0.5 * ({})".format),
    ),
    max_leaves=8,
)


@given(sums)
def test_a_sum_is_read_as_python_reads_it(expression):
    total = sum(weight * VALUES[word] for weight, word in parse(expression))
    assert total == pytest.approx(eval(expression, dict(VALUES)))


@pytest.mark.parametrize("typed", ["a − b ＋ c", "a–b+c = ?", "（a - b）+\u00a0c\u200b"])
def test_signs_as_people_type_them(typed):
    assert parse(typed) == [(1, "a"), (-1, "b"), (1, "c")]


@pytest.mark.parametrize(
    "expression",
    ["", "cat +", "cat dog", "(cat", "cat)", "cat * dog", "cat - cat", "a+" * 40 + "a"],
)
def test_a_bad_sum_is_refused(bundled, expression):
    with pytest.raises(LabError):
        bundled.embeddings.solve(expression)


def test_rankings_equal_a_direct_cosine_in_full_dimension(bundled):
    space, table = bundled.embeddings, bundled.network.embedding.weight
    went, go, eat = (table[bundled.tokenizer.encode(word)[0]] for word in ("went", "go", "eat"))
    rows = torch.tensor(np.stack([space.vector(word) for word in space.words]))
    best = torch.cosine_similarity(rows, (went - go + eat)[None]).topk(10)
    answer = space.solve("went - go + eat", keep_inputs=True)
    assert [word for word, _ in answer.ranked] == [space.words[i] for i in best.indices]
    assert [cosine for _, cosine in answer.ranked] == pytest.approx(best.values.tolist(), abs=1e-5)
    assert space.rank(answer.vector, space.term(answer.ranked[6][0])) == 7


def test_input_words_and_their_case_variants_are_left_out(bundled):
    def answers(**options):
        return {word for word, _ in bundled.embeddings.solve("she", top=8000, **options).ranked}

    assert answers(keep_inputs=True) - answers() == {"she", "She"}


def test_a_word_of_several_pieces_is_their_mean_and_cannot_be_ranked(bundled):
    space = bundled.embeddings
    term = space.term("hedgehog")
    assert "".join(piece.label for piece in term.pieces) == "hedgehog" != term.pieces[0].label
    np.testing.assert_allclose(term.vector, space.table[[p.id for p in term.pieces]].mean(axis=0))
    assert space.rank(term.vector, term) is None


def test_the_projection_keeps_sums_and_the_distances_of_three_words():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    flat = embeddings.project(np.stack([a, b, c, a - b + c]), 3)
    np.testing.assert_allclose(flat[0] - flat[1] + flat[2], flat[3])
    assert np.linalg.norm(flat[0] - flat[2]) == pytest.approx(np.linalg.norm(a - c))
