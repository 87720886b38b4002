"""Going on from a checkpoint, and borrowing word vectors."""

import dataclasses

import pytest
import torch

from attention_lab import model
from attention_lab.model import Config, LabError
from attention_lab.model.analysis.rarity import rare_words
from attention_lab.model.store import checkpoint
from attention_lab.model.train import borrowed_vectors, initial_model
from attention_lab.model.train.settings import Data, Settings
from attention_lab.model.train.training import train
from tests.conftest import FORMAT_1, GPT2, hub_model

SMALL = Config(8000, d_model=32, layers=1, heads=2, d_ff=64)


@pytest.fixture(scope="module")
def enzymes(pairs):
    return [(a.replace("cats", "enzymes"), b.replace("猫", "酶")) for a, b in pairs if "猫" in b]


@pytest.fixture(scope="module")
def stages(pairs, enzymes, tmp_path_factory):
    """A model, and a second one that went on from it with a new word."""
    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")
    train(pairs, first, SMALL, Settings(300, rate=5e-3), dev=pairs[:12])
    settings = Settings(150, rate=5e-3)
    train(pairs + enzymes, second, SMALL, settings, pairs[:12], earlier=checkpoint.load(first))
    return model.load(first), model.load(second)


def test_a_second_stage_learns_the_new_word_and_keeps_the_old_ones(stages):
    _, second = stages
    assert second.generate("We like red enzymes.").text == "我们喜欢红酶。"
    assert second.generate("他们买黑书。").text == "They buy black books."
    assert len(second.checkpoint.tokenizer.encode("enzymes")) == 1


def test_the_history_runs_through_both_stages_on_the_same_sentences(stages):
    first, second = (each.checkpoint.history for each in stages)
    assert second["stages"] == [0, 300]
    for part in "train", "dev", "snapshots":
        steps = [point["step"] for point in second[part]]
        assert steps == sorted(set(steps)) and steps[-1] == 450
        assert second[part][: len(first[part])] == first[part]
    texts = {tuple(each["text"] for each in taken["sentences"]) for taken in second["snapshots"]}
    assert len(texts) == 1


def test_rare_words_are_those_that_no_stage_has_read_often(stages):
    first, second = stages
    assert rare_words(first, "They like Enzymes, 12 enzymes and cats.") == [
        ("Enzymes", 0),
        ("and", 0),
    ]
    assert rare_words(first, "我們喜歡酶。") == [("酶", 0)]
    assert rare_words(second, "They like enzymes. 酶") == []
    assert rare_words(model.load(FORMAT_1 / "checkpoint"), "enzymes") == []


def test_before_its_first_step_a_grown_model_computes_what_the_earlier_one_did(enzymes):
    earlier = checkpoint.load(FORMAT_1 / "checkpoint")
    config = dataclasses.replace(earlier.network.config, vocab_size=8000)
    grown = initial_model.from_checkpoint(
        earlier, Data(enzymes, [1] * len(enzymes)), config, Settings()
    )
    ids = torch.tensor([earlier.tokenizer.encode("I like red cats.")])
    old_logits = earlier.network(ids, ids)
    torch.testing.assert_close(grown.network(ids, ids)[..., : old_logits.size(-1)], old_logits)
    parts = earlier.network.embedding.weight[earlier.tokenizer.encode("enzymes")]
    row = grown.network.embedding.weight[grown.tokenizer.encode("enzymes")]
    torch.testing.assert_close(row[0], parts.mean(dim=0))


def test_a_later_stage_resumes_to_the_same_weights_and_only_from_the_same_model(
    stages, enzymes, tmp_path
):
    first, second = (each.checkpoint for each in stages)

    def stop(line):
        if line.startswith("step 100"):
            raise KeyboardInterrupt

    settings = Settings(200, batch_tokens=50, join=0.2)
    train(enzymes, tmp_path / "whole", SMALL, settings, earlier=first)
    with pytest.raises(KeyboardInterrupt):
        train(enzymes, tmp_path / "cut", SMALL, settings, report=stop, earlier=first)
    with pytest.raises(LabError, match="different from"):
        train(enzymes, tmp_path / "cut", SMALL, settings, earlier=second)
    train(enzymes, tmp_path / "cut", SMALL, settings, earlier=first)
    for name in "model.safetensors", "history.json", "words.json", "config.json":
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_rotation_finds_rows_that_are_the_same_vectors_turned_scaled_and_shifted():
    rng = torch.Generator().manual_seed(0)
    vectors = torch.randn(40, 8, generator=rng)
    rotation = torch.linalg.qr(torch.randn(8, 8, generator=rng)).Q
    rows = 0.5 * vectors @ rotation + 3
    known = torch.cat([rows[:30], torch.zeros(10, 8)])
    found = borrowed_vectors.rotate_onto(vectors, known, list(range(30)))
    torch.testing.assert_close(found, rows, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_borrowed_vectors_keep_the_lenders_shape_and_its_name_through_stages(pairs, tmp_path):
    lender = hub_model(GPT2).embeddings
    train(pairs, tmp_path / "a", SMALL, Settings(5, borrow=GPT2, borrowed_rate=0))
    first = checkpoint.load(tmp_path / "a")
    words = [first.tokenizer.whole_words()[i] for i in first.words.borrowed]
    assert {"cats", "red", "They"} <= set(words)
    ours = first.network.embedding.weight[first.words.borrowed]
    theirs = torch.stack([torch.tensor(lender.vector(word)) for word in words])
    ratios = torch.pdist(ours) / torch.pdist(theirs)
    assert ratios.max() / ratios.min() < 1.01

    moved = {}
    for share in 1.0, 0.1:
        settings = Settings(1, rate=0.1, borrowed_rate=share)
        train(pairs, tmp_path / str(share), SMALL, settings, earlier=first)
        second = checkpoint.load(tmp_path / str(share))
        assert second.training["borrowed_from"] == GPT2
        moved[share] = (second.network.embedding.weight[first.words.borrowed] - ours).norm()
    assert moved[0.1] / moved[1.0] == pytest.approx(0.1, rel=0.02)
