import ast
import json

import numpy as np
import plotly.graph_objects as go
import pytest
import torch

from attention_lab import viz
from attention_lab.viz.figures import markup
from attention_lab.viz.figures.explorer import Explorer
from benchmarks.harness import ROOT


def test_repeated_and_number_like_labels_keep_a_cell_each():
    labels = ["the", "1", "the", "2024-01-01", "<pad>", "<pad>"]
    axis = viz.heatmap(np.eye(6), labels, labels).layout.xaxis
    assert list(axis.tickvals) == list(range(6))
    assert list(axis.ticktext) == [*labels[:4], "&lt;pad&gt;", "&lt;pad&gt;"]


def test_a_masked_cell_is_hatched_and_a_zero_is_not():
    figure = go.Figure(
        viz.heatmap([[1, 0], [0, 1]], allowed=[[True, False], [True, True]]).to_dict()
    )
    cells, hatching = viz.heatmap([[1, 0], [0, 1]], allowed=[[True, False], [True, True]]).data
    assert np.isnan(cells.z[0][1]) and cells.z[1][0] == 0
    assert set(zip(hatching.x[:4], hatching.y[:4], strict=True)) == {
        (x, y) for x in (0.5, 1.5) for y in (-0.5, 0.5)
    }
    assert (figure.data[0].zmin, figure.data[0].zmax) == (0, 1)


def test_markup_keeps_text_as_text():
    html = markup.table([["<b>", markup.chips(['"><img>'], ["&"])]], ["<i>", ""])
    assert "<img" not in html and "<i>" not in html and "&lt;b&gt;" in html


def test_a_large_map_sends_one_head_and_thumbnails_that_keep_each_peak():
    weights = np.zeros((4, 4, 300, 300), np.float32)
    weights[3, 1, 299, 8] = 1
    words = {"queries": "", "keys": ""}
    labels = ["x"] * 300
    payload = Explorer(weights, np.ones((4, 300, 300), bool), labels, labels, words).payload(3, 1)
    start = 4 + int.from_bytes(payload[:4], "little")
    assert not json.loads(payload[4:start])["whole"]
    cells = np.frombuffer(payload, "<u2", 300 * 300, start).reshape(300, 300)
    thumbnails = np.frombuffer(payload[start + cells.nbytes :], np.uint8).reshape(4, 4, 40, 40)
    assert np.argwhere(cells).tolist() == [[299, 8]]
    assert np.argwhere(thumbnails).tolist() == [[3, 1, 39, 1]]


@pytest.mark.parametrize(
    "weights", [np.eye(2), torch.eye(2).expand(3, 2, 2), (torch.eye(2).expand(1, 3, 2, 2),) * 4]
)
def test_plain_arrays_of_each_usual_shape_are_drawn(weights):
    assert viz.explore(weights, ["a", "b"])._repr_html_().startswith("<iframe srcdoc=")


@pytest.mark.parametrize(
    ("weights", "message"),
    [(np.eye(3), "label"), (-np.eye(2), "softmax"), (np.ones(2), "expected")],
)
def test_wrong_arrays_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        viz.explore(weights, ["a", "b"])


@pytest.mark.parametrize(
    ("folder", "banned"),
    [("model", {"streamlit", "plotly", "viz"}), ("viz", {"streamlit", "torch", "model"})],
)
def test_imports_run_one_way(folder, banned):
    for path in (ROOT / folder).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        names = [
            node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level
        ]
        names += [
            alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
        ]
        forbidden = banned if path.parent.name == "hub" else {*banned, "transformers"}
        assert not forbidden & {name.split(".")[0] for name in names}, path
