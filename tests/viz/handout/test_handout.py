import base64
import gzip
import json
import re

import numpy as np
import pytest

from attention_lab import cli
from attention_lab.model import LabError
from attention_lab.viz import handout
from attention_lab.viz.figures import explorer
from attention_lab.viz.figures.matrix import matrix
from attention_lab.viz.handout import packing
from attention_lab.viz.lessons.common import page as pages
from attention_lab.viz.lessons.common.course import PAGES

LONG = (
    "Although it was raining hard yesterday, my younger sister and her friends walked to the "
    "library, borrowed {} books about history, and read them until the evening."
)


def data_of(page):
    found = re.findall(r'id="data-(\w+)">(.*?)<', page)
    return {name: gzip.decompress(base64.b64decode(encoded)) for name, encoded in found}


def test_three_long_sentences_give_every_view_in_under_8_mb(bundled):
    page = handout.build(bundled, [LONG.format(count) for count in ("two", "five", "ten")], "zh")
    assert len(page.encode()) < 8_000_000
    data = data_of(page)
    contents = json.loads(data["contents"])
    assert len(contents["course"]) == 3
    for course in contents["course"]:
        assert list(course) == list(PAGES)
        for name, recorded in course.items():
            assert list(recorded) == list(pages.find(name).views)
            for key in recorded.values():
                markup = "".join(json.loads(data[key])["parts"])
                assert contents["words"]["failed"] not in markup
                formulas = "".join(re.findall(r"<math.*?</math>", markup))
                assert formulas and "\\" not in formulas, f"LaTeX is left over in {name}"


def test_an_explorer_that_the_app_sends_head_by_head_is_whole(bundled, monkeypatch):
    monkeypatch.setattr(explorer, "_SEND_ALL", 0)
    lesson = pages.play("attention", bundled, {"text": "I am a student"})
    assert not lesson.drawings["explorer"].header["whole"]
    whole = packing.prepared(lesson.drawings["explorer"], lesson)
    weights = bundled.trace("I am a student").attention["cross"].weights
    cells = np.frombuffer(whole.body, "<u2", weights.size).reshape(weights.shape)
    np.testing.assert_allclose(cells / 65534, weights, atol=2e-5)


def test_a_large_matrix_keeps_the_three_decimals_that_are_shown():
    values = np.random.default_rng(0).normal(scale=30, size=(40, 40))
    kept = packing.prepared(matrix(values, scale="signed"), None).header["values"]
    assert not np.array_equal(kept, values)
    assert [f"{x:z.3f}" for x in kept.astype("f4").flat] == [f"{x:z.3f}" for x in values.flat]


@pytest.mark.parametrize(
    ("texts", "language", "message"),
    [
        ([" ", ""], "en", "needs a sentence"),
        (["Hi", "word " * 200], "en", "sentence 2.*tokens"),
        ([str(number) for number in range(11)], "en", "up to 10"),
        (["Hi"], "fr", "en, zh"),
    ],
)
def test_what_cannot_be_a_handout_is_refused_with_the_cause(bundled, texts, language, message):
    with pytest.raises(LabError, match=message):
        handout.build(bundled, texts, language)


@pytest.mark.parametrize(("out", "message"), [("a.pdf", ".html"), ("gone/a.html", "no folder")])
def test_the_command_refuses_a_wrong_file_name(tmp_path, capsys, out, message):
    assert cli.main(["handout", "Hi", "--out", str(tmp_path / out)]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
