"""Traces are written piece by piece, and never over a good file."""

import io
import json
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from attention_lab import model
from attention_lab.model.store import export


@pytest.fixture(scope="module")
def long_trace(bundled):
    return bundled.trace("tea " * 126, "茶 " * 60)


def test_the_pieces_are_files_that_json_and_numpy_read(bundled):
    trace = bundled.trace('"茶" {1}')
    as_json = json.loads("".join(export.json_chunks(trace)))
    as_npz = np.load(io.BytesIO(b"".join(export.npz_chunks(trace))))
    assert as_json["output"] == as_npz["output"] == trace.output
    for kind, seen in trace.attention.items():
        assert_allclose(as_json["attention"][kind], seen.weights, atol=1e-8)
        assert_array_equal(as_json["allowed"][kind], seen.allowed)
        assert_array_equal(as_npz[kind], seen.weights)
        assert_array_equal(as_npz[f"{kind}_allowed"], seen.allowed)


@pytest.mark.parametrize("name", ["trace.json", "trace.npz"])
def test_saving_takes_far_less_memory_than_the_file_has_bytes(long_trace, name, tmp_path):
    tracemalloc.start()
    model.save_trace(long_trace, tmp_path / name)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / name).stat().st_size / 3


@pytest.mark.parametrize("name", ["trace.json", "trace.npz"])
def test_a_write_that_fails_halfway_leaves_the_earlier_file(bundled, name, tmp_path, monkeypatch):
    def halfway(chunks):
        def some(trace):
            yield next(chunks(trace))
            raise OSError("the disk is full")

        return some

    for function in "json_chunks", "npz_chunks":
        monkeypatch.setattr(export, function, halfway(getattr(export, function)))
    (tmp_path / name).write_bytes(b"earlier")
    with pytest.raises(OSError, match="full"):
        model.save_trace(bundled.trace("Hi"), tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_a_file_that_is_nested_or_packed_past_the_limit_is_refused(tmp_path, monkeypatch):
    (tmp_path / "deep.json").write_bytes(b"[" * 100_000)
    with pytest.raises(model.LabError, match="levels deep"):
        model.load_trace(tmp_path / "deep.json")
    monkeypatch.setattr(export, "MOST_UNPACKED", 10**5)
    np.savez_compressed(tmp_path / "packed.npz", encoder=np.zeros(10**5))
    with pytest.raises(model.LabError, match="unpacks to more than"):
        model.load_trace(tmp_path / "packed.npz")
