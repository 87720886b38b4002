"""Training today's decoder-only network, on pairs and on plain text."""

import json
import shutil

import numpy as np
import pytest

from attention_lab import model
from attention_lab.cli import main
from attention_lab.model import LabError
from attention_lab.model.modern import ModernConfig
from attention_lab.model.store import checkpoint
from attention_lab.model.text.tokenizer import END, START, train_text_tokenizer, train_tokenizer
from attention_lab.model.train import text_task
from attention_lab.model.train.decoder_examples import DecoderExamples
from attention_lab.model.train.settings import DECODER_ON_TEXT, Settings, Texts
from attention_lab.model.train.training import train, train_on_text
from tests.conftest import FORMAT_1

FORMAT_3 = FORMAT_1.with_name("format-3")
TINY = ModernConfig(8000, d_model=32, layers=1, heads=2, d_ff=32, max_tokens=32)
TINY_OPTIONS = ["--d-model=8", "--layers=1", "--heads=2", "--d-ff=8"]
STANZA = "THE FERRY\nThe river runs beneath the moon,\nAnd carries off our boat.\n\n"


def test_a_translation_is_one_row_and_no_row_is_longer_than_the_model_reads(pairs):
    tokenizer = train_tokenizer(pairs, 8000)
    too_long = ("I like red cats and black cars and white books.", "猫")
    examples = DecoderExamples([*pairs, too_long], tokenizer, 16, join=0.5, repeats=0.9)
    rows = np.concatenate(examples.epoch(200, np.random.default_rng(0)))
    assert examples.too_long == 1
    assert examples.batch(rows, "cpu").decoder_input.size(1) == 16
    chinese, english = (tokenizer.encode(each) for each in reversed(pairs[0]))
    assert any(row.ids[0] == START and row.ids[-len(english) - 2 :] == [END, *english, END]
               and row.ids[1:3] == chinese[:2] for row in rows)  # fmt: skip


@pytest.mark.parametrize("text", [STANZA, "第一回\n他說：“我們走吧。”\n\n船開了，水很靜。\n"])
def test_plain_text_keeps_its_lines_capitals_and_characters(text):
    tokenizer = train_text_tokenizer((text * 9).split("\n"), 8000)
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_a_text_is_learnt_and_the_model_continues_it_with_no_template(tmp_path):
    said, settings = [], Settings(80, batch_tokens=128, rate=0.03, label_smoothing=0)
    train_on_text(Texts([STANZA * 20], [1]), tmp_path, TINY, settings, report=said.append)
    trained = model.load(tmp_path)
    assert trained.info.template is None and trained.checkpoint.training["plain_text"]
    assert "the moon,\nAnd carries off" in trained.generate("The river runs", new_tokens=12).text
    assert "  And carries off our boat." in said
    assert trained.checkpoint.history["snapshots"][-1]["sentences"][0]["decoder"]


def test_only_a_long_text_has_a_part_held_out_and_none_of_it_is_lost():
    short, long = (Texts([" ".join(map(str, range(n)))], [1]) for n in (1000, 20_000))
    assert text_task.hold_out(short) == (short, "")
    rest, dev = text_task.hold_out(long)
    assert dev and dev.join(rest.documents) == long.documents[0]


@pytest.mark.parametrize("on_text", [False, True])
def test_a_stopped_run_ends_with_the_same_files(pairs, tmp_path, on_text):
    def run(out, report):
        settings = Settings(6, batch_tokens=64, repeats=0 if on_text else 0.2)
        if on_text:
            train_on_text(Texts([STANZA * 20], [1.5]), out, TINY, settings, report=report)
        else:
            train(pairs[:20], out, TINY, settings, report=report)

    def stop(line):
        if line.startswith("step"):
            raise KeyboardInterrupt

    said = []
    run(tmp_path / "whole", print)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", stop)
    run(tmp_path / "cut", said.append)
    assert any(line.startswith("resuming at step") for line in said)
    for name in checkpoint.FILES:
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_command_tells_text_from_pairs_and_a_model_can_go_on_to_the_other(tmp_path, capsys):
    def run(*arguments, out):
        assert main(["train", *map(str, arguments), "--steps=1", f"--out={tmp_path / out}"]) == 0
        return model.load(tmp_path / out).info.template, capsys.readouterr().out.split("\n")[0]

    book, few = FORMAT_3 / "book.txt", tmp_path / "few.txt"
    few.write_text("I like cats.\t我喜欢猫。\nYou buy books.\t你买书。\n", "utf-8")
    template, said = run(book, "--decoder", *TINY_OPTIONS, out="a")
    assert template is None and said.endswith("characters of plain text")
    assert run(few, "--from", tmp_path / "a", out="b") == ("translation", "2 pairs")
    assert run(book, "--from", tmp_path / "b", out="c")[0] is None
    assert main(["evaluate", str(few), "--model", str(tmp_path / "c")]) == 1
    assert "does not translate" in capsys.readouterr().err


def test_a_stored_run_on_text_resumes_and_only_as_a_decoder(pairs, tmp_path, capsys):
    out = shutil.copytree(FORMAT_3 / "run", tmp_path / "run")
    line = ["train", str(FORMAT_3 / "book.txt"), "--decoder", *TINY_OPTIONS, f"--out={out}"]
    assert main([*line, "--steps=11"]) == 0
    assert "resuming at step 10 of 11" in capsys.readouterr().out
    assert json.loads((out / "config.json").read_bytes())["training"]["step"] == 11
    with pytest.raises(LabError, match="different network"):
        train(pairs, out, model.Config(8000), Settings())


def test_too_little_text_is_refused(tmp_path):
    with pytest.raises(LabError, match="at least 200 characters"):
        train_on_text(Texts(["Hello."], [1]), tmp_path, TINY, DECODER_ON_TEXT)
