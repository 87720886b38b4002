"""What the flow sends to the browser, against the trace."""

import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab.model.analysis import flow as analysis
from attention_lab.viz import texts
from attention_lab.viz.figures.payload import WEB
from attention_lab.viz.lessons.common import page
from tests.conftest import BERT, GPT2, T5, hub_model, labels

TEXT = "My sister bought a red car yesterday."


def played(backend, **choices):
    lesson = page.play("overview", backend, {"text": TEXT, **choices})
    assert not lesson.recording.failed and not lesson.recording.refused
    return lesson


def unpacked(drawing):
    return {
        name: np.frombuffer(
            drawing.body, f"<f{place['bytes']}", np.prod(place["shape"]), place["offset"]
        ).reshape(place["shape"])
        for name, place in drawing.header["arrays"].items()
    }


def in_trace(trace, name):
    """The whole array of which the flow's array `name` is a part."""
    kind, _, part = name.partition(".")
    if name in trace.tensors:
        return trace.tensors[name]
    if kind == "memory":
        return getattr(trace.attention["cross"], part)[:, 0]
    seen = trace.attention[kind]
    if part == "mean":
        return seen.weights.mean(axis=1)
    if part in ("scores", "heads"):
        layers, heads = seen.weights.shape[:2]
        step = "scores" if part == "scores" else "output"
        return np.array(
            [[getattr(seen.steps(n, h), step) for h in range(heads)] for n in range(layers)]
        )
    return np.array(getattr(seen, part))


def assert_same_numbers(drawing, trace):
    for name, array in unpacked(drawing).items():
        expected = in_trace(trace, name)[..., : array.shape[-1]]
        assert_allclose(array, expected, rtol=2e-3, atol=2e-3, err_msg=name)
    for stack, tokens in drawing.header["tokens"].items():
        assert tokens == labels(trace.attention[stack].queries)
    for bars in drawing.header["bars"]:
        logits = torch.tensor(trace.logits[bars["position"]]).double()
        for temperature, log_total in zip(analysis.TEMPERATURES, bars["log_totals"], strict=True):
            drawn = np.exp(np.array(bars["logits"]) / temperature - log_total)
            expected = (logits / temperature).softmax(-1)[bars["ids"]]
            assert_allclose(drawn, expected, rtol=5e-3, atol=1e-6)


def test_the_first_page_opens_on_the_flow_with_the_trace_s_numbers(bundled):
    lesson, trace = played(bundled), bundled.trace(TEXT)
    drawing = lesson.drawings["flow"]
    assert lesson.recording.view == "flow"
    assert_same_numbers(drawing, trace)
    assert {"encoder.positions", "decoder.2.ffn.hidden", "cross.scores"} <= unpacked(drawing).keys()
    bars = drawing.header["bars"]
    assert "".join(each["text"] for each in bars).strip() == trace.output
    assert [each["ids"] for each in bars] == np.argsort(-trace.logits)[:, :5].tolist()
    assert len(drawing.packed()) < 400_000


def test_a_forced_token_is_among_the_bars_however_unlikely_and_the_output_goes_on(bundled):
    unlikely = int(np.argsort(-bundled.trace(TEXT).logits[0])[200])
    header = played(bundled, forced=str(unlikely)).drawings["flow"].header
    first, second = header["bars"][:2]
    assert first["ids"][first["chosen"]] == unlikely
    assert header["tokens"]["decoder"][1] == first["labels"][first["chosen"]]
    assert second["chosen"] == 0 and header["facts"]["forced"] == str(unlikely)


def test_an_encoder_alone_has_bars_at_its_masks_and_nowhere_else():
    text = "The [MASK] sat on the [MASK]."
    backend = hub_model(BERT)
    drawing = played(backend, text=text).drawings["flow"]
    assert list(drawing.header["tokens"]) == ["encoder"]
    assert [bars["position"] for bars in drawing.header["bars"]] == [2, 6]
    assert_same_numbers(drawing, backend.trace(text))
    assert played(backend).drawings["flow"].header["bars"] == []


def test_a_decoder_alone_reads_its_text_in_the_first_run():
    backend = hub_model(GPT2)
    drawing = played(backend).drawings["flow"]
    bars, read = drawing.header["bars"], len(backend.tokenizer.encode(TEXT))
    assert list(drawing.header["tokens"]) == ["decoder"]
    assert [each["position"] for each in bars] == list(range(read - 1, read - 1 + len(bars)))
    assert "".join(each["text"] for each in bars) == backend.generate(TEXT).text
    assert drawing.header["facts"]["norm_place"] == "pre"


def test_t5_brings_its_bias_and_its_unscaled_scores():
    text, backend = "translate English to German: I like tea.", hub_model(T5)
    drawing = played(backend, text=text).drawings["flow"]
    assert_same_numbers(drawing, backend.trace(text))
    arrays = unpacked(drawing)
    assert arrays["encoder.bias"].any() and (arrays["encoder.scale"] == 1).all()


def test_a_long_text_keeps_its_lines_and_leaves_out_heads(bundled):
    arrays = unpacked(played(bundled, text="I like green tea. " * 20).drawings["flow"])
    assert len(arrays["encoder.mean"]) == 3
    assert len(arrays["encoder.weights"]) < 3


def test_a_text_past_the_limit_gets_the_map_and_is_told_why():
    lesson = played(hub_model(BERT), text="tea " * 140)
    assert "map" in lesson.drawings and "flow" not in lesson.drawings
    assert any("142 tokens" in notice for notice in lesson.recording.notices)


def test_choices_open_a_block_at_a_moment(bundled):
    choices = {"open": "cross", "layer": "1", "head": "3", "token": "2", "at": "softmax"}
    opening = played(bundled, **choices, play="1").drawings["flow"].header["opening"]
    assert opening["opened"] == {"kind": "cross", "layer": 1, "head": 3, "token": 2}
    assert opening["at"] == "softmax" and opening["play"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("at", "<b>"), ("open", "ffn"), ("path", "cross.1"), ("path", "encoder.99"), ("speed", "9")],
)
def test_nonsense_in_a_link_is_named_and_ignored(bundled, name, text):
    assert played(bundled, **{name: text}).recording.rejected == [name]


def test_every_word_that_the_scripts_name_exists():
    scripts = "".join(path.read_text("utf-8") for path in WEB.glob("flow/*.js"))
    named = set(re.findall(r'(?:\.word\(|\.say\(|chapter: |add\([^,]+, )"(\w+)"', scripts))
    assert len(named) > 40
    assert named <= texts.table("en", "flow").keys()
