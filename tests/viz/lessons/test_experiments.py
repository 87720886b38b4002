import numpy as np
import pytest

from . import by_hand
from .by_hand import assert_close
from .reading import TEXT, Shown


@pytest.mark.parametrize(
    ("choices", "off"),
    [
        ({"view": "positions"}, "encoder.order"),
        ({"view": "embedding_scale"}, "embedding_scale"),
        ({"view": "score_scale"}, "score_scale"),
        ({"view": "residual", "part": "encoder.1.self.residual"}, "encoder.1.self.x"),
        ({"view": "feed_forward", "part": "decoder.0.ffn.update"}, "decoder.0.ffn.update"),
        ({"view": "cross_attention"}, "cross"),
    ],
)
def test_an_experiment_shows_the_model_with_and_without_the_part(bundled, real, choices, off):
    shown = Shown("experiments", bundled, text=TEXT, kind="cross", layer=1, head=2, **choices)
    without = by_hand.run(bundled, TEXT, off=[off])
    for name, expected in ("before", real), ("after", without):
        assert_close(shown.values(name), expected["decoder.1.cross.weights"][2], atol=1e-3)
        assert f"loss {expected.losses(real.output).mean():.2f} per token" in shown.words
    assert abs(shown.values("before") - shown.values("after")).max() > 0.01
    before, after = shown.results()
    assert before == bundled.tokenizer.decode(real.output)
    assert after.startswith(bundled.tokenizer.decode(by_hand.greedy(bundled, real.source, [off])))


def test_without_positions_a_shuffle_only_moves_the_columns(bundled):
    shown = Shown("experiments", bundled, view="shuffle", text="We like green tea.", seed=3)
    in_order, shuffled = (shown.header(name)["columns"] for name in ("in_order", "shuffled"))
    order = [in_order.index(label) for label in shuffled]
    assert order != sorted(order) and len(set(order)) == len(order)
    without = by_hand.run(bundled, "We like green tea.", off=["encoder.order"])
    place = shown.header("in_order")["attention"]
    weights = without[f"decoder.{place['layer']}.cross.weights"][place["head"]]
    assert_close(shown.values("in_order"), weights)
    assert_close(shown.values("shuffled"), weights[:, order])

    _, first, second, gaps = shown.tables()[0]
    source = np.array(without.source)
    plain, mixed = (by_hand.Pass(bundled, ids).memory for ids in (source, source[order]))
    assert_close(float(gaps[1]), abs(plain[order] - mixed).max())
    assert float(gaps[2]) == 0 and first[2] == second[2]
    assert "茶" in first[2]  # the words are still known
