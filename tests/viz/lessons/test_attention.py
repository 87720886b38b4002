import csv
import io
import itertools
import json

import numpy as np
import pytest

from . import by_hand
from .by_hand import assert_close
from .reading import TEXT, Shown, play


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


@pytest.mark.parametrize(
    ("choices", "file_name", "title"),
    [
        ({"show": "mean"}, "encoder-layer-1-mean.csv", "Mean of the heads"),
        ({"show": "max"}, "encoder-layer-1-max.csv", "Maximum of the heads"),
        ({"show": "rollout"}, "encoder-layer-1-rollout.csv", "Rollout"),
        ({"head": 2, "words": True}, "encoder-layer-1-head-2-words.csv", "Whole words"),
    ],
)
def test_an_export_says_what_was_done_to_the_weights(bundled, choices, file_name, title):
    shown = Shown("attention", bundled, text=TEXT, kind="encoder", layer=1, **choices)
    assert file_name in shown.lesson.files and "attention.html" not in shown.lesson.files
    assert shown.header("explorer")["lens"] == title


def test_a_whole_trace_is_downloaded_in_chunks(bundled):
    files = Shown("attention", bundled, text=TEXT).lesson.files
    as_json, as_npz = list(files["attention.json"]()), list(files["attention.npz"]())
    assert len(as_json) > 1 and len(as_npz) > 1
    assert json.loads(as_json[0][:0].join(as_json))["model"] == bundled.name
    assert np.load(io.BytesIO(b"".join(as_npz))).files


def test_the_direct_link_has_the_weight_of_the_head_that_gives_it_most(bundled, real):
    shown = Shown("attention", bundled, view="why", text=TEXT, earlier=1, later=4)
    weights = stacked(real, "encoder.{}.self", bundled.info.shapes["encoder"][0])[:, :, 4]
    layer, head = np.argwhere(weights[..., 1] == weights[..., 1].max())[0]
    drawn, words = shown.header("why"), shown.header("why")["words"]
    assert_close(drawn["weights"], weights[layer, head])
    assert words["link_source"].endswith(f"Layer {layer} · Head {head}")
    assert words["link_label"].endswith(f"{weights[layer, head, 1]:.2f}")
    assert "“cat” to “dog”: 3 in a recurrent network" in words["summary"]
    assert "sketch" in words["chain_source"]


def test_the_link_opens_between_two_far_words(bundled):
    drawn = Shown("attention", bundled, view="why").header("why")
    assert drawn["later"] - drawn["earlier"] >= 5
    assert all(drawn["tokens"][drawn[end]].isalpha() for end in ("earlier", "later"))


@pytest.mark.parametrize(("earlier", "later"), [(0, 1), (0, 60), (20, 40), (59, 60)])
def test_of_a_long_text_the_two_tokens_and_their_neighbours_are_drawn(bundled, earlier, later):
    choices = {"text": "the cat saw a dog and " * 10, "earlier": earlier, "later": later}
    drawn = Shown("attention", bundled, view="why", **choices).header("why")
    places = drawn["places"]
    assert drawn["count"] == 61 and len(places) <= 14
    assert {earlier, earlier + 1, later - 1, later} <= set(places)
    for before, after in itertools.pairwise([-1, *places, 61]):  # every gap is marked
        assert None in (before, after) or after == before + 1


def test_a_link_cannot_run_backwards(bundled):
    recording = play("attention", bundled, view="why", text=TEXT, earlier=4, later=1).recording
    assert recording.rejected == ["later"] and recording.controls()["later"].value > 4
