"""Traces of the bundled model, and the parts that can be switched off."""

import copy
import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab.model import LabError
from attention_lab.model.analysis import experiments, predictions
from attention_lab.model.backends import ablation
from attention_lab.model.backends.generation import search
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.backends.tracing import prepare, record
from attention_lab.model.trace import SITES, site
from tests.conftest import labels

TEXT = "My sister bought a red car yesterday."


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("the cat saw the dog", "the cat saw the dog"), ("1 2 10", "␣ 1 ␣ 2 ␣ 1 0")],
)
def test_each_token_has_its_own_row_and_column(bundled, text, tokens):
    encoder = bundled.trace(text).attention["encoder"]
    assert encoder.rows == encoder.columns == [*tokens.split(), "</s>"]
    assert encoder.weights.shape[2:] == (len(encoder.rows),) * 2


def test_only_the_decoders_self_attention_is_a_triangle(bundled):
    attention = bundled.trace("I love you").attention
    assert attention["encoder"].allowed.all() and attention["cross"].allowed.all()
    assert np.triu(attention["encoder"].weights, 1).sum(axis=(2, 3)).all()
    assert not np.triu(attention["decoder"].weights, 1).any()


def test_cross_attention_has_target_rows_and_source_columns(bundled):
    cross = bundled.trace("你好", "I am a student and you are not").attention["cross"]
    assert cross.weights.shape[2:] == (9, len(cross.columns))
    assert (cross.rows[0], cross.rows[-1]) == ("<s> → I", "not → </s>")


def test_a_heads_steps_equal_what_the_model_recorded(bundled):
    trace = bundled.trace(TEXT)
    for kind, attention in trace.attention.items():
        steps, name = attention.steps(2, 5), site(kind, 2)
        assert_allclose(steps.masked, trace.tensors[f"{name}.masked"][5], atol=1e-4)
        assert_allclose(steps.output, trace.tensors[f"{name}.heads"][5], atol=1e-5)
        assert_allclose(attention.weights.sum(axis=-1), 1, atol=1e-5)


def test_a_trace_cannot_be_changed(bundled):
    trace = bundled.trace(TEXT)
    arrays = [trace.logits, trace.attention["cross"].weights, *trace.tensors.values()]
    assert not any(array.flags.writeable for array in arrays)


def test_threads_equal_serial(bundled):
    def run(n):
        return bundled.trace(f"I have {n} cats.", off=[f"cross.2.{n % 8}"]).logits

    with ThreadPoolExecutor(6) as pool:
        for n, logits in enumerate(pool.map(run, range(12))):
            assert (logits == run(n)).all()


@pytest.mark.parametrize("kind", SITES)
def test_switching_a_head_off_equals_zeroing_its_slice_of_w_o(bundled, kind):
    network, (stack, sublayer) = copy.deepcopy(bundled.network), SITES[kind]
    network.get_parameter(f"{stack}.1.{sublayer}_attention.w_o.weight")[:, 96:128] = 0
    zeroed = NativeBackend("zeroed", dataclasses.replace(bundled.checkpoint, network=network))
    source, output = prepare(bundled, TEXT)
    expected = record(zeroed, [source], [output])[0]
    assert_allclose(
        record(bundled, [source], [output], off=[f"{kind}.1.3"])[0].logits,
        expected.logits,
        atol=1e-5,
    )


def test_every_switch_changes_the_logits_of_a_padded_batch(bundled):
    sources, outputs = zip(prepare(bundled, "I like tea."), prepare(bundled, TEXT), strict=True)
    intact = record(bundled, sources, outputs)[0].logits
    for name in ablation.available(bundled.info) - set(ablation.head_names(bundled.info)):
        assert abs(record(bundled, sources, outputs, off=[name])[0].logits - intact).max() > 1e-2, (
            name
        )
    with pytest.raises(LabError, match=r"cross\.9\.0"):
        bundled.trace(TEXT, off=["cross.9.0"])


def test_without_the_scale_weights_are_a_softmax_of_plain_scores(bundled):
    intact, unscaled = (bundled.trace(TEXT, "猫", off=off) for off in ([], ["score_scale"]))
    scores = torch.tensor(intact.attention["encoder"].steps(0, 0).scores)
    assert_allclose(unscaled.attention["encoder"].weights[0, 0], scores.softmax(-1), atol=1e-4)


def test_a_mask_is_padding_and_causal_combined_and_only_switching_it_off_leaks(bundled):
    sources, outputs = zip(prepare(bundled, "Hi."), prepare(bundled, TEXT), strict=True)
    short = record(bundled, sources, outputs)[0]
    assert labels(short.source)[-3:] == ["<pad>"] * 3
    for kind, attention in short.attention.items():
        padding, earlier = experiments.mask_parts(attention, causal=kind == "decoder")
        assert ((padding & earlier) == attention.allowed).all()
        assert not experiments.leaked_weight(attention, attention).any()
    masked = short.attention["encoder"]
    leaking = record(bundled, sources, outputs, off=["padding_mask"])[0].attention["encoder"]
    real = len(sources[0])
    on_padding = leaking.weights[:, :, :real, real:].sum(axis=-1).mean(axis=-1)
    assert on_padding.max() > 0.1
    assert_allclose(experiments.leaked_weight(masked, leaking), on_padding, atol=1e-6)
    padding, earlier = experiments.mask_parts(short.attention["decoder"], causal=True)
    for off, expected in ("padding_mask", earlier), ("causal_mask", padding):
        assert (
            record(bundled, sources, outputs, off=[off])[0].attention["decoder"].allowed == expected
        ).all()


def test_without_positions_shuffling_only_permutes_the_vectors(bundled):
    source, output = prepare(bundled, TEXT)
    mixed, order = experiments.shuffled(source, 0)
    assert mixed != source

    def gap(off):
        traces = (record(bundled, [ids], [output], off=off)[0] for ids in (source, mixed))
        return experiments.permutation_gap(*traces, order)

    assert gap(["positions"]) < 1e-4 < 0.1 < gap([])
    assert search(bundled, mixed, off=["positions"]) == search(bundled, source, off=["positions"])


def test_the_logit_lens_ends_at_the_models_own_prediction(bundled):
    trace = bundled.trace(TEXT)
    words, probabilities = predictions.logit_lens(bundled, trace, slice(None))[-1]
    assert words == labels(trace.following)
    assert_allclose(probabilities, np.exp(-trace.losses()), atol=1e-5)


def test_gradient_norms_add_up_to_torchs_and_leave_the_model_alone(bundled):
    source, output = prepare(bundled, TEXT)
    found = experiments.gradient_norms(bundled, source, output, 0.0)
    twin = copy.deepcopy(bundled.network).requires_grad_(True)
    logits = twin(torch.tensor([source]), torch.tensor([(2, *output[:-1])]))
    torch.nn.functional.cross_entropy(logits[0], torch.tensor(output)).backward()
    total = torch.nn.utils.get_total_norm([p.grad for p in twin.parameters()])
    assert np.linalg.norm(list(found.norms.values())) == pytest.approx(float(total), rel=1e-3)
    assert all(p.grad is None for p in bundled.network.parameters())


def test_without_a_causal_mask_each_step_is_replayed_by_its_own_pass(bundled):
    network = copy.deepcopy(bundled.network)
    network.config = dataclasses.replace(network.config, causal=False)
    peeking = NativeBackend("peeking", dataclasses.replace(bundled.checkpoint, network=network))
    source, output = prepare(peeking, TEXT)
    steps = predictions.replay(
        peeking, source, output, record(peeking, [source], [output])[0]
    ).steps
    assert tuple(candidates[0].id for candidates in steps) == output
