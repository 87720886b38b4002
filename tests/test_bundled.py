"""Whatever the texts and the model card claim of the bundled model, so that retraining cannot
make them false unnoticed."""

import hashlib
import json
import tomllib

import numpy as np
import pytest

from attention_lab.model.analysis import embeddings, experiments, heads, predictions
from attention_lab.model.backends.loading import BUNDLED_FOLDER
from benchmarks import quality
from benchmarks.harness import ROOT

from .conftest import labels

EXAMPLES = tomllib.loads((ROOT / "assets/examples.toml").read_text("utf-8"))
MEASURED = json.loads((BUNDLED_FOLDER / "measurements.json").read_bytes())
OPENING = EXAMPLES["sentences"][0]


@pytest.mark.parametrize(
    "text", ["I am a student", "i am a student", "I AM A STUDENT", "I’m a student."]
)
def test_the_first_sentence_is_translated_however_it_is_typed(bundled, text):
    assert bundled.generate(text).text.rstrip("。") in (
        "我是学生",
        "我是个学生",
        "我是一个学生",
        "我是一名学生",
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (OPENING, ["昨天", "买", "红", "车"]),
        ("我们明天在学校见你的老师。", ["teacher", "school", "tomorrow"]),
        ("他不喜欢喝咖啡。", ["doesn't like", "coffee"]),
        ("The dog likes the cat.", ["狗", "喜欢", "猫"]),
    ],
)
def test_the_pages_examples_are_translated(bundled, text, words):
    translation = bundled.generate(text).text
    assert all(word in translation for word in words), translation


def test_the_measurements_are_of_these_weights_and_reach_the_goals(bundled):
    weights = (BUNDLED_FOLDER / "model.safetensors").read_bytes()
    assert hashlib.sha256(weights).hexdigest() == MEASURED["weights_sha256"]
    assert len(weights) <= 16e6 and (BUNDLED_FOLDER / "history.json").stat().st_size <= 2e6
    card = (BUNDLED_FOLDER / "README.md").read_text("utf-8")
    for direction, goal in ("en→zh", 29.5), ("zh→en", 28):
        written, casual = (
            MEASURED["dev"][style][direction]["bleu"] for style in ("as_written", "casual")
        )
        assert written >= goal and casual >= goal - 1
        assert f"| {written} |" in card and f"| {casual} |" in card
    assert np.all(np.diff([point["bleu"] for point in MEASURED["by_length"]["en→zh"]]) < 0)


def test_the_head_that_a_page_opens_with_links_words_to_their_translations(bundled):
    found = quality.alignment(bundled)
    assert found["best_head"] >= 0.8
    assert all(found[name] == MEASURED["alignment"][name] for name in ("layer", "head"))


@pytest.mark.parametrize("preset", EXAMPLES["analogies"], ids=lambda preset: preset["answer"])
def test_each_preset_sum_is_solved(bundled, preset):
    assert bundled.embeddings.solve(preset["sum"]).ranked[0][0] == preset["answer"]


@pytest.mark.parametrize("case", EXAMPLES["failures"], ids=lambda case: case["kind"])
def test_each_curated_failure_fails(bundled, case):
    assert case["needs"] in case["right"]
    assert case["needs"] not in bundled.generate(case["text"]).text


def test_the_words_that_students_try_are_whole_and_rare_ones_are_not(bundled):
    words = (ROOT / "assets/whole-words.txt").read_text("utf-8").split()
    assert {"king", "queen", "prince", "princess", "male", "female"} <= set(words)
    assert [word for word in words if len(bundled.embeddings.term(word).pieces) > 1] == []
    assert len(bundled.embeddings.term("Photosynthesis").pieces) > 2


def test_words_that_are_used_alike_point_alike(bundled):
    words = ["cat", "dog", "tea", "coffee", "Monday", "Friday"]
    cosines = embeddings.cosines(np.stack([bundled.embeddings.vector(word) for word in words]))
    assert (cosines - np.eye(6)).argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4]


def test_the_opening_direction_sorts_its_words(bundled):
    space, example = bundled.embeddings, EXAMPLES["direction"]
    rows = np.stack([space.vector(word) for word in example["words"].split()])
    reach = embeddings.along(space.solve(example["sum"]).vector, rows)
    assert reach[::2].min() > reach[1::2].max()


def test_the_scale_keeps_positions_from_drowning_the_words(bundled):
    tensors = bundled.trace(OPENING).tensors
    plain, scaled, positions = (
        np.linalg.norm(tensors[f"encoder.{n}"]) for n in ("embedding", "scaled", "positions")
    )
    assert plain < positions / 5 and 0.5 < scaled / positions < 2


def test_some_encoder_head_looks_at_the_previous_token(bundled):
    maps = [bundled.trace(text).attention["encoder"] for text in EXAMPLES["sentences"]]
    assert heads.head_scores(maps, "previous").max() > 0.5


def test_the_experiments_do_what_their_texts_say(bundled):
    first, second = (
        bundled.generate(text, off=["cross_attention"]).ids for text in (OPENING, "你好")
    )
    assert first[: len(second)] == second
    source, output = bundled.prepare(OPENING)
    intact = bundled.run([source], [output])[0]
    sharp = bundled.run([source], [output], ["score_scale"])[0]
    assert sharp.attention["encoder"].weights.max(axis=-1).mean() > 0.8
    for part in "positions", "embedding_scale", "encoder.0.self.residual":
        assert (
            bundled.run([source], [output], [part])[0].losses().mean() > 2 * intact.losses().mean()
        )


def test_the_layers_do_what_their_texts_say(bundled):
    trace = bundled.trace(OPENING)
    at_the_input, _ = predictions.logit_lens(bundled, trace, slice(None))[0]
    assert np.mean(np.array(at_the_input) == labels(trace.target)) > 0.5
    active = trace.tensors["encoder.0.ffn.hidden"] > 0
    assert 0 < active.mean() < 0.5 and (active[0] != active[1]).any()
    assert experiments.one_by_one_gap(bundled.network, trace, "encoder", 0) < 1e-4


def test_a_surprising_target_gives_larger_gradients(bundled):
    right, wrong = (
        experiments.gradient_norms(bundled.network, *bundled.prepare("I like tea.", target), 0.1)
        for target in ("我喜欢茶。", "我喜欢咖啡。")
    )
    assert sum(wrong.norms.values()) > sum(right.norms.values())


def test_the_replay_runs_from_noise_to_this_model(bundled):
    snapshots = bundled.checkpoint.history["snapshots"]
    first, last = (snapshots[i]["sentences"][1] for i in (0, -1))
    assert snapshots[0]["step"] == 0 and np.max(first["cross"]) < 0.4
    assert last["translation"] == bundled.generate(last["text"]).text
    assert np.max(last["cross"]) > 0.9
