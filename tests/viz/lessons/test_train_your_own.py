import io
import zipfile

import numpy as np
import pytest

from attention_lab import model
from attention_lab.model.train import toy
from attention_lab.viz.lessons.common.elements import Button, Download
from attention_lab.viz.lessons.common.work import Outcome

from . import by_hand
from .by_hand import assert_close
from .comparing import button, tries
from .reading import RememberingWork, Shown, StartedWork


def offers_a_model(shown):
    return any(isinstance(each, Button | Download) for each in shown.recording.elements())


def test_the_page_shows_the_very_model_that_it_offers(bundled, tmp_path):
    shown = Shown("train-your-own", bundled, work=StartedWork("stopped"), layers=1, heads=2)
    zipfile.ZipFile(io.BytesIO(shown.lesson.files["my-model.zip"]())).extractall(tmp_path)
    mine = model.load(tmp_path / "my-model")
    assert mine.info.shapes["cross"] == (1, 2)
    text, right, answer = shown.tables()[0][1]
    assert right.split() == text.split()[::-1]
    real, head = by_hand.run(mine, text, right), shown.header("attention")["attention"]["head"]
    assert mine.tokenizer.decode(by_hand.greedy(mine, real.source)).startswith(answer)
    weights = real["decoder.0.cross.weights"][head]
    assert_close(shown.values("attention"), weights, atol=0.01)  # it is saved as float16
    (losses,), (accuracy,) = shown.series("loss"), shown.series("accuracy")
    assert len(losses) == 30 and losses[-1] < losses[0]
    assert f"{accuracy[-1]:.0f}% exactly right" in shown.words


@pytest.mark.parametrize(
    ("status", "said", "offered"),
    [
        ("running", "Step 30 of 600", False),
        ("stopped", "Stopped at step 30 of 600", True),
        ("failed", "Broke off at step 30 of 600", True),
    ],
)
def test_a_run_that_has_not_finished_does_not_say_that_it_has(bundled, status, said, offered):
    shown = Shown("train-your-own", bundled, work=StartedWork(status), layers=1, heads=2)
    assert said in shown.words and "Finished" not in shown.words
    assert offers_a_model(shown) == offered


def test_settings_that_have_not_been_trained_offer_no_model(bundled):
    shown = Shown("train-your-own", bundled, heads=8)
    assert "Untrained" in shown.words and not offers_a_model(shown)


def test_a_trained_model_stays_on_the_page_when_the_settings_change(bundled):
    _, trained = next(toy.train(toy.Recipe("sort", layers=1, heads=2, label_smoothing=0.3)))

    class WithEarlierModel(RememberingWork):
        def training(self, function, args):
            return Outcome("new", earlier=Outcome("stopped", trained))

    shown = Shown("train-your-own", bundled, work=WithEarlierModel(), causal=False)
    assert "the model that you trained" in shown.words and "Untrained" not in shown.words
    assert "Without the causal mask" not in shown.words  # that model has one
    assert_close(shown.series("loss")[0], trained.losses)
    assert shown.lesson.files["my-model.zip"] == trained.zipped
    its_own = button(shown, "Go back to its settings").choices
    again = Shown("train-your-own", bundled, work=WithEarlierModel(), **its_own)
    assert "the model that you trained" not in again.words


def test_todays_design_shows_its_masked_self_attention(bundled):
    choices = {"architecture": "modern", "layers": 1, "heads": 2}
    shown = Shown("train-your-own", bundled, work=StartedWork("stopped"), **choices)
    assert shown.header("attention")["attention"]["kind"] == "decoder"
    hidden = shown.hidden("attention")
    assert np.array_equal(hidden, ~np.tri(len(hidden), dtype=bool))
    assert not shown.values("attention")[hidden].any()
    assert {"architecture": "modern"} not in tries(shown)
