"""Whatever is typed, linked or read from a damaged file gives a result or a clear message."""

import base64
import csv
import html
import io
import json
import re
import shutil
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from attention_lab import model, viz
from attention_lab.model import LabError
from attention_lab.model.store import export
from attention_lab.model.train.corpus import read_pairs
from benchmarks.harness import ROOT
from benchmarks.visitor import Visitor, all_views

from .conftest import BERT, FORMAT_1, GPT2, T5, hub_model, labels

# Half a surrogate pair is what Python makes of a command-line argument in a wrong encoding.
any_text = st.text(st.characters(exclude_categories=[]), max_size=10)
sendable_text = st.text(max_size=10)
odd_values = st.sampled_from(
    ["0", "1", "2", "-1", "7", "0.5", "nan", "inf", "1e400", "9" * 5000, "٣", " 1", "1,2", ""]
)


def attempt(function, *arguments):
    """Its result, or None if it refused with a message."""
    with suppress(LabError):
        return function(*arguments)
    return None


def assert_sound(trace):
    assert np.isfinite(trace.logits).all()
    for attention in trace.attention.values():
        np.testing.assert_allclose(attention.weights.sum(axis=-1), 1, atol=1e-4)
        assert attention.weights.shape[2:] == (len(attention.rows), len(attention.columns))


@settings(max_examples=25)
@given(any_text, any_text)
@example("\ud83d a\x00", "</script>\u2028")
def test_any_text_is_traced_drawn_and_exported_as_its_tokens(
    bundled, tmp_path_factory, text, target
):
    if not (trace := attempt(bundled.trace, text, target)):
        return
    assert_sound(trace)
    cross = trace.attention["cross"]
    ticks = viz.heatmap(cross.weights[0, 0], cross.rows, cross.columns).layout.xaxis.ticktext
    assert list(map(html.unescape, ticks)) == cross.columns and "<" not in "".join(ticks)
    page = viz.explore(trace).html.encode().decode()
    assert page.count("<script") == page.count("</script") == 2
    table = export.to_csv(cross.weights[0, 0], cross.rows, cross.columns).decode("utf-8-sig")
    header = next(csv.reader(io.StringIO(table)))
    assert [cell.partition(" ")[2] for cell in header[1:]] == cross.columns
    for name in "trace.json", "trace.npz":
        model.save_trace(trace, path := tmp_path_factory.getbasetemp() / name)
        saved = model.load_trace(path)
        assert (labels(saved.source), saved.output) == (labels(trace.source), trace.output)


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
@settings(max_examples=10)
@given(text=any_text, target=any_text)
@example(text="a\ud83d", target="\x00")
def test_any_text_is_traced_by_a_hub_model(name, text, target):
    if trace := attempt(hub_model(name).trace, text, target):
        assert_sound(trace)
        assert json.loads(model.to_json(trace).encode())["source"] == labels(trace.source)


@given(st.lists(any_text | st.sampled_from(["cat", "+", "-", "(", ")", "2*", "1e99*", " "])))
def test_any_sum_is_ranked_by_real_cosines(bundled, parts):
    if answer := attempt(bundled.embeddings.solve, "".join(parts)):
        assert answer.ranked and all(abs(cosine) < 1.001 for _, cosine in answer.ranked)


def parameters(page):
    """The URL parameters of a page, from the calls that read them."""
    source = (ROOT / "viz" / "lessons" / f"{page.replace('-', '_') or 'overview'}.py").read_text(
        "utf-8"
    )
    own = re.findall(r'(?:widgets|state)\.\w+\(\s*"(\w+)"', source)
    return sorted({*own, "text", "target", "lang", "model", "kind", "layer", "head", "token"})


def arrays(value):
    if isinstance(value, dict) and "bdata" in value:
        yield np.frombuffer(base64.b64decode(value["bdata"]), "<f4")
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from arrays(each)


@settings(max_examples=150)
@given(st.sampled_from(all_views()), st.data())
def test_any_url_gives_a_page_and_a_url_that_needs_no_more_correcting(server, where, data):
    page, view = where
    query = data.draw(
        st.dictionaries(st.sampled_from(parameters(page)), sendable_text | odd_values, min_size=1)
    )
    with Visitor(server.port) as visitor:
        screen = visitor.open(page, view=view, **query)
        assert not screen.failed and (screen.drawings or screen.notices or view == "failures")
        masked = "masked" in json.dumps(screen.drawings)  # a masked cell is sent as NaN
        assert masked or all(np.isfinite(each).all() for each in arrays(screen.drawings))
        assert visitor.refresh().query == screen.query


@st.composite
def damaged(draw, data):
    """Cut short, or with a few stretches overwritten, most often near the start."""
    places = st.integers(0, min(len(data), 600)) | st.integers(0, len(data))
    if draw(st.integers(0, 4)) == 0:
        return data[: draw(places)]
    junk = st.binary(min_size=1, max_size=4) | st.sampled_from(
        [b'"', b"\t", b"\n", b",", b"0", b"9", b"-", b"\0", b"\xff\x7b"]
    )
    for place, new in draw(st.lists(st.tuples(places, junk), min_size=1, max_size=3)):
        data = data[:place] + new + data[place + len(new) :]
    return data


@st.composite
def edited(draw, stored):
    """JSON with one entry, at any depth, replaced by another value."""
    if isinstance(stored, dict | list) and stored and draw(st.integers(0, 7)):
        key = draw(
            st.sampled_from(list(stored if isinstance(stored, dict) else range(len(stored))))
        )
        copy = stored.copy()
        copy[key] = draw(edited(stored[key]))
        return copy
    return draw(st.sampled_from([None, True, -1, 0, 1.5, 10**12, float("nan"), "x", [], {}]))


def spoilt(path):
    if path.suffix != ".json":
        return damaged(path.read_bytes())
    values = edited(json.loads(path.read_bytes()))
    return damaged(path.read_bytes()) | values.map(lambda value: json.dumps(value).encode())


@pytest.mark.parametrize(
    "name", ["config.json", "history.json", "model.safetensors", "vocabulary.model"]
)
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_checkpoint_runs_or_is_refused_by_name(tmp_path_factory, name, data):
    folder = tmp_path_factory.getbasetemp() / "damaged"
    shutil.copytree(FORMAT_1 / "checkpoint", folder, dirs_exist_ok=True)
    (folder / name).write_bytes(data.draw(spoilt(folder / name)))
    try:
        backend = model.load(folder)
        trace = backend.trace("I like red cats.")
    except LabError as error:
        assert str(folder) in str(error) or error.code == "too_long"
        return
    assert_sound(trace)
    assert backend.info.is_unusually_long(3) in (True, False) and backend.embeddings.words


@pytest.mark.parametrize("name", ["trace.json", "trace.npz"])
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_trace_is_drawn_or_refused(tmp_path_factory, name, data):
    path = tmp_path_factory.getbasetemp() / f"damaged-{name}"
    path.write_bytes(data.draw(spoilt(FORMAT_1 / name)))
    if saved := attempt(model.load_trace, path):
        assert all(np.isfinite(each.weights).all() for each in saved.attention.values())
        assert viz.explore(saved).html


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_corpus_keeps_its_other_pairs_or_is_refused(
    pairs, tmp_path_factory, delimiter, data
):
    whole = "".join(f"{english}{delimiter}{chinese}\n" for english, chinese in pairs[:30]).encode()
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_bytes(content := data.draw(damaged(whole)))
    if corpus := attempt(read_pairs, path):
        assert all(source and target for source, target in corpus.pairs)
        lines = content.split(b"\n")
        intact = {pair for pair in pairs[:30] if delimiter.join(pair).encode() in lines}
        assert intact <= set(corpus.pairs) or content.count(b'"') > 1  # two quote what is between
