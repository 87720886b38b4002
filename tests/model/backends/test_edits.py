"""Edits, kept tensors and gradients: the one primitive, and `trace` and `generate` over it."""

import copy
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.model import LabError
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.backends.tracing import prepare, record
from attention_lab.model.trace import site

from .test_modern_backend import small

TEXT = "I like tea."
STACKS = "encoder", "decoder"


@pytest.fixture(scope="module", params=["ours", "modern", "gpt2", "t5"])
def backend(request, bundled):
    if request.param == "ours":
        return bundled
    if request.param == "modern":
        return small(bundled)
    from .families import byte_tokenizer, tiny

    return model.load(tiny(request.param), tokenizer=byte_tokenizer())


def flip_first_position(x):
    x[..., 0, :] = -3 * x[..., 0, :].roll(1, dims=-1)
    return x


@pytest.mark.parametrize("name", ["embedding", "0.self.k", "0.self.v", "1.input", "0.output"])
def test_generating_with_an_edit_follows_the_edited_pass(backend, name):
    edits = {f"decoder.{name}": flip_first_position}
    source = backend.tokenizer.encode(TEXT)
    winner = backend.generate(TEXT, edits=edits, beam=2, new_tokens=3).tree[-1]

    def log_probability(edits):
        return (
            -record(backend, [source], [winner.ids], edits=edits)[0]
            .losses()[-len(winner.ids) :]
            .sum()
        )

    assert winner.log_probability == pytest.approx(log_probability(edits), abs=1e-3)
    assert winner.log_probability != pytest.approx(log_probability(None), abs=1e-3)


def test_an_edit_of_the_decoders_positions_reaches_generation(bundled):
    edits = {"decoder.positions": lambda table: table.flip(0)}
    source, found = (
        bundled.tokenizer.encode(TEXT),
        bundled.generate(TEXT, edits=edits, beam=2).tree[-1],
    )
    expected = 0.0
    for step, token in enumerate(found.ids):
        logits = bundled.forward([source], [found.ids[:step]], edits=edits).tensors["logits"]
        expected += logits[0, -1].log_softmax(-1)[token].item()
    assert found.log_probability == pytest.approx(expected, abs=1e-3)


def test_a_trace_translates_with_its_edits(bundled):
    other = bundled.trace("I like coffee.").tensors["encoder.output"]
    edits = {"encoder.output": lambda _: torch.tensor(other)}
    assert bundled.trace(TEXT, edits=edits).output == bundled.generate("I like coffee.").text


def test_zeroing_a_head_by_an_edit_equals_switching_it_off(backend):
    def zero(heads):
        heads[:, 1] = 0
        return heads

    edited = backend.trace(TEXT, "a", edits={"decoder.1.self.heads": zero}).logits
    assert_allclose(edited, backend.trace(TEXT, "a", off="decoder.1.1").logits, atol=1e-6)
    assert not np.allclose(edited, backend.trace(TEXT, "a").logits)


def test_an_edit_in_place_touches_only_its_own_layer(backend):
    trace = backend.trace(TEXT, "a b", edits={"decoder.0.self.mask": lambda mask: mask.fill_(True)})
    allowed = trace.attention["decoder"].allowed
    assert allowed[0].all() and not np.triu(allowed[1], 1).any()


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"decoder.0.self.wieghts": abs}, "nearest name is decoder.0.self.weights"),
        ({"encoder.99.output": abs}, "no tensor called encoder.99.output"),
        ({"decoder.0.self.q": lambda q: None}, "must return a tensor"),
        ({"decoder.0.self.q": lambda q: q[..., :3]}, "returned the shape"),
        ({"decoder.0.self.q": torch.zeros(1)}, "must be a function"),
    ],
)
def test_an_edit_that_cannot_be_applied_is_an_error(backend, edits, cause):
    for call in backend.trace, backend.generate:
        with pytest.raises(LabError, match=cause):
            call(TEXT, edits=edits)


@pytest.mark.parametrize("name", ["encoder.0.self.wieghts", "decoder.9.output", "logit"])
def test_a_misspelt_name_in_a_bare_probe_is_an_error(bundled, name):
    ids = torch.tensor([[5, 6]])
    with pytest.raises(LabError, match=name):
        bundled.network(ids, ids, model.Probe(edits={name: abs}))


def test_an_edit_in_a_skipped_layer_is_an_error(backend):
    given = backend.forward([(5, 6)], keep=["decoder.1.input"]).tensors
    with pytest.raises(LabError, match="starts after it"):
        backend.forward([(5, 6)], given=given, edits={"decoder.0.output": abs})


def test_only_what_is_asked_for_is_kept(backend):
    source, output = prepare(backend, TEXT)
    kept = backend.forward([source], keep=["decoder.[01].self.q"]).tensors
    assert list(kept) == ["decoder.0.self.q", "decoder.1.self.q"]
    trace = record(backend, [source], [output], keep=["decoder.input"])[0]
    assert list(trace.tensors) == ["decoder.input"]


def test_gradients_equal_those_of_a_plain_hook(bundled):
    source, name = bundled.tokenizer.encode(TEXT), "encoder.1.output"
    found = bundled.forward([source], gradients=[name], score=lambda logits: logits[:, -1, 500])
    twin, seen = copy.deepcopy(bundled.network).requires_grad_(True), []
    twin.encoder[1].register_forward_hook(lambda module, inputs, output: seen.append(output))
    score = twin(torch.tensor([source]), torch.tensor([bundled.start_ids]))[0, -1, 500]
    assert_allclose(found.gradients[name], torch.autograd.grad(score, seen)[0], atol=1e-6)
    assert found.gradients[name].abs().max() > 1e-3


def test_the_manual_lists_the_names_that_models_have(backend):
    manual = (Path(model.__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    table = manual.partition("## Edits")[2].partition("\n## ")[0]
    layers = [
        f"{s}.{n}"
        for s in STACKS
        if s in backend.info.shapes
        for n in range(backend.info.shapes[s][0])
    ]
    attention = [
        site(kind, n) for kind, (count, _) in backend.info.shapes.items() for n in range(count)
    ]
    ffn = [f"{layer}.ffn" for layer in layers]
    places = {"STACK": [s for s in STACKS if s in backend.info.shapes], "LAYER": layers}
    places |= {"ATTENTION": attention, "SUBLAYER": attention + ffn}
    listed = {"All": set(), "Ours": set(), "Some": set(), "Hub": set()}
    listed |= {"2017": set(), "Modern": set()}
    for names, who in re.findall(r"^\| (`.*`) \|.*\| (\w+).* \|$", table, re.MULTILINE):
        for name in re.findall("`(.*?)`", names):
            place, _, part = name.partition(".")
            listed[who] |= {f"{each}.{part}" for each in places[place]} if part else {name}
    found = set(backend.forward([(5, 6)], keep=["*"]).tensors)
    assert found == set(backend.info.tensors)
    if isinstance(backend, NativeBackend):
        own = listed["2017" if backend.info.translates else "Modern"]
        assert found == listed["All"] | listed["Some"] | listed["Ours"] | own
    else:
        assert listed["All"] <= found <= listed["All"] | listed["Some"] | listed["Hub"]
