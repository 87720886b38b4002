"""Every family that the manual lists, as a tiny random model, against its own eager attention."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.model.backends import generation
from attention_lab.model.trace import SITES, site, softmax

from .families import LAYERS, REFUSED, USUAL, WORKING, byte_tokenizer, families, saved, tiny

TEXT, TARGET = "The cat sat.", "Katze"


@pytest.fixture(scope="module", params=families(WORKING))
def family(request, tmp_path_factory):
    """The backend, loaded from a folder; the untouched network; and the facts."""
    model_type, settings, facts = WORKING[request.param]
    eager = tiny(model_type, **settings)
    return model.load(saved(eager, tmp_path_factory.mktemp("model"))), eager, USUAL | facts


def traced(backend, **options):
    return backend.trace(TEXT, TARGET if backend.info.translates else None, **options)


def last_stack(backend):
    return "decoder" if backend.info.has_decoder else "encoder"


def test_weights_and_logits_equal_eager_attention(family):
    backend, eager, _ = family
    tokenizer, translates = byte_tokenizer(), backend.info.translates
    inputs = {"input_ids": tokenizer(TEXT, return_tensors="pt").input_ids}
    if translates:
        inputs["labels"] = tokenizer(TARGET, return_tensors="pt").input_ids
    theirs, trace = eager(**inputs, output_attentions=True), traced(backend)
    assert_allclose(trace.logits, theirs.logits[0], atol=1e-4, rtol=1e-5)
    for kind, ours in trace.attention.items():
        expected = torch.cat(theirs[f"{kind}_attentions" if translates else "attentions"])
        assert_allclose(ours.weights, expected, atol=1e-5, rtol=0)
        for layer in range(LAYERS):
            assert_allclose(softmax(ours.steps(layer, 1).masked), expected[layer, 1], atol=1e-5)
    assert_allclose(backend.predict(trace.hidden(last_stack(backend))[-1]), trace.logits, atol=1e-4)


def test_it_is_described_truly(family):
    backend, eager, facts = family
    info, trace = backend.info, traced(backend)
    assert {fact: getattr(info, fact) for fact in facts} == facts
    assert sum(info.parameters.values()) == eager.num_parameters()
    queries, keys = np.nonzero(next(iter(trace.attention.values())).allowed.all(axis=0))
    assert abs(queries - keys).max() + 1 == (info.window or len(trace.source))
    if info.positions in ("learned", "sinusoidal", "rotary"):
        assert len(backend.weights.position_table(info.max_tokens)) == info.max_tokens


def test_its_parameters_give_what_it_computed(family):
    backend, _, _ = family
    info, weights, trace = backend.info, backend.weights, traced(backend)
    stack, seen = last_stack(backend), trace.tensors

    def normed(name, x):
        norm = weights.norm(name)
        x = x - x.mean(axis=-1, keepdims=True) if norm.centred else x
        return norm.gain * x / np.sqrt((x**2).mean(axis=-1, keepdims=True) + norm.eps) + norm.bias

    if (unembedding := weights.unembedding()) is not None:
        logits = seen[f"{stack}.output"] @ unembedding[0].T + unembedding[1]
        assert_allclose(logits, trace.logits, atol=1e-4)
    if weights.norm(stack):
        assert_allclose(normed(stack, trace.hidden(stack)[-1]), seen[f"{stack}.output"], atol=1e-4)
    if not info.additive:
        return
    x = seen[f"{stack}.1.input"]
    kinds = [kind for kind in info.shapes if SITES[kind][0] == stack]
    for name in [*(site(kind, 1) for kind in kinds), f"{stack}.1.ffn"]:
        x = x + seen[f"{name}.update"]
        if info.norm_place == "post":
            x = normed(name, x)
    assert_allclose(x, seen[f"{stack}.1.output"], atol=1e-4, rtol=1e-5)
    for kind in kinds if info.norm_place in ("pre", "post") else []:
        heads, w_o = seen[f"{site(kind, 1)}.heads"], weights.output_projection(kind, 1)
        update = (heads @ w_o).sum(axis=0) + weights.output_bias(kind, 1)
        assert_allclose(update, seen[f"{site(kind, 1)}.update"], atol=1e-4, rtol=1e-5)


def test_every_name_can_be_edited(family):
    backend, _, _ = family
    batch = [backend.tokenizer.encode(TEXT)], [(7, 8)]
    before = backend.forward(*batch, keep=["*"]).tensors
    stack = last_stack(backend)
    parts = [
        "input",
        "output",
        *(f"self.{part}" for part in ["q", "k", "v", "mask", "weights", "heads"]),
    ]
    assert {f"{stack}.embedding", *(f"{stack}.1.{part}" for part in parts)} <= set(before)

    calls = []
    counting = {name: lambda x, name=name: calls.append(name) or x for name in before}
    backend.forward(*batch, edits=counting)
    assert calls == list(before)  # each name stands for one tensor

    def disturb(x):
        return ~x if x.dtype == torch.bool else 2 * x + torch.arange(x.numel()).view_as(x).sin()

    for name in before:
        if ".0." not in name:
            after = backend.forward(*batch, edits={name: disturb}).tensors["logits"]
            assert not torch.allclose(after, before["logits"], atol=1e-4), name


def test_padding_and_skipping_change_nothing(family):
    backend, _, _ = family
    short, long = backend.tokenizer.encode("Hi"), backend.tokenizer.encode(TEXT)
    alone = backend.forward([short], [(7,)], keep=["*"]).tensors
    expected = alone["logits"][0]
    padded = backend.forward([short, long], [(7,), (7, 8, 9)]).tensors["logits"]
    assert_allclose(padded[0, : len(expected)], expected, atol=1e-4)
    names = [
        f"{last_stack(backend)}.1.input",
        *(["encoder.output"] if backend.info.translates else []),
    ]
    given = {name: alone[name] for name in names}
    other = short[::-1]  # whose tokens are then never read
    resumed = backend.forward([other] * 2, [(9,)] * 2, given=given, position=-1).tensors["logits"]
    assert_allclose(resumed[1], expected[-1:], atol=1e-4)


def test_generating_with_the_cache_equals_a_whole_pass_for_each_step(family):
    backend, _, _ = family
    source = backend.tokenizer.encode("The cat")
    if not backend.info.generates:
        with pytest.raises(model.LabError, match="no decoder"):
            generation.search(backend, source)
        return
    cached, whole = (
        generation.search(backend, source, beam=2, new_tokens=4, edits=edits).tree
        for edits in (None, {"logits": lambda logits: logits})
    )
    assert [branch.ids for branch in cached] == [branch.ids for branch in whole]
    assert_allclose(*([b.log_probability for b in tree] for tree in (cached, whole)), atol=1e-3)


@pytest.mark.parametrize("name", families(REFUSED))
def test_a_family_that_cannot_be_shown_is_refused_with_the_reason(name, tmp_path):
    model_type, settings, reason = REFUSED[name]
    with pytest.raises(model.LabError, match=reason):
        model.load(saved(tiny(model_type, **settings), tmp_path))


def test_the_manual_lists_exactly_these_families():
    manual = (Path(model.__file__).parents[1] / "docs" / "models.md").read_text("utf-8")
    rows = dict(
        re.findall(r"^\| (Encoder|Decoder|Encoder-decoder|Refused) \| (.*) \|$", manual, re.M)
    )
    expected = {"Encoder": [], "Decoder": [], "Encoder-decoder": [], "Refused": list(REFUSED)}
    for name, (_, _, facts) in WORKING.items():
        kind = "Decoder" if facts.get("generates") else "Encoder"
        expected["Encoder-decoder" if facts.get("translates") else kind].append(name)
    assert {kind: names.split(" · ") for kind, names in rows.items()} == expected
