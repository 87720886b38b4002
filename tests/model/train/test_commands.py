"""The train and evaluate commands, called in this process."""

import json

import pytest
import torch

from attention_lab.cli import main
from attention_lab.model.train import loop
from tests.conftest import FORMAT_1

TINY = "--d-model=8 --layers=1 --heads=2 --d-ff=8 --steps=2 --out=out"


@pytest.fixture(autouse=True)
def files(pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")
    for side, name in enumerate(["few.en", "few.zh"]):
        (tmp_path / name).write_text("".join(f"{pair[side]}\n" for pair in pairs[:9]), "utf-8")


@pytest.mark.parametrize(
    ("line", "trained_on"),
    [
        ("pairs.tsv", 240),
        ("pairs.tsv --dev few.en few.zh", 240),
        ("--dev pairs.tsv few.en few.zh", 9),
        ("pairs.tsv --also few.en few.zh 2.5 --also pairs.tsv --dev pairs.tsv", 489),
    ],
)
def test_each_corpus_may_be_one_file_or_two(tmp_path, line, trained_on):
    assert main(f"train {line} {TINY}".split()) == 0
    config = json.loads((tmp_path / "out" / "config.json").read_bytes())
    assert config["training"]["pairs"] == trained_on


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "PAIRS"),
        ("pairs.tsv --also pairs.tsv 0", "weight"),
        ("pairs.tsv --also 2", "--also"),
        ("pairs.tsv --columns 1 5", "--columns"),
        ("pairs.tsv --from distilgpt2", "checkpoint folder"),
        ("pairs.tsv --from bundled --layers 6", "layers"),
        ("pairs.tsv --from bundled --vocab-size 100", "--vocab-size"),
        ("pairs.tsv --borrow ./nowhere", "nowhere"),
        ("pairs.tsv --decoder --pre-norm", "--pre-norm"),
        ("pairs.tsv --kv-heads 2", "--kv-heads needs --decoder"),
        ("pairs.tsv --repeats 0.1", "--repeats needs --decoder"),
        ("few.en", "--decoder"),
        ("few.en --decoder --join 0.1", "plain text"),
        ("few.en --decoder --also pairs.tsv", "is a table"),
    ],
)
def test_a_wrong_option_gets_one_line(capsys, line, cause):
    assert main(f"train {line} --out out".split()) == 1
    said = capsys.readouterr().err
    assert cause in said and said.count("\n") == 1


def test_from_takes_its_sizes_from_the_checkpoint(tmp_path):
    earlier = FORMAT_1 / "checkpoint"
    assert main(["train", "pairs.tsv", "--from", str(earlier), "--steps=2", "--out=out"]) == 0
    old, new = (json.loads((f / "config.json").read_bytes()) for f in (earlier, tmp_path / "out"))
    assert new["model"] | {"vocab_size": 0} == old["model"] | {"vocab_size": 0}


@pytest.mark.parametrize(
    ("failure", "status", "cause"),
    [(KeyboardInterrupt, 130, "to resume"), (torch.OutOfMemoryError, 1, "--batch-tokens")],
)
def test_ctrl_c_and_running_out_of_memory_get_one_line(capsys, monkeypatch, failure, status, cause):
    def fail(*arguments, **options):
        raise failure("CUDA\nsays much")

    monkeypatch.setattr(loop, "train_step", fail)
    with pytest.raises(SystemExit) as stopped:
        raise SystemExit(main(f"train pairs.tsv {TINY}".split()))
    said = capsys.readouterr().err
    assert stopped.value.code == status and cause in said and said.count("\n") == 1


def test_evaluate_reports_the_rows_that_it_cannot_read_and_scores_the_rest(tmp_path, capsys):
    rows = ["I like red cats.\t我喜欢红猫。", "You see black cars.\t你看见黑车。"]
    outputs = []
    for lines in rows, [rows[0], "word " * 200 + "\t词", "\u200b\t空", rows[1]]:
        (tmp_path / "dev.tsv").write_text("\n".join(lines), "utf-8")
        assert main(["evaluate", "dev.tsv", "--model", str(FORMAT_1 / "checkpoint")]) == 0
        outputs.append(capsys.readouterr())
    assert outputs[0].out == outputs[1].out
    assert "128 tokens) on line 2" in outputs[1].err and "only) on line 3" in outputs[1].err


def test_evaluate_says_why_single_words_have_no_bleu(tmp_path, capsys):
    (tmp_path / "words.tsv").write_bytes("cats\t猫\nbooks\t书\n".encode("utf-16"))
    assert main(["evaluate", "words.tsv", "--model", str(FORMAT_1 / "checkpoint")]) == 0
    said = capsys.readouterr()
    assert said.out.count("BLEU undefined\tit counts") == said.out.count("chrF") == 2
    assert "read as utf-16" in said.err
