import itertools
import math
import re

import numpy as np
import pytest

from attention_lab.viz.lessons.common import examples
from tests.conftest import GPT2, hub_model

from .by_hand import assert_close, parameters_of, sinusoids
from .reading import TEXT, Shown

SMALL = {"d_model": 32, "base": 100}


def test_the_table_follows_its_settings_and_says_whose_it_is(bundled):
    shown = Shown("positions", bundled, length=16, text="", **SMALL)
    assert_close(shown.values("table"), sinusoids(16, 32, 100), atol=1e-6)
    assert "A simulation" in shown.words and not shown.recording.notices
    shown = Shown("positions", bundled)
    assert_close(shown.values("table"), sinusoids(64, bundled.info.d_model), atol=1e-6)
    assert "this model uses" in shown.words


@pytest.mark.slow
def test_learned_positions_are_the_models_own():
    backend = hub_model(GPT2)
    shown = Shown("positions", backend, length=16)
    assert_close(shown.values("own"), backend.network.transformer.wpe.weight[:16].numpy())


def test_waves_and_their_formula_follow_the_base(bundled):
    shown = Shown("positions", bundled, view="waves", pair=3, **SMALL)
    assert_close(shown.series("waves")[:2], sinusoids(64, 32, 100).T[6:8], atol=1e-6)
    name = shown.header("waves")["figure"]["data"][0]["name"]
    assert name == f"Dimension 6: sin, wavelength {2 * math.pi * 100 ** (6 / 32):.1f}"
    assert " 100^" in shown.recording.formula and "10000" not in shown.recording.formula


def test_the_product_of_two_positions_is_a_sum_of_cosines_of_their_distance(bundled):
    shown = Shown("positions", bundled, view="distance", length=16, **SMALL)
    distances = np.subtract.outer(range(16), range(16))
    products = sum(np.cos(distances / 100 ** (pair / 16)) for pair in range(16))
    assert_close(shown.values("products"), products)
    assert_close(shown.series("row")[0], products[8])


def test_a_shift_turns_by_the_angle_of_the_chosen_width_and_base(bundled):
    shown = Shown("positions", bundled, view="shift", pair=3, k=5, **SMALL)
    assert "turns every position by 120.8°" in shown.layout("circle")["title"]["text"]
    points = sinusoids(20, 32, 100)[:, 6:8]
    assert_close(points[:-5] @ shown.values("matrix").T, points[5:])
    assert_close(shown.series("circle", "x")[2], points[[0, 5], 0])


@pytest.mark.parametrize("scaled", [True, False])
def test_words_and_positions_add_up_to_the_input(bundled, real, scaled):
    shown = Shown("positions", bundled, view="added", text=TEXT, scaled=scaled)
    words = parameters_of(bundled)["embedding.weight"][list(real.source)]
    positions = sinusoids(*words.shape)
    if scaled:
        words = words * math.sqrt(words.shape[1])
        assert_close(shown.values("part-2"), real["encoder.input"][:, :64])
    for i, part in enumerate([words, positions, words + positions]):
        assert_close(shown.values(f"part-{i}"), part[:, :64])
    assert f"vector: {np.sqrt((words**2).sum(axis=1)).mean():.1f}." in shown.words
    assert f"position's: {math.sqrt(words.shape[1] / 2):.1f}." in shown.words


def test_beyond_training_shows_all_of_the_measured_quality(bundled):
    shown, info = Shown("positions", bundled, view="beyond"), bundled.info
    assert_close(shown.values("beyond"), sinusoids(2 * info.max_tokens, info.d_model), atol=1e-6)
    measured = examples.bundled_measurements()["by_length"].values()
    for curve, points in zip(shown.series("quality"), measured, strict=True):
        assert_close(curve, [point["bleu"] for point in points])
        assert curve.max() < shown.layout("quality")["yaxis"]["range"][1]
        assert curve[-1] < curve[0]
    assert shown.layout("quality")["shapes"][0]["x0"] == info.usual_tokens


@pytest.mark.parametrize("pair", [0, 30, 64, 127])
@pytest.mark.parametrize("k", [1, 20])
def test_a_shift_can_be_read_for_fast_and_slow_pairs_alike(bundled, pair, k):
    shown = Shown("positions", bundled, view="shift", pair=pair, k=k)
    data, frequency = shown.header("circle")["figure"]["data"], 10_000 ** (-pair / 128)
    starts = []
    for points, label in zip(data[2::3], data[3::3], strict=True):
        numbers = re.findall(r"\d+", label["text"][0].replace(",", ""))
        angles = frequency * np.array(numbers, float)
        assert_close([points["x"], points["y"]], [np.sin(angles), np.cos(angles)])
        assert math.degrees(angles[1] - angles[0]) >= 10
        starts.append(complex(points["x"][0], points["y"][0]))
    assert min(abs(a - b) for a, b in itertools.combinations(starts, 2)) > 1
    sine = float(shown.header("matrix")["text"][0][1].replace("−", "-"))
    assert sine == pytest.approx(math.sin(k * frequency), rel=0.05)
