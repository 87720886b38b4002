"""What each view of /heads draws and offers to download."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.model.analysis import importance
from attention_lab.model.progress import finish
from attention_lab.viz.lessons.common.elements import UploadedFile
from attention_lab.viz.lessons.common.page import play
from tests.conftest import HOSTILE

from .comparing import classifier, compared, tries, written_labels
from .reading import Shown
from .test_explain import downloaded, said

SENTENCES = ["I like green tea.", "=1+1, said the cat.", HOSTILE, "我是学生。"]


def shown(backend, **choices):
    lesson = play("heads", backend, choices)
    assert not lesson.recording.failed
    return lesson


def test_the_pattern_scores_download(bundled):
    rows = downloaded(shown(bundled, text=SENTENCES[0], score="next"), "next-scores.csv")
    expected = model.head_scores(bundled.trace(SENTENCES[0]), "next").stack()
    assert [tuple(row[1:3]) for row in rows[1:]] == list(expected.index)
    assert_allclose([row[3] for row in rows[1:]], expected, 1e-4)


def test_the_importance_map_is_drawn_and_downloads(bundled):
    lesson = shown(bundled, text=SENTENCES[0], view="off", importance="1")
    expected = model.head_importance(bundled, SENTENCES[0])
    drawn = lesson.drawings["switches"].header["changes"]
    assert drawn["cross.1.5"] == pytest.approx(expected.loc[("cross", 1), 5], abs=1e-6)
    rows = downloaded(lesson, "importance.csv")[1:]
    assert_allclose([row[3] for row in rows], expected.stack(), rtol=1e-4, atol=1e-6)


def test_many_sentences_give_means_spreads_and_the_strongest_sentences(bundled):
    listed = "\n".join([*SENTENCES, "long " * 600])
    lesson = shown(bundled, view="many", sentences=listed, layer="1", head="2")
    each = np.stack([model.head_scores(bundled.trace(text), "previous") for text in SENTENCES])
    header = lesson.drawings["heads"].header
    assert_allclose(header["grids"]["encoder"], each.mean(axis=0), atol=1e-5)
    assert_allclose(header["spreads"]["encoder"], each.std(axis=0), atol=1e-5)
    ranked = [SENTENCES[i].replace("=1", "'=1") for i in np.argsort(-each[:, 1, 2])]
    assert [row[0] for row in downloaded(lesson, "previous-by-sentence.csv")[1:]] == ranked
    assert "&lt;b&gt;hi&lt;/b&gt;" in said(lesson)
    assert any("left out" in each and each.endswith(": 5.") for each in lesson.recording.notices)


def test_the_curve_is_the_pruning_of_those_sentences(bundled):
    lesson = shown(bundled, view="remove", sentences=SENTENCES[0])
    curve = finish(importance.pruning(bundled, [bundled.tokenizer.encode(SENTENCES[0])]))
    by_importance, at_random = lesson.drawings["curve"].header["figure"]["data"]
    assert_allclose(by_importance["y"], 100 * np.array(curve.by_importance), 1e-5)
    assert_allclose(at_random["y"], 100 * np.array(curve.at_random), 1e-5)
    assert [row[0] for row in downloaded(lesson, "curve.csv")[1:]] == curve.removed


@pytest.mark.parametrize(("text", "cause"), [(" \n", "no sentences"), ("Hi.\n" * 201, "has 201")])
def test_an_empty_or_overlong_list_is_refused(bundled, text, cause):
    (notice,) = shown(bundled, view="many", sentences=text).recording.notices
    assert cause in notice


def test_a_table_shows_the_column_that_was_taken_and_another_can_be_chosen(bundled):
    table = "id,review,Chinese\n1,I like tea.,我喜欢茶。\n2,He is at home.,他在家。\n"
    choices = {"view": "many", "file": UploadedFile("list.csv", table.encode("utf-16"))}

    def listed(**more):
        seen = Shown("heads", bundled, sentences="My own sentence.", **choices, **more)
        rows = downloaded(seen.lesson, "previous-by-sentence.csv")[1:]
        assert "From list.csv, read as utf-16" in seen.words
        return seen.recording.controls()["column"].shown, {row[0] for row in rows}

    assert listed() == ("review", {"I like tea.", "He is at home."})
    assert listed(column=2) == ("Chinese", {"我喜欢茶。", "他在家。"})


def test_exports_name_the_pattern_and_the_mean(bundled):
    lesson = shown(bundled, view="many", score="next", sentences="Hello.\nI like tea.")
    assert lesson.drawings["heads"].header["title"] == "Mean of 2 sentences · Next token"
    assert "Next token" in lesson.drawings["map"].header["title"]
    assert "next-mean-of-heads.csv" in lesson.files


@pytest.mark.parametrize("name", ["bundled", "bundled-llm"])
def test_switching_a_layer_off_compares_the_two_real_outputs(llm, bundled, name):
    backend, text = bundled if name == "bundled" else llm, SENTENCES[0]
    off = tries(Shown("heads", backend, view="off", text=text))[0]["off"]
    lines = compared(Shown("heads", backend, view="off", text=text, off=off))
    for line, heads in zip(lines, ([], off.split(",")), strict=True):
        assert line.tokens == written_labels(backend, backend.generate(text, off=heads).ids)


@pytest.mark.parametrize("kind", ["one", "independent", "regression"])
def test_a_classifiers_outcome_is_its_own_for_the_pair(kind):
    backend, logits_of = classifier(kind)
    seen = Shown("heads", backend, view="off", text="tea", target="milk", importance=True)
    logits, labels = logits_of("tea", "milk"), backend.info.labels
    sigmoids = zip(labels, 1 / (1 + np.exp(-logits)), strict=True)
    expected = {
        "one": [labels[logits.argmax()]],
        "independent": [f"{label} {p:.0%}" for label, p in sigmoids if p > 0.5],
        "regression": [f"{logits[0]:.2f}".replace("-", "−")],
    }
    assert compared(seen)[0].tokens == (expected[kind] or ["(no label fits)"])
    assert any(seen.header("switches")["changes"].values())
    assert ("probability" in seen.words) == (kind == "one")
