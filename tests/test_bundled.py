"""Whatever the texts and the model card claim of the bundled model, so that retraining cannot
make them false unnoticed."""

import hashlib
import json
import tomllib

import numpy as np
import pytest

from attention_lab.model.analysis import experiments, heads, predictions
from attention_lab.model.analysis.rarity import rare_words
from attention_lab.model.backends.loading import BUNDLED_FOLDER
from attention_lab.model.backends.tracing import prepare, record
from attention_lab.model.data.corpus import read_pairs
from attention_lab.model.text import embeddings
from benchmarks import quality
from benchmarks.harness import ROOT

from .conftest import labels

EXAMPLES = tomllib.loads((ROOT / "assets/examples.toml").read_text("utf-8"))
MEASURED = json.loads((BUNDLED_FOLDER / "measurements.json").read_bytes())
CARD = (BUNDLED_FOLDER / "README.md").read_text("utf-8")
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


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("penguin", ["企鹅"]),
        ("图书馆", ["library"]),
        ("a red apple", ["红", "苹果"]),
        ("Emma likes tea.", ["艾玛", "茶"]),
        ("Pianos are heavy.", ["钢琴", "重"]),
        ("There are 1024 students in our school.", ["1024", "学生"]),
        ("He is 47 years old.", ["47岁"]),
        ("i like tea. she likes coffee", ["我喜欢", "茶", "她喜欢", "咖啡"]),
        ("我饿了。我们去吃饭吧。", ["hungry", "Let's"]),
    ],
)
def test_it_copes_with_words_fragments_names_numbers_and_two_sentences(bundled, text, words):
    translation = bundled.generate(text).text
    assert all(word in translation for word in words), translation


def test_the_measurements_are_of_these_weights_which_are_small():
    weights = (BUNDLED_FOLDER / "model.safetensors").read_bytes()
    assert hashlib.sha256(weights).hexdigest() == MEASURED["weights_sha256"]
    assert sum(path.stat().st_size for path in BUNDLED_FOLDER.iterdir()) <= 16e6


@pytest.mark.parametrize(
    ("pairs", "direction", "goal"),
    [
        ("dev", "en→zh", 32),
        ("dev", "zh→en", 30),
        ("classroom", "en→zh", 48),
        ("classroom", "zh→en", 42),
    ],
)
def test_bleu_reaches_its_goal_however_the_source_is_typed(pairs, direction, goal):
    written, casual = (MEASURED[pairs][style][direction] for style in ("as_written", "casual"))
    assert written["bleu"] >= goal and casual["bleu"] >= written["bleu"] - 1
    assert f"| {written['bleu']} | {written['chrf']} | {casual['bleu']} |" in CARD


def test_bleu_falls_with_length():
    assert np.all(np.diff([point["bleu"] for point in MEASURED["by_length"]["en→zh"]]) < 0)


@pytest.mark.parametrize(
    "section",
    ["family", "capital-common-countries", "capital-world", "gram6-nationality-adjective"],
)
def test_the_analogies_that_a_class_tries_are_solved(section):
    counts = MEASURED["analogies"][section]
    assert counts["covered"] > 100 and counts["top_1"] >= 0.85 * counts["covered"]


def test_the_card_credits_the_lender_of_the_word_vectors(bundled):
    assert bundled.checkpoint.training["borrowed_from"] == "distilbert/distilgpt2"
    assert "borrowed from DistilGPT2" in CARD


def test_lecture_openers_keep_their_key_words(bundled):
    found = quality.openers(bundled)
    assert found["trained_on"]["kept"] + found["new"]["kept"] >= 30
    for group, counts in found.items():
        assert counts["sentences"] == MEASURED["openers"][group]["sentences"]


def test_the_head_that_a_page_opens_with_links_words_to_their_translations(bundled):
    found = quality.alignment(bundled)
    assert found["best_head"] >= 0.9
    assert all(found[name] == MEASURED["alignment"][name] for name in ("layer", "head"))


def test_the_written_pairs_have_no_sentence_that_alignment_is_measured_on():
    pairs = read_pairs(quality.ALIGNMENTS, columns=[0, 1]).pairs
    measured_on = {quality.letters(sentence) for pair in pairs for sentence in pair}
    assert len(measured_on) == 48 and not measured_on & quality.written_sentences()


def test_rare_words_explain_the_failure_that_is_blamed_on_them(bundled):
    case = next(case for case in EXAMPLES["failures"] if case["kind"] == "rare")
    assert rare_words(bundled, case["text"]) and rare_words(bundled, case["right"])
    for text in OPENING, "The cat sat on the mat.", "今天天气很好。":
        assert rare_words(bundled, text) == []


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
    assert len(bundled.embeddings.term("Onomatopoeia").pieces) > 2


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
    source, output = prepare(bundled, OPENING)
    intact = record(bundled, [source], [output])[0]
    sharp = record(bundled, [source], [output], off=["score_scale"])[0]
    assert sharp.attention["encoder"].weights.max(axis=-1).mean() > 0.8
    for part in "positions", "embedding_scale", "encoder.0.self.residual":
        assert (
            record(bundled, [source], [output], off=[part])[0].losses().mean()
            > 2 * intact.losses().mean()
        )


def test_the_layers_do_what_their_texts_say(bundled):
    trace = bundled.trace(OPENING)
    at_the_input, _ = predictions.logit_lens(bundled, trace, slice(None))[0]
    assert np.mean(np.array(at_the_input) == labels(trace.target)) > 0.5
    active = trace.tensors["encoder.0.ffn.hidden"] > 0
    assert 0 < active.mean() < 0.5 and (active[0] != active[1]).any()
    assert experiments.one_by_one_gap(bundled, trace, "encoder", 0) < 1e-4


def test_a_surprising_target_gives_larger_gradients(bundled):
    right, wrong = (
        experiments.gradient_norms(bundled, *prepare(bundled, "I like tea.", target), 0.1)
        for target in ("我喜欢茶。", "我喜欢咖啡。")
    )
    assert sum(wrong.norms.values()) > sum(right.norms.values())


def test_the_replay_runs_from_noise_to_this_model(bundled):
    snapshots = bundled.checkpoint.history["snapshots"]
    first, last = (snapshots[i]["sentences"][1] for i in (0, -1))
    assert snapshots[0]["step"] == 0 and np.max(first["cross"]) < 0.4
    assert last["translation"] == bundled.generate(last["text"]).text
    assert np.max(last["cross"]) > 0.9
    steps = [taken["step"] for taken in snapshots]
    assert steps == sorted(set(steps))
    assert set(bundled.checkpoint.history["stages"]) < set(steps)
