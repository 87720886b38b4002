"""Every method on a tiny random model of each family, and on classifiers."""

import numpy as np
import pytest
import torch

from attention_lab import model
from attention_lab.model.analysis import importance
from attention_lab.model.progress import finish
from tests.model.backends.families import WORKING, byte_tokenizer, families, tiny, transformers

# These squash their logits, scale their updates, and project before their output layer.
NOT_LINEAR = {"Gemma 2", "Granite", "OPT-350m"}
CLASSIFIERS = {"gpt2": True, "llama": True, "bert": False}  # is the head linear?


def check_every_method(backend, text, answer, versus, linear):
    def explain(method, **options):
        return model.explain(backend, text, answer, versus=versus, method=method, **options)

    hidden = explain("occlusion")
    assert len(hidden.words) == len(hidden.tokens) and np.abs(hidden.words).max() > 0
    by_position = explain("patch", other="x" + text[1:], by="position").positions
    assert next(iter(by_position.values()))[0, 1] == pytest.approx(1, abs=0.01)
    by_head = explain("patch", other="x" + text[1:]).heads
    assert {kind: grid.shape for kind, grid in by_head.items()} == dict(backend.info.shapes)
    if linear:
        direct = explain("direct")
        total = sum(grid.sum() for grid in direct.heads.values()) + sum(direct.parts.values())
        assert total == pytest.approx(hidden.score, abs=1e-3)
    else:
        with pytest.raises(model.LabError, match="cannot split"):
            explain("direct")


@pytest.mark.parametrize("family", families(WORKING))
def test_a_family(family):
    model_type, settings, _ = WORKING[family]
    backend = model.load(tiny(model_type, **settings), tokenizer=byte_tokenizer())
    generates = backend.info.generates
    linear = generates and family not in NOT_LINEAR
    check_every_method(backend, "abc" if generates else "ab<mask>", "d", "e", linear)


@pytest.mark.parametrize("model_type", CLASSIFIERS)
def test_a_classifier(model_type):
    network = tiny(model_type, transformers.AutoModelForSequenceClassification)
    backend = model.load(network, tokenizer=byte_tokenizer())
    check_every_method(backend, "abc", "LABEL_1", "LABEL_0", CLASSIFIERS[model_type])
    sources = [backend.tokenizer.encode(text) for text in ("abc", "a longer one")]
    assert finish(importance.pruning(backend, sources)).by_importance[0] == 1


def test_a_model_that_is_being_trained_gets_no_gradients_from_an_explanation():
    network = tiny("gpt2").requires_grad_().train()
    backend = model.load(network, tokenizer=byte_tokenizer())
    with torch.no_grad():
        found = model.explain(backend, "abc", "d", method="gradients")
    assert found.words.sum() == pytest.approx(found.score - found.baseline_score, abs=0.02)
    assert all(parameter.grad is None for parameter in network.parameters())
