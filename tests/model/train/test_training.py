import json
import math
import os
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
import torch

from attention_lab import model
from attention_lab.atomic import PARTIAL_FILES
from attention_lab.model import Config, LabError, teacher_forcing
from attention_lab.model.teacher_forcing import make_batch
from attention_lab.model.text.tokenizer import train_tokenizer
from attention_lab.model.train import loop, optimiser, resume, training
from attention_lab.model.train.pair_examples import PairExamples
from attention_lab.model.train.settings import Settings
from benchmarks.harness import APP
from tests.conftest import FORMAT_1

SMALL = Config(8000, d_model=32, layers=1, heads=2, d_ff=64)


def train(pairs, out, steps, dev=None, **settings):
    said = []
    training.train(pairs, out, SMALL, Settings(steps, **settings), dev, report=said.append)
    return said


def test_the_decoders_input_is_the_expected_output_shifted():
    batch = make_batch([[7, 8]], [[4, 5, 6]])
    assert batch.decoder_input.tolist() == [[2, 4, 5, 6]]
    assert batch.expected.tolist() == [[4, 5, 6, 3]]


@pytest.mark.parametrize("padding", [0, 3])
def test_label_smoothing_equals_a_sum_by_hand_and_ignores_padding(padding):
    logits = torch.randn(2 + padding, 5, generator=torch.Generator().manual_seed(0))
    targets = torch.tensor([[0.08, 0.68, 0.08, 0.08, 0.08], [0.08, 0.08, 0.08, 0.08, 0.68]])
    by_hand = -(targets * logits[:2].log_softmax(-1)).sum() / 2
    loss = teacher_forcing.smoothed_loss(logits, torch.tensor([1, 4] + [0] * padding), 0.4)
    assert loss == pytest.approx(by_hand)


@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_the_gradient_written_by_hand_equals_autograds(epsilon):
    logits = 3 * torch.randn(6, 50, generator=torch.Generator().manual_seed(0))
    expected = torch.tensor([1, 4, 4, 9, 49, 7])
    ours, theirs = logits.clone().requires_grad_(), logits.clone().requires_grad_()
    losses = (
        teacher_forcing._LossInBfloat16.apply(ours, expected, epsilon),
        teacher_forcing.smoothed_loss(theirs, expected, epsilon),
    )
    (3 * sum(losses)).backward()
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(ours.grad, theirs.grad)


def test_both_schedules_peak_where_warm_up_ends():
    assert max(range(1, 9000), key=optimiser.paper_rate) == 4000
    assert optimiser.paper_rate(4000) == pytest.approx(1 / math.sqrt(512 * 4000))
    ours = [optimiser.linear_rate(step, 100, 0.5, 0.2) for step in range(1, 101)]
    assert (np.argmax(ours) + 1, max(ours)) == (20, 0.5)
    assert 0 < ours[-1] < 0.01


def test_an_epoch_has_every_pair_once_in_each_direction(pairs):
    tokenizer = train_tokenizer(pairs, 8000)
    examples = PairExamples(pairs, tokenizer, 128)
    seen = []
    for rows in examples.epoch(200, np.random.default_rng(0)):
        batch = examples.batch(rows, "cpu")
        for source, target in zip(batch.source.tolist(), batch.expected.tolist(), strict=True):
            seen.append((tokenizer.decode(source).lower().rstrip(".。"), tokenizer.decode(target)))
    both_ways = [*pairs, *(pair[::-1] for pair in pairs)]
    assert sorted(seen) == sorted((a.lower().rstrip(".。"), b) for a, b in both_ways)


def test_an_epoch_has_each_pair_as_often_as_its_weight(pairs):
    examples = PairExamples(pairs[:3], train_tokenizer(pairs, 8000), 128, weights=[1, 3, 0.25])
    seen = Counter()
    for seed in range(200):
        seen.update(np.concatenate(examples.epoch(200, np.random.default_rng(seed)))[:, 0] // 2)
    assert (seen[0], seen[1]) == (400, 1200) and 70 < seen[2] < 130


def test_joined_examples_are_two_sentences_with_their_two_translations(pairs):
    tokenizer = train_tokenizer(pairs, 8000)
    examples = PairExamples([*pairs, ("cats", "猫")], tokenizer, 128, join=0.5)
    english = {chinese: sentence for sentence, chinese in pairs}
    sizes = Counter()
    for rows in examples.epoch(200, np.random.default_rng(0)):
        batch = examples.batch(rows, "cpu")
        for source, target in zip(batch.source.tolist(), batch.expected.tolist(), strict=True):
            source, target = tokenizer.decode(source), tokenizer.decode(target)
            if target.endswith("."):
                sentences = [english[each + "。"] for each in source.rstrip("。").split("。")]
                assert " ".join(sentences) == target
                sizes[len(sentences)] += 1
    assert sizes.keys() == {1, 2} and 90 < sizes[2] < 150


def test_a_small_corpus_is_learnt_in_both_directions_and_recorded(pairs, tmp_path):
    train(pairs, tmp_path, 400, dev=pairs[:12], rate=5e-3)
    trained = model.load(tmp_path)
    assert trained.generate("We like red cars.").text == "我们喜欢红车。"
    assert trained.generate("他们买黑书。").text == "They buy black books."
    history = trained.checkpoint.history
    steps = [snapshot["step"] for snapshot in history["snapshots"]]
    assert (steps[0], steps[-1]) == (0, 400)
    assert len(steps) >= 12
    assert history["dev"][-1]["loss"] < history["dev"][0]["loss"]


def test_an_interrupted_run_ends_with_the_same_weights(pairs, tmp_path, monkeypatch):
    train(pairs, tmp_path / "whole", 12)
    monkeypatch.setattr(loop, "_SAVE_SECONDS", -1)
    real, calls = os.fsync, iter(range(10**6))

    def dying(descriptor):
        if next(calls) in (2, 21, 41):  # in the middle of writing a different file each time
            raise KeyboardInterrupt
        real(descriptor)

    monkeypatch.setattr(os, "fsync", dying)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            train(pairs, tmp_path / "cut", 12)
        if (tmp_path / "cut" / "config.json").exists():
            assert model.load(tmp_path / "cut").trace("I like cats.").logits.size
    assert any("resuming" in line for line in train(pairs, tmp_path / "cut", 12))
    for name in "model.safetensors", "history.json":
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.slow
def test_the_command_resumes_after_a_kill(pairs, tmp_path):
    corpus, out = tmp_path / "pairs.csv", tmp_path / "out"
    corpus.write_text("English;Chinese\n" + "".join(f"{a};{b}\n" for a, b in pairs), "utf-8")
    line = [*APP, "train", corpus, "--out", out, "--steps=300", "--d-model=32", "--layers=1"]
    line.append("--precision=float32")
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert any(said.startswith(b"step 100") for said in process.stdout)
        process.kill()
    (out / PARTIAL_FILES.replace("*", "0")).write_bytes(b"as if killed while saving")
    again = subprocess.run(line, capture_output=True, encoding="utf-8", check=True)
    assert not list(out.glob(PARTIAL_FILES))
    assert again.stdout.startswith("240 pairs\n")
    assert again.stdout.split("\n")[1:4] == ["  {} → {}".format(*pairs[i]) for i in (0, 120, 239)]
    assert "resuming at step" in again.stdout
    assert "skipped 1 (a header) on line 1" in again.stderr
    assert json.loads((out / "config.json").read_bytes())["training"]["step"] == 300


@pytest.mark.parametrize(("size", "trained_on"), [(1999, 1999), (2000, 1900)])
def test_only_a_large_corpus_has_pairs_held_out(tmp_path, size, trained_on):
    train([(f"a {n}", f"b {n}") for n in range(size)], tmp_path, 1)
    assert json.loads((tmp_path / "config.json").read_bytes())["training"]["pairs"] == trained_on
    assert bool(json.loads((tmp_path / "history.json").read_bytes())["dev"]) == (trained_on < size)


def test_another_run_never_overwrites_a_folder(pairs, tmp_path):
    train(pairs, tmp_path, 2)
    weights = (tmp_path / "model.safetensors").read_bytes()
    with pytest.raises(LabError, match="different data"):
        train(pairs[1:], tmp_path, 2)
    (tmp_path / resume.RESUME).unlink()
    with pytest.raises(LabError, match="another --out"):
        train(pairs, tmp_path, 2)
    assert (tmp_path / "model.safetensors").read_bytes() == weights


def test_a_run_started_with_a_dev_set_does_not_resume_without_one(pairs, tmp_path):
    train(pairs, tmp_path, 2, dev=pairs[:5])
    with pytest.raises(LabError, match="different dev"):
        train(pairs, tmp_path, 4)


@pytest.mark.parametrize(
    ("stored", "change", "cause"),
    [
        ("format-1", {"dev": [("I", "我")]}, "different dev"),
        ("format-1", {"weights": [2.0] * 240}, "different weights"),
        ("format-1", {}, None),
        ("format-2", {}, None),
    ],
)
def test_a_stored_run_resumes_only_as_it_began(pairs, tmp_path, stored, change, cause):
    out = shutil.copytree(FORMAT_1.with_name(stored) / "run", tmp_path / "run")
    config, said = Config(8000, d_model=8, layers=1, heads=2, d_ff=8), []
    if cause is None:
        training.train(pairs, out, config, Settings(12), report=said.append)
        assert "resuming at step 10 of 12" in said
        training.train(pairs, out, config, Settings(13), report=said.append)
        assert said.count("holding out 12 of them for dev scores") == 2
        return
    training.train(pairs, out, config, Settings(10), report=said.append)  # writes its checkpoint
    shutil.copy(FORMAT_1 / "run" / resume.RESUME, out)
    with pytest.raises(LabError, match=cause):
        training.train(pairs, out, config, Settings(12), report=said.append, **change)


def test_a_second_run_in_the_same_folder_is_refused_while_the_first_lasts(pairs, tmp_path):
    refusals = []

    def start_another(line):
        if "parameters" in line:
            with pytest.raises(LabError, match="already training") as refusal:
                train(pairs, tmp_path, 2)
            refusals.append(refusal)

    training.train(pairs, tmp_path, SMALL, Settings(2), report=start_another)
    assert refusals and "resuming at step 2 of 3" in train(pairs, tmp_path, 3)


def test_bfloat16_is_used_only_where_the_hardware_has_it(pairs, tmp_path, monkeypatch):
    used = []

    pairs = pairs[:3]

    def spy(*arguments, bfloat16):
        used.append(bfloat16)
        return optimiser.train_step(*arguments, bfloat16=bfloat16)

    monkeypatch.setattr(loop, "train_step", spy)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    train(pairs, tmp_path, 1)
    train(pairs, tmp_path, 2, precision="float32")
    train(pairs, tmp_path, 3)  # a resumed run keeps its precision
    train(pairs, tmp_path, 4, precision="bfloat16")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    train(pairs, tmp_path, 5)
    assert used == [True, False, False, True, False]
    with pytest.raises(LabError, match="no bfloat16"):
        train(pairs, tmp_path, 6, precision="bfloat16")


def test_a_pair_of_languages_without_chinese_keeps_its_letters(tmp_path):
    train([(f"The door {n} is big.", f"Die Tür {n} ist groß.") for n in range(30)], tmp_path, 2)
    trained = model.load(tmp_path)
    assert "Tür" in [
        token.label for token in trained.tokenizer.tokens(trained.tokenizer.encode("Die Tür"))
    ]
