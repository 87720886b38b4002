"""A classifier is explained as what it is: one label, independent labels, or a regression."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.model.analysis import importance, predictions
from attention_lab.model.progress import finish
from tests.conftest import RERANKER, hub_model
from tests.model.backends.families import tiny, transformers, word_tokenizer

PAIR = "tea and milk", "milk"
KINDS = {
    "one": {"num_labels": 3},
    "independent": {"num_labels": 3, "problem_type": "multi_label_classification"},
    "regression": {"num_labels": 1},
}


def classifier(kind):
    """The backend, and the network's own outputs for the pair, intact and without head 1.2."""
    network = tiny("bert", transformers.AutoModelForSequenceClassification, **KINDS[kind])
    twin = tiny("bert", transformers.AutoModelForSequenceClassification, **KINDS[kind])
    twin.bert.encoder.layer[1].attention.output.dense.weight[:, 16:24] = 0
    inputs = word_tokenizer()(*PAIR, return_tensors="pt")
    backend = model.load(network, tokenizer=word_tokenizer())
    return backend, network(**inputs).logits[0], twin(**inputs).logits[0]


@pytest.mark.parametrize(
    ("kind", "shown"),
    [("one", lambda x: x.softmax(0)), ("independent", torch.sigmoid), ("regression", lambda x: x)],
)
def test_its_outputs_are_shown_as_its_kind_requires(kind, shown):
    backend, logits, _ = classifier(kind)
    found = predictions.candidates(backend, backend.trace(*PAIR).logits[0])
    assert backend.info.label_kind == kind
    expected = shown(logits).sort(descending=True).values
    assert_allclose([each.probability for each in found], expected, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_mean_logit_is_taken_off_only_under_a_softmax(kind):
    backend, logits, _ = classifier(kind)
    answer = None if kind == "regression" else "LABEL_2"
    found = model.explain(backend, PAIR[0], answer, target=PAIR[1], method="occlusion")
    expected = logits[-1] - logits.mean() if kind == "one" else logits[-1]
    assert found.score == pytest.approx(float(expected), abs=1e-5)


def test_a_head_of_a_regression_matters_by_how_far_it_moves_the_output():
    backend, intact, without = classifier("regression")
    found = model.head_importance(backend, *PAIR).loc["encoder"]
    assert found.loc[1, 2] == pytest.approx(abs(float(without - intact)), abs=1e-5)
    assert (found > 0).all(axis=None)


def test_a_head_matters_to_independent_labels_by_each_labels_own_loss():
    backend, intact, without = classifier("independent")
    sign = torch.where(intact > 0, 1, -1)
    before, after = (-(sign * logits).sigmoid().log().mean() for logits in (intact, without))
    found = model.head_importance(backend, *PAIR).loc["encoder"]
    assert found.loc[1, 2] == pytest.approx(float(after - before), abs=1e-5)


def test_pruning_a_regression_starts_with_the_head_that_its_output_depends_on_least():
    backend, _, _ = classifier("regression")
    backend.network.bert.encoder.layer[1].attention.output.dense.weight[:, 16:24] = 0
    curve = finish(importance.pruning(backend, [backend.tokenizer.encode_pair(*PAIR)]))
    assert curve.order[0] == 6 and curve.by_importance[:2] == [1, 1]
    assert curve.by_importance[-1] == 0


@pytest.mark.slow
def test_a_reranker_is_explained_by_its_score_for_the_pair():
    reranker, pair = hub_model(RERANKER), ("What is tea?", "Tea is a drink.")
    found = model.explain(reranker, pair[0], target=pair[1], method="occlusion")
    assert found.score == pytest.approx(reranker.trace(*pair).logits.item(), abs=1e-4)
    assert np.abs(found.words).max() > 1
