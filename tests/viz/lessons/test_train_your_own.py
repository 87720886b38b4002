import io
import zipfile

import pytest

from attention_lab import model
from attention_lab.viz.lessons.common.elements import Button, Download

from . import by_hand
from .by_hand import assert_close
from .reading import Shown, StartedWork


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
