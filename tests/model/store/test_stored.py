"""What users keep: checkpoints and exported traces. The files in stored/ are never remade."""

import csv
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch

from attention_lab import model
from attention_lab.model import LabError
from attention_lab.model.store import checkpoint, export
from tests.conftest import FORMAT_1, HOSTILE, labels

FORMAT_2 = FORMAT_1.with_name("format-2")
FORMAT_3 = FORMAT_1.with_name("format-3")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1 / "checkpoint", tmp_path / "模型")


@pytest.mark.parametrize("file", ["trace.json", "trace.npz"])
def test_a_format_1_checkpoint_still_computes_its_format_1_trace(file):
    saved = model.load_trace(FORMAT_1 / file)
    now = model.load(FORMAT_1 / "checkpoint").trace("I like red cats.", "我喜欢红猫。")
    assert (labels(saved.source), saved.output) == (labels(now.source), now.output)
    for kind, attention in now.attention.items():
        np.testing.assert_allclose(saved.attention[kind].weights, attention.weights, atol=1e-5)
        assert (saved.attention[kind].allowed == attention.allowed).all()
        assert saved.attention[kind].rows == attention.rows


def test_a_format_2_checkpoint_still_computes_its_trace_and_keeps_its_records():
    saved = model.load_trace(FORMAT_2 / "trace.json")
    backend = model.load(FORMAT_2 / "checkpoint")
    now = backend.trace("Cats like red books.", "猫喜欢红书。")
    assert (
        labels(now.source) == labels(saved.source) == ["cats", "like", "red", "books", ".", "</s>"]
    )
    np.testing.assert_allclose(
        saved.attention["cross"].weights, now.attention["cross"].weights, atol=1e-5
    )
    assert backend.checkpoint.history["stages"] == [0, 10]
    assert backend.checkpoint.words.counts["cats"] > 40


@pytest.mark.parametrize(("name", "template"), [("text", None), ("pairs", "translation")])
def test_a_format_3_decoder_still_computes_its_trace_and_keeps_its_records(name, template):
    saved, backend = model.load_trace(FORMAT_3 / f"{name}.json"), model.load(FORMAT_3 / name)
    now = backend.trace("I like red cats.", "我喜欢红猫。")
    assert (labels(now.target), backend.info.template) == (labels(saved.target), template)
    np.testing.assert_allclose(
        saved.attention["decoder"].weights, now.attention["decoder"].weights, atol=1e-5
    )
    history = backend.checkpoint.history
    assert history["copying"][-1]["step"] == history["snapshots"][-1]["step"] == 10


@pytest.mark.parametrize("name", ["config.json", "history.json", "words.json"])
def test_deeply_nested_json_is_refused_with_the_limit(tmp_path, name):
    folder = shutil.copytree(FORMAT_2 / "checkpoint", tmp_path / "model")
    (folder / name).write_text('{"format": 2, "x": ' + "[" * 10**5 + "]" * 10**5 + "}", "utf-8")
    with pytest.raises(LabError, match=f"{name} is nested more than 50"):
        model.load(folder)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("config.json", {"cleaning": 99}),
        ("config.json", {"training": {"usual_tokens": "many"}}),
        ("config.json", {"model": {"vocab_size": 400, "layers": 1.5}}),
        ("config.json", {"model": {"vocab_size": 400, "prenorm": True}}),
        ("history.json", {"stages": []}),
        ("history.json", {"train": [{"step": 1}]}),
        ("words.json", {"counts": {"cat": -1}}),
        ("words.json", {"borrowed": [10**6]}),
    ],
)
def test_a_wrong_entry_is_refused_with_its_files_name(tmp_path, name, change):
    folder = shutil.copytree(FORMAT_2 / "checkpoint", tmp_path / "model")
    entries = json.loads((folder / name).read_bytes())
    (folder / name).write_text(json.dumps(entries | change), "utf-8")
    with pytest.raises(LabError, match=name):
        model.load(folder)


def test_a_download_unzips_to_the_same_checkpoint(folder, tmp_path):
    archive = checkpoint.zipped(checkpoint.load(folder), "copy")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    original, copy = model.load(folder), model.load(tmp_path / "copy")
    assert (copy.trace("I see").logits == original.trace("I see").logits).all()
    assert copy.checkpoint.history == original.checkpoint.history != {}


def test_a_renamed_tensor_is_refused_by_name(folder):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    weights["emb.weight"] = weights.pop("embedding.weight")
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    with pytest.raises(LabError, match=r"embedding\.weight is missing.*emb\.weight"):
        model.load(folder)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "vocabulary.model"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"\xff{oops")])
def test_a_missing_or_damaged_file_is_refused_by_name(folder, name, damage):
    damage(folder / name)
    with pytest.raises(LabError, match=name):
        model.load(folder)


def test_a_later_format_is_refused(folder):
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"format": 4}), "utf-8")
    with pytest.raises(LabError, match="format 4"):
        model.load(folder)


@pytest.mark.parametrize("ending", ["json", "npz"])
def test_a_saved_trace_opens_with_the_same_text_and_weights(bundled, tmp_path, ending):
    trace = bundled.trace(HOSTILE + ' "𠮷"')
    model.save_trace(trace, tmp_path / f"trace.{ending}")
    saved = model.load_trace(tmp_path / f"trace.{ending}")
    assert (labels(saved.source), labels(saved.target)) == (
        labels(trace.source),
        labels(trace.target),
    )
    for kind, attention in trace.attention.items():
        np.testing.assert_allclose(saved.attention[kind].weights, attention.weights, atol=1e-7)


def test_csv_has_a_byte_order_mark_and_no_cell_is_a_formula():
    tokens = ["=1+1", "-", '猫,"']
    data = export.to_csv(np.eye(3), tokens, tokens)
    assert data.startswith(b"\xef\xbb\xbf")
    header, *rows = csv.reader(io.StringIO(data.decode("utf-8-sig")))
    assert header[1:] == [row[0] for row in rows] == ["[0] =1+1", "[1] -", '[2] 猫,"']
    assert np.array([row[1:] for row in rows], float).tolist() == np.eye(3).tolist()
