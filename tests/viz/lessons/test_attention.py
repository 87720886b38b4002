import csv
import io

import numpy as np
import pytest

from . import by_hand
from .by_hand import assert_close
from .reading import TEXT, Shown


def every_head(shown):
    """The weights that the explorer is sent, with NaN on masked cells."""
    drawing = shown.lesson.drawings["explorer"]
    shape = drawing.header["shape"]
    cells = np.frombuffer(drawing.body, "<u2", count=np.prod(shape)).reshape(shape)
    return np.where(cells == 65535, np.nan, cells / 65534)


def stacked(real, site, layers):
    return np.stack([real[f"{site.format(layer)}.weights"] for layer in range(layers)])


@pytest.mark.parametrize(
    ("kind", "site"),
    [("encoder", "encoder.{}.self"), ("decoder", "decoder.{}.self"), ("cross", "decoder.{}.cross")],
)
def test_every_head_has_the_models_weights_and_so_has_the_download(bundled, real, kind, site):
    shown = Shown("attention", bundled, text=TEXT, kind=kind, layer=1, head=2)
    weights = stacked(real, site, bundled.info.shapes[kind][0])
    visible = np.tri(weights.shape[-1], dtype=bool) if kind == "decoder" else True
    assert_close(every_head(shown), np.where(visible, weights, np.nan))
    table = shown.lesson.files[f"{kind}-layer-1-head-2.csv"]().decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(table)))[1:]
    assert_close(np.array([row[1:] for row in rows], float), weights[1, 2])


def test_heads_are_combined_by_mean_maximum_and_rollout(bundled, real):
    weights = stacked(real, "encoder.{}.self", bundled.info.shapes["encoder"][0])
    mean, most, rollout = (
        every_head(Shown("attention", bundled, text=TEXT, kind="encoder", show=show))[:, 0]
        for show in ("mean", "max", "rollout")
    )
    assert_close(mean, weights.mean(axis=1))
    assert_close(most, weights.max(axis=1))
    first, second = (weights[:2].mean(axis=1) + np.eye(len(real.source))) / 2
    assert_close(rollout[1], second @ first)


def test_side_by_side_uses_the_target_and_follows_a_head_to_the_other_sentence(bundled):
    choices = {"text": TEXT, "target": "我喜欢咖啡。", "layer": 1, "head": 3}
    weights = by_hand.run(bundled, TEXT, choices["target"])["decoder.1.cross.weights"]
    shown = Shown("attention", bundled, view="compare", **choices)
    assert_close(shown.values("side"), weights[3])
    assert_close(shown.values("side2"), weights[4])
    shown = Shown("attention", bundled, view="compare", other="I like tea.", **choices)
    other = by_hand.run(bundled, "I like tea.")["decoder.1.cross.weights"]
    assert_close(shown.values("side2"), other[3])


def test_a_token_chosen_in_the_flow_starts_the_translation_and_the_page_says_so(bundled):
    chosen = bundled.tokenizer.encode("那")[0]
    shown = Shown("attention", bundled, text="The cat sleeps.", forced=chosen)
    assert shown.header("explorer")["rows"][0] == "<s> → 那"
    assert "you chose" in shown.lesson.recording.notices[0]
