import numpy as np
import pytest
import torch

from tests.conftest import SMOL, T5, hub_model

from .by_hand import assert_close, parameters_of, softmax
from .reading import TEXT, Shown, numbers, play


def test_one_tokens_path_runs_from_x_to_the_heads_output(bundled, real):
    shown = Shown("inside-a-head", bundled, text=TEXT, kind="decoder", layer=1, head=4, token=2)
    q, k, v, scores, scaled, weights = (
        real[f"decoder.1.self.{name}"][4] for name in ("q", "k", "v", "scores", "scaled", "weights")
    )
    expected = {
        "x": real["decoder.1.self.x"][[2]],
        "q": q[[2]],
        "k": k,
        "products": q[2] * k,
        "v": v,
        "weighted": np.diag(weights[2]) @ v,
        "output": weights[[2]] @ v,
    }
    for name, values in expected.items():
        assert_close(shown.values(name), values)
    table = np.array([numbers(row[1:]) for row in shown.tables()[0][1:]])
    masked = [*scaled[2, :3], *[-np.inf] * (len(k) - 3)]
    assert_close(table.T, [scores[2], scaled[2], masked, weights[2]], atol=0.006)


@pytest.mark.parametrize(("name", "kind"), [(T5, "encoder"), (SMOL, "decoder")])
def test_the_scores_of_other_models_lead_to_their_weights_too(name, kind):
    shown = Shown("inside-a-head", hub_model(name), kind=kind, layer=1, head=4, token=3)
    table = np.array([numbers(row[1:]) for row in shown.tables()[0][1:]])
    assert_close(table[:, 0], shown.values("products").sum(axis=1), atol=0.006)
    assert_close(table[:, -1], softmax(table[:, -2]), atol=0.01)


def test_a_projection_is_split_and_the_outputs_are_joined(bundled, real):
    choices = {"view": "split", "text": TEXT, "kind": "encoder", "layer": 1, "head": 2}
    shown, q = Shown("inside-a-head", bundled, **choices), real["encoder.1.self.q"]
    bias = parameters_of(bundled)["encoder.1.self_attention.w_o.bias"]
    assert_close(shown.values("projection"), np.hstack(q))
    assert_close(shown.values("slice"), q[2])
    assert_close(shown.values("concat"), real["encoder.1.self.concat"])
    assert_close(shown.values("mixed"), real["encoder.1.self.update"] - bias)

    wrong = Shown("inside-a-head", bundled, wrong=True, **choices)
    framed = [
        np.hstack(q)[slice(*rows), slice(*columns)]
        for rows, columns, _ in wrong.header("projection")["outlines"]
    ]
    assert_close(wrong.values("slice"), torch.tensor(np.hstack(q)).view(q.shape)[2].numpy())
    assert_close(wrong.values("slice"), np.vstack(framed))


@pytest.mark.parametrize("causal", [False, True])
def test_typed_numbers_give_torchs_attention_with_digits_enough_to_check(bundled, causal):
    x, identity = "1.25 0 0 0\n0 12.5 0 1\n1 1 0 0", "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1"
    choices = {"x": x, "wq": identity, "wk": identity, "wv": identity, "causal": causal}
    shown = Shown("inside-a-head", bundled, view="hand", **choices)
    rows = torch.tensor([numbers(line.split()) for line in x.splitlines()])
    output = torch.nn.functional.scaled_dot_product_attention(rows, rows, rows, is_causal=causal)
    assert_close(shown.values("output"), output.numpy())
    assert shown.header("q")["text"][:2] == [["1.25", "0", "0", "0"], ["0", "12.5", "0", "1"]]
    assert shown.header("scores")["text"][0] == ["1.5625", "0", "1.25"]
    assert shown.hidden("weights").sum() == (3 if causal else 0)


@pytest.mark.parametrize("x", ["", "1 2 3", "1 2 3 4\n1 2\n1", "nan 0 0 0\n" * 3, "a b c d\n" * 3])
def test_what_is_no_matrix_is_refused_with_the_shape_that_is_wanted(bundled, x):
    recording = play("inside-a-head", bundled, view="hand", x=x).recording
    assert recording.refused and "3 lines of 4 numbers" in recording.notices[0]


def test_variance_grows_with_d_k_and_the_row_shown_is_a_typical_one(bundled):
    rng = np.random.default_rng(0)
    for d_k in 4, 16, 256:
        shown = Shown("inside-a-head", bundled, view="scale", d_k=d_k)
        scores = (rng.normal(size=(2000, 1, d_k)) * rng.normal(size=(2000, 8, d_k))).sum(axis=-1)
        for row, divisor in zip(shown.series("example"), (d_k**0.5, 1), strict=True):
            typical = np.median(softmax(scores / divisor).max(axis=1))
            assert (row[0], row.sum()) == pytest.approx((typical, 1), abs=0.04)
    scaled, unscaled = shown.series("variance")
    np.testing.assert_allclose(scaled, 1, rtol=0.15)
    np.testing.assert_allclose(unscaled, shown.series("variance", "x")[1], rtol=0.15)
    scaled, unscaled = shown.series("gradient")
    assert scaled[-1] > 0.2 and unscaled[-1] < 0.001


@pytest.mark.parametrize("causal", [False, True])
def test_a_mask_is_named_only_where_there_is_one(bundled, causal):
    shown = Shown("inside-a-head", bundled, view="hand", causal=causal)
    assert ("masked" in shown.header("masked")["title"]) == causal
    shown = Shown("inside-a-head", bundled, kind="decoder" if causal else "encoder")
    assert ("Mask" in shown.tables()[0][0]) == causal


def test_the_path_opens_on_a_head_that_mixes_several_values(bundled):
    weights = numbers(row[-1] for row in Shown("inside-a-head", bundled).tables()[0][1:])
    assert sorted(weights)[-2] > 0.25
