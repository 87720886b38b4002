import base64
import gzip
import html
import json
import re
from types import SimpleNamespace

import numpy as np
import plotly.graph_objects as go
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab import viz
from attention_lab.viz.figures import charts, markup
from attention_lab.viz.figures.explorer import Explorer
from attention_lab.viz.figures.matrix import matrix


def softmax(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).softmax(-1)


def drawn(page):
    """The header and the weights of each explorer in what a notebook is given."""
    source = html.unescape(re.search(r'srcdoc="(.*?)"', page._repr_html_(), re.S)[1])
    found = []
    for encoded in re.findall(r'id="data-\d+-\d+">(.*?)<', source):
        payload = gzip.decompress(base64.b64decode(encoded))
        start = 4 + int.from_bytes(payload[:4], "little")
        header = json.loads(payload[4:start])
        cells = np.frombuffer(payload, "<u2", np.prod(header["shape"]), start)
        found.append((header, cells.reshape(header["shape"]) / 65534))
    return found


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


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_heatmap_takes_tensors_with_gradients_and_labels_in_arrays(dtype):
    values = torch.tensor([[0.25, 0.75], [1, 0]], dtype=dtype, requires_grad=True)
    allowed = torch.tensor([True, True])
    figure = viz.heatmap(values, np.array(["a", "b"]), torch.tensor([7, 8]), allowed=allowed)
    assert figure.data[0].z.tolist() == [[0.25, 0.75], [1, 0]]
    assert (figure.layout.yaxis.ticktext, figure.layout.xaxis.ticktext) == (("a", "b"), ("7", "8"))


@pytest.mark.parametrize("draw", [viz.heatmap, matrix])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": np.ones(3)}, "matrix"),
        ({"values": np.eye(2), "columns": "abc"}, "label for each column"),
        ({"values": np.eye(2), "allowed": np.eye(3)}, "mask"),
        ({"values": np.eye(2), "scale": "log"}, "signed"),
    ],
)
def test_a_wrong_matrix_is_refused_with_the_cause(draw, arguments, message):
    with pytest.raises(ValueError, match=message):
        draw(**arguments)


def test_exact_digits_lose_nothing_that_was_typed():
    values = [[1.25, 12.5 * 12.5 * 1.25, 0.1 + 0.2], [-0.0, 1 / 3, -np.inf]]
    text = matrix(values, scale="signed", digits="exact").header["text"]
    assert text == [["1.25", "195.3125", "0.3"], ["0", "0.3333", "−∞"]]


def test_a_bar_outside_the_given_range_widens_it():
    def span(values):
        return charts.bars("ab", {"": values}, value_range=(0, 1))["layout"]["yaxis"]["range"]

    assert span([0.2, 0.9]) == (0, 1)
    assert span([-0.3, -0.1])[0] < -0.3


def test_a_large_map_sends_one_head_and_thumbnails_that_keep_each_peak():
    weights = np.zeros((4, 4, 300, 300), np.float32)
    weights[3, 1, 299, 8] = 1
    labels = ["x"] * 300
    drawing = Explorer(weights, np.ones((4, 300, 300), bool), labels, labels).drawing(3, 1)
    assert not drawing.header["whole"]
    cells = np.frombuffer(drawing.body, "<u2", 300 * 300).reshape(300, 300)
    thumbnails = np.frombuffer(drawing.body[cells.nbytes :], np.uint8).reshape(4, 4, 40, 40)
    assert np.argwhere(cells).tolist() == [[299, 8]]
    assert np.argwhere(thumbnails).tolist() == [[3, 1, 39, 1]]


def test_equal_explorers_give_equal_bytes_and_others_another_id():
    weights, allowed = softmax(2, 2, 2, 2).numpy(), np.ones((2, 2, 2), bool)
    first, second = (Explorer(weights.copy(), allowed, "ab", "ab") for _ in range(2))
    assert first.drawing(1, 1).packed() == second.drawing(1, 1).packed()
    others = [
        Explorer(weights[::-1], allowed, "ab", "ab"),
        Explorer(weights, ~allowed, "ab", "ab"),
        Explorer(weights, allowed, "ab", "ba"),
        Explorer(weights, allowed, "ab", "ab", kind="cross"),
    ]
    assert len({view.id for view in (first, *others)}) == 5


@pytest.mark.parametrize(
    ("weights", "shape"),
    [
        (softmax(2, 2).numpy(), (1, 1, 2, 2)),
        (softmax(2, 2).tolist(), (1, 1, 2, 2)),
        (softmax(3, 2, 2).requires_grad_(), (1, 3, 2, 2)),
        (softmax(4, 3, 2, 2), (4, 3, 2, 2)),
        (softmax(4, 1, 3, 2, 2), (4, 3, 2, 2)),
        (tuple(softmax(4, 1, 3, 2, 2)), (4, 3, 2, 2)),
    ],
)
def test_plain_arrays_of_each_usual_shape_are_drawn(weights, shape):
    ((header, cells),) = drawn(viz.explore(weights, np.array(["a", "b"])))
    expected = torch.stack(weights) if isinstance(weights, tuple) else torch.as_tensor(weights)
    assert_allclose(cells, expected.detach().reshape(shape), atol=1e-5)
    assert header["rows"] == header["columns"] == ["a", "b"]


def test_each_input_of_a_batch_is_drawn_with_its_own_labels():
    weights, labels = softmax(2, 3, 2, 2), [["a", "b"], ["c", "d"]]
    for page in viz.explore(weights, labels, batch=True), viz.explore((weights,), labels):
        headers, cells = zip(*drawn(page), strict=True)
        assert [header["rows"] for header in headers] == labels
        assert_allclose(np.stack(cells), weights[:, None], atol=1e-5)


def test_captured_maps_are_grouped_into_kinds_and_labelled_by_their_lengths():
    maps = {
        "encoder.0.self": softmax(1, 2, 3, 3),
        "encoder.1.self": softmax(1, 2, 3, 3).flip(-1),
        "decoder.0.self": softmax(1, 4, 2, 2),
        "decoder.0.cross": softmax(1, 4, 2, 3),
    }
    found = drawn(viz.explore(SimpleNamespace(maps=maps), list("xy"), list("abc")))
    labels = [("".join(header["rows"]), "".join(header["columns"])) for header, _ in found]
    assert labels == [("abc", "abc"), ("xy", "xy"), ("xy", "abc")]
    layers = {
        name: layer
        for header, cells in found
        for name, layer in zip(header["layerNames"], cells, strict=True)
    }
    assert list(layers) == list(maps)
    for name, weights in maps.items():
        assert_allclose(layers[name], weights[0], atol=1e-5)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.eye(3), "label"),
        (-np.eye(2), "softmax"),
        (np.ones(2), "expected"),
        (np.ones((2, 2, 2, 2, 2)), "batch=True"),
        (np.full((2, 2), np.nan), "NaN"),
        ((), "eager"),
        (None, "eager"),
        ((None, None), "eager"),
        (((softmax(1, 2, 2, 2),), (softmax(1, 2, 1, 3),)), "generate"),
        (np.array([[1, 0], [0.6, 0]]) / 0.9, "dropout"),
        ([softmax(1, 2, 2, 2), softmax(1, 3, 2, 2)], "differ in shape"),
        (SimpleNamespace(maps={}), "no attention was captured"),
        (SimpleNamespace(maps={"a": softmax(1, 1, 3, 3)}), "fit no map"),
    ],
)
def test_wrong_weights_are_refused_with_the_cause(weights, message):
    with pytest.raises(ValueError, match=message):
        viz.explore(weights, ["a", "b"])


@pytest.mark.parametrize("name", ["x.svg", "x.PNG", "x.pdf"])
def test_a_page_is_not_saved_under_the_name_of_a_picture(tmp_path, name):
    with pytest.raises(ValueError, match=r"x\.html"):
        viz.explore(np.eye(2)).save(tmp_path / name)
    assert not list(tmp_path.iterdir())
