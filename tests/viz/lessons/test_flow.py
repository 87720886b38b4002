"""The first page: what the flow sends to the browser, against the trace; the map; the failures."""

import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab.model.analysis import flow as analysis
from attention_lab.viz import texts
from attention_lab.viz.figures.payload import WEB
from attention_lab.viz.lessons.common import page
from attention_lab.viz.lessons.common.course import catalogue
from tests.conftest import GPT2, SMOL, T5, hub_model, labels
from tests.tiny_models import tiny_model

from .comparing import classifier, compared
from .reading import Shown

TEXT = "My sister bought a red car yesterday."


def played(backend, **choices):
    lesson = page.play("overview", backend, {"text": TEXT, **choices})
    assert not lesson.recording.failed and not lesson.recording.refused
    return lesson


def captions(drawing):
    """Each moment's caption, filled in."""
    words, script = drawing.header["words"], drawing.header["script"]
    return {beat["name"]: words[beat["caption"]].format(**beat["blanks"]) for beat in script}


def blocks_of(lesson):
    """The map's blocks from the bottom up: label, stack and size."""
    return lesson.drawings["map"].header["words"]["blocks"]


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
    text, backend = "a<mask>bc<mask>", tiny_model("tiny BERT")
    drawing = played(backend, text=text).drawings["flow"]
    assert list(drawing.header["tokens"]) == ["encoder"]
    assert [bars["position"] for bars in drawing.header["bars"]] == [2, 5]
    assert_same_numbers(drawing, backend.trace(text))
    assert played(backend).drawings["flow"].header["bars"] == []


def test_a_decoder_alone_reads_its_text_in_the_first_run():
    backend = tiny_model("tiny GPT-2")
    header = played(backend, text="tea").drawings["flow"].header
    bars, read = header["bars"], len(backend.tokenizer.encode("tea"))
    written = backend.generate("tea")
    assert list(header["tokens"]) == ["decoder"] and header["facts"]["norm_place"] == "pre"
    assert [each["position"] for each in bars] == list(range(read - 1, read - 1 + len(written.ids)))
    assert tuple(each["ids"][each["chosen"]] for each in bars) == written.ids


def test_t5_brings_its_bias_and_its_unscaled_scores():
    backend = tiny_model("tiny T5")
    drawing = played(backend, text="tea").drawings["flow"]
    assert_same_numbers(drawing, backend.trace("tea"))
    arrays = unpacked(drawing)
    assert arrays["encoder.bias"].any() and (arrays["encoder.scale"] == 1).all()
    assert "bias" in drawing.header["facts"]["head_steps"]["encoder"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [GPT2, T5, SMOL])
def test_a_hub_models_output_is_spelt_by_its_bars(name):
    backend = hub_model(name)
    bars = played(backend).drawings["flow"].header["bars"]
    assert "".join(each["text"] for each in bars).strip() == backend.generate(TEXT).text.strip()


@pytest.mark.parametrize(("chat", "title"), [(True, "Translation"), (False, "Continuation")])
def test_the_modern_model_is_drawn_and_worded_as_what_it_is(llm, chat, title):
    lesson = played(llm, chat=str(int(chat)))
    drawing = lesson.drawings["flow"]
    output = llm.generate(TEXT, chat=chat).ids
    assert tuple(each["ids"][each["chosen"]] for each in drawing.header["bars"]) == output
    assert_same_numbers(drawing, lesson.run(lesson.source(), output, keep=("*",)))
    assert "decoder.positions" not in drawing.header["arrays"]
    words, said = drawing.header["words"], captions(drawing)
    assert (words["output"], words["block_norm"]) == (title, "RMSNorm")
    assert "gate" in said["feed-forward"] and "turns vectors" in said["positions"]
    assert ("template" in said["tokens"]) == chat
    assert not re.search("encoder|memory", " ".join([*said.values(), lesson.recording.question]))


@pytest.mark.parametrize("kind", ["one", "independent", "regression"])
def test_a_classifiers_bars_are_its_own_outputs(kind):
    backend, logits_of = classifier(kind)
    lesson, logits = played(backend, text="tea"), torch.tensor(logits_of("tea"))
    (bars,) = lesson.drawings["flow"].header["bars"]
    if kind == "one":
        drawn = np.exp(
            np.array(bars["logits"]) - bars["log_totals"][analysis.TEMPERATURES.index(1)]
        )
    else:
        drawn = bars["outputs"]
    expected = {"one": logits.softmax(-1), "independent": logits.sigmoid(), "regression": logits}
    assert_allclose(drawn, expected[kind].sort(descending=True).values, atol=1e-4)
    words = lesson.drawings["flow"].header["words"]
    assert ("softmax" in words["block_output"] + lesson.recording.formula) == (kind == "one")
    blocks = blocks_of(played(backend, text="tea", view="map"))
    assert ("softmax" in blocks[-1][0]) == (kind == "one")


def test_a_long_text_keeps_its_lines_and_leaves_out_heads(bundled):
    arrays = unpacked(played(bundled, text="I like green tea. " * 20).drawings["flow"])
    assert len(arrays["encoder.mean"]) == 3
    assert len(arrays["encoder.weights"]) < 3


def test_a_text_past_the_limit_gets_the_map_and_is_told_why():
    lesson = played(tiny_model("tiny BERT"), text="a" * 140)
    assert "map" in lesson.drawings and "flow" not in lesson.drawings
    assert any("142 tokens" in notice for notice in lesson.recording.notices)


def test_choices_open_a_block_at_a_moment(bundled):
    choices = {"open": "cross", "layer": "1", "head": "3", "token": "2", "at": "softmax"}
    opening = played(bundled, **choices, play="1").drawings["flow"].header["opening"]
    assert opening["opened"] == {"kind": "cross", "layer": 1, "head": 3, "token": 2}
    assert opening["at"] == "softmax" and opening["play"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("at", text) for text in ("<b>", "handovr", "run-99", "softmax")),
        *(("path", text) for text in ("cross.1", "encoder.99")),
        ("open", "ffn"),
        ("speed", "9"),
    ],
)
def test_nonsense_in_a_link_is_named_and_ignored(bundled, name, text):
    assert played(bundled, **{name: text}).recording.rejected == [name]


def test_a_moment_belongs_to_the_film_that_has_it(llm, bundled):
    assert played(bundled, at="memory").drawings["flow"].header["opening"]["at"] == "memory"
    assert played(llm, at="memory").recording.rejected == ["at"]
    assert played(bundled, open="cross", at="memory").recording.rejected == ["at"]


def test_forcing_the_end_token_goes_to_the_end_of_the_film(bundled):
    first, *_, end = bundled.generate(TEXT).ids
    for forced, moment in (f"{first}", "drop"), (f"{first},{end}", "end"):
        lesson = played(bundled, forced=forced, at=f"drop-{forced.count(',') + 1}")
        assert lesson.drawings["flow"].header["opening"]["at"] == moment
        assert not lesson.recording.rejected


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_script_names_each_moment_once_and_fills_every_caption(bundled, language):
    drawing = page.play("overview", bundled, {"text": TEXT}, language).drawings["flow"]
    said, trace = captions(drawing), bundled.trace(TEXT)
    assert len(said) == len(drawing.header["script"])
    for step in range(1, len(trace.target) - 1):
        fed, written = (trace.target[step + i].label for i in (0, 1))
        assert re.search(f"query:{fed}].*chosen:{written}]", said[f"drop-{step + 1}"])
    chapters = {beat["chapter"] for beat in drawing.header["script"] if "chapter" in beat}
    named = {f"{use}_{chapter}" for chapter in chapters for use in ("chapter", "video")}
    assert len(chapters) == 5 and named <= drawing.header["words"].keys()


def test_every_word_that_the_scripts_name_exists():
    scripts = "".join(path.read_text("utf-8") for path in WEB.glob("flow/*.js"))
    named = set(re.findall(r'(?:\.word\(|named\(|caption: )"(\w+)"', scripts))
    words = texts.table("en", "flow").keys()
    assert len(named) > 30 and named <= words
    assert {key.partition("_if_")[0] for key in words} <= words


def test_the_map_of_the_modern_model_has_its_parts_in_the_order_that_they_run(llm):
    info, blocks = llm.info, blocks_of(played(llm, view="map"))
    layer = ["RMSNorm", "Masked self-attention", "Add", "RMSNorm", "Gated feed-forward", "Add"]
    expected = ["No position is added", *layer, "RMSNorm", "Linear, then softmax"]
    assert [label for label, _, _ in blocks[2:]] == expected
    assert f"sharing {info.kv_heads} sets" in blocks[4][2] and "turned by position" in blocks[4][2]


def test_the_size_view_counts_the_modern_models_own_weights(llm):
    shown, network = Shown("overview", llm, view="size"), llm.network
    assert sum(shown.bars("parameters")[1]) == sum(p.numel() for p in network.parameters())
    # Each weight of a matrix is multiplied once for each token.
    in_matrices = sum(p.numel() for p in network.decoder[0].parameters() if p.dim() == 2)
    assert rf"{{{in_matrices}\; n}}" in shown.recording.formula


@pytest.mark.parametrize("view", ["flow", "map", "size"])
def test_a_model_with_no_encoder_is_told_nothing_of_one(llm, view):
    recording = played(llm, view=view).recording
    words = recording.look + recording.note + recording.question + recording.answer
    assert recording.question and "encoder" not in (words + recording.formula).lower()


def test_each_failure_shows_the_real_output_what_differs_and_what_it_means(bundled):
    shown, cases = Shown("overview", bundled, view="failures"), catalogue("examples")["failures"]
    lines = compared(shown)
    for case, wrong, right in zip(cases, lines[::2], lines[1::2], strict=True):
        assert "".join(wrong.tokens) == bundled.generate(case["text"]).text == case["says"]
        assert "".join(right.tokens) == case["right"]
        assert case["needs"] in "".join(right.marked)
        assert texts.table("en", "overview")[f"{case['kind']}_means"] in shown.words
