import numpy as np
import pytest

from . import by_hand
from .by_hand import PAD, START, Pass, assert_close, padded, softmax
from .reading import TEXT, Shown

BATCH = {"text": TEXT, "batch": "Hello."}


@pytest.fixture(scope="module")
def short(bundled, real):
    """The batch's second sentence, padded to its first: the source, and what the decoder is fed."""
    source = bundled.tokenizer.encode("Hello.")
    fed = (START, *by_hand.greedy(bundled, source)[:-1])
    assert len(source) < len(real.source) and len(fed) < len(real.output)
    return np.array(padded(source, len(real.source))), np.array(padded(fed, len(real.output)))


def test_the_two_masks_hide_the_padding_and_the_future(bundled, short):
    shown, (source, fed) = Shown("masks", bundled, **BATCH), short
    padding, future = np.tile(fed == PAD, (len(fed), 1)), ~np.tri(len(fed), dtype=bool)
    for i, hidden in enumerate([padding, future, padding | future]):
        assert np.array_equal(shown.hidden(f"mask-{i}"), hidden)
    shown = Shown("masks", bundled, kind="cross", **BATCH)
    assert np.array_equal(shown.hidden("mask-2"), np.tile(source == PAD, (len(fed), 1)))
    assert not shown.hidden("mask-1").any()


def test_hidden_scores_become_minus_infinity_and_then_zero(bundled, short):
    shown = Shown("masks", bundled, view="softmax", layer=1, head=2, **BATCH)
    scores = Pass(bundled, *short)["decoder.1.self.scaled"][2]
    filled = np.where(np.tri(len(scores), dtype=bool) & (short[1] != PAD), scores, -np.inf)
    assert_close(shown.values("scores"), scores)
    assert_close(shown.values("filled"), filled)
    assert_close(shown.values("weights"), softmax(filled))
    assert (shown.values("weights")[np.isinf(filled)] == 0).all()


def test_the_leak_is_that_of_the_head_shown(bundled, short):
    intact, leaking = Pass(bundled, *short), Pass(bundled, *short, off=["causal"])
    real = short[1] != PAD
    shares = np.triu(leaking["decoder.0.self.weights"], 1)[:, real].sum(axis=2).mean(axis=1)
    head = int(shares.argmax())
    shown = Shown("masks", bundled, view="leak", layer=0, head=head, **BATCH)
    assert_close(shown.values("with"), intact["decoder.0.self.weights"][head])
    assert_close(shown.values("without"), leaking["decoder.0.self.weights"][head])
    assert f"{shares[head]:.1%} of this head's weight" in shown.words
    assert f"is {abs(intact.last - leaking.last)[real].max():.3f}." in shown.words
    for chips, result in zip(shown.chips(), (intact, leaking), strict=True):
        percentages = [float(note.rstrip("%")) for _, note in chips]
        assert_close(percentages, 100 * softmax(result.logits[real]).max(axis=1), atol=0.06)


def test_a_leak_that_is_not_in_the_head_shown_is_located(bundled, short):
    shown = Shown("masks", bundled, view="leak", causal_mask=1, padding_mask=0, **BATCH)
    leaking, real = Pass(bundled, *short, off=["padding"]), short[0] != PAD
    layers = range(bundled.info.shapes["encoder"][0])
    weights = np.stack([leaking[f"encoder.{layer}.self.weights"] for layer in layers])
    most = weights[:, :, real][..., ~real].sum(axis=-1).mean(axis=-1).max()
    assert f"Other heads do: Encoder, up to {most:.1%}, Cross, up to" in shown.words
    intact = Shown("masks", bundled, view="leak", causal_mask=1, padding_mask=1, **BATCH)
    assert "No weight goes to tokens that should be hidden" in intact.words


@pytest.mark.parametrize(
    ("causal", "padding", "title"),
    [
        (0, 1, "Causal mask off"),
        (1, 0, "Padding mask off"),
        (0, 0, "Both masks off"),
        (1, 1, "Nothing switched off"),
    ],
)
def test_the_titles_and_the_note_follow_the_switches(bundled, causal, padding, title):
    switches = {"causal_mask": causal, "padding_mask": padding}
    shown = Shown("masks", bundled, view="leak", layer=1, head=2, **switches, **BATCH)
    assert shown.header("with")["title"] == "All masks on · Decoder · Layer 1 · Head 2"
    assert shown.header("without")["title"] == f"{title} · Decoder · Layer 1 · Head 2"
    assert ("causal mask" in shown.recording.note) == (not causal)


@pytest.mark.parametrize(("language", "is_english"), [("en", True), ("zh", False)])
def test_the_page_opens_on_a_padded_batch_in_the_readers_language(bundled, language, is_english):
    shown = Shown("masks", bundled, language)
    assert "".join(shown.header("mask-0")["columns"]).isascii() == is_english
    assert shown.hidden("mask-0").any()
