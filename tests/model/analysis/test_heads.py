"""Head scores, importance and pruning, and the tables that notebooks get."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.model.analysis import heads, importance
from attention_lab.model.backends.ablation import head_names
from attention_lab.model.backends.tracing import record
from attention_lab.model.progress import finish
from attention_lab.model.trace import softmax
from tests.conftest import BERT, FULL_GPT2, GPT2, SST2, hub_model, labels

TEXTS = ["I like green tea.", "The cat saw the dog, and the dog saw the cat.", "He is my teacher."]


@pytest.mark.slow
def test_gpt2s_induction_and_previous_token_heads_are_the_known_ones():
    gpt2, rng = hub_model(FULL_GPT2), np.random.default_rng(0)
    sources = [(50256, *rng.choice(range(1000, 10000), 25, False).tolist() * 2) for _ in range(4)]
    traces = record(gpt2, sources, [()] * 4, keep=())
    best = model.head_scores(traces, "induction").stack().nlargest(5)
    assert set(best.index) == {(5, 5), (6, 9), (5, 1), (7, 10), (7, 2)}
    assert model.head_scores(traces, "previous").stack().idxmax() == (4, 11)


@pytest.mark.parametrize("score", ["first", "self"])
def test_a_decoders_first_row_has_no_choice_and_does_not_count(bundled, score):
    trace = bundled.trace(TEXTS[0])
    weights = trace.attention["decoder"].weights
    each_row = weights[..., 0] if score == "first" else weights.diagonal(axis1=2, axis2=3)
    assert_allclose(model.head_scores(trace, score, "decoder"), each_row[..., 1:].mean(-1), 1e-5)


@pytest.mark.slow
def test_both_end_tokens_of_a_pair_count():
    trace = hub_model(BERT).trace("I ran.", "You sat.")
    ends = [i for i, label in enumerate(labels(trace.source)) if label == "[SEP]"]
    expected = trace.attention["encoder"].weights[..., ends].sum(axis=-1).mean(axis=-1)
    assert len(ends) == 2
    assert_allclose(model.head_scores(trace, "last"), expected, atol=1e-5)


def test_a_survey_leaves_out_the_sentences_in_which_a_pattern_cannot_occur(bundled):
    found = finish(heads.survey(bundled, [bundled.tokenizer.encode(text) for text in TEXTS]))
    traces = [bundled.trace(text) for text in TEXTS]
    each = np.stack([model.head_scores(trace, "alignment") for trace in traces])
    assert_allclose(heads.mean_and_spread(found["cross"]["alignment"]), [each.mean(0), each.std(0)])
    only = model.head_scores(traces[1], "repeated")
    assert_allclose(heads.mean_and_spread(found["encoder"]["repeated"]), [only, 0 * only])


@pytest.mark.parametrize("head", ["encoder.1.3", "decoder.0.2", "cross.1.0"])
def test_importance_is_the_rise_in_loss_with_that_head_off(bundled, head):
    text, target, (kind, layer, number) = TEXTS[0], "我喜欢绿茶。", head.split(".")
    rise = bundled.trace(text, target, off=[head]).losses() - bundled.trace(text, target).losses()
    found = model.head_importance(bundled, text, target).loc[(kind, int(layer)), int(number)]
    assert found == pytest.approx(rise.mean(), abs=1e-5)


@pytest.mark.slow
def test_a_language_models_importance_scores_its_continuation():
    gpt2, text = hub_model(GPT2), "The cat sat on"
    source, output = gpt2.tokenizer.encode(text), gpt2.generate(text, new_tokens=3).ids
    without, intact = (
        record(gpt2, [source], [output], off=off)[0] for off in (["decoder.4.1"], [])
    )
    rises = finish(importance.importance(gpt2, importance.own_task(gpt2, source, output)))
    expected = (without.losses() - intact.losses())[-3:].mean()
    assert rises["decoder"][4, 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_a_classifiers_importance_scores_its_label():
    sst2, text = hub_model(SST2), "Not bad."
    without, intact = (
        softmax(sst2.trace(text, off=off).logits[0]) for off in (["encoder.2.5"], [])
    )
    found = model.head_importance(sst2, text).loc[("encoder", 2), 5]
    assert found == pytest.approx(np.log(intact / without)[intact.argmax()], abs=1e-5)


def test_the_pruning_curve_is_what_switching_those_heads_off_gives(bundled):
    sources, names = [bundled.tokenizer.encode(text) for text in TEXTS], head_names(bundled.info)
    curve = finish(importance.pruning(bundled, sources))
    outputs = [bundled.generate(text).ids for text in TEXTS]
    off = [names[i] for i in curve.order[: curve.removed[7]]]
    kept = [
        record(bundled, [source], [output], off=off)[0].logits.argmax(axis=-1) == output
        for source, output in zip(sources, outputs, strict=True)
    ]
    assert curve.by_importance[7] == pytest.approx(np.concatenate(kept).mean())
    assert sorted(curve.order) == list(range(len(names)))
    assert curve.by_importance[0] == curve.at_random[0] == 1
    assert curve.by_importance[-1] == pytest.approx(curve.at_random[-1])
    assert np.mean(curve.by_importance) > np.mean(curve.at_random) + 0.05


def test_a_gates_gradient_equals_a_finite_difference(bundled):
    source = bundled.tokenizer.encode(TEXTS[0])
    task = importance.own_task(bundled, source, bundled.tokenizer.encode("他有红车。", True))
    gates = torch.ones(1, len(head_names(bundled.info)))
    gradients = importance._gated_pass(bundled, [task], gates, differentiate=True)[1]

    def loss(gate):
        def scale_head_2(x):
            x[:, 2] *= gate
            return x

        edits = {"encoder.0.self.heads": scale_head_2}
        return bundled.trace(TEXTS[0], "他有红车。", edits=edits).losses().mean()

    assert gradients[0, 2] == pytest.approx((loss(1.01) - loss(0.99)) / 0.02, rel=0.05, abs=1e-3)


def test_rollout_and_the_lens_carry_their_labels(bundled):
    trace = bundled.trace("the cat saw the dog")
    flows, lens = model.rollout(trace, layer=0), model.logit_lens(bundled, trace)
    assert list(flows.index) == list(flows.columns) == labels(trace.source)
    first = trace.attention["encoder"].weights[0].mean(axis=0)
    assert_allclose(flows, (first + np.eye(len(first))) / 2, atol=1e-6)
    last = lens.loc[bundled.info.shapes["decoder"][0] - 1]
    assert list(last.token) == labels(trace.target)
    assert list(last.prediction) == labels(trace.following)
    assert_allclose(last.probability, softmax(trace.logits).max(axis=-1), atol=1e-5)
