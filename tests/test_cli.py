import json
import os
import socket

import numpy as np
import pytest
import sacrebleu

from attention_lab.model.backends.generation import translate_all

from .conftest import command, labels


def test_translate_gives_a_line_for_each_line_in_any_locale(bundled):
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = command(
        "translate", "--beam=3", stdin="\ufeffI like tea.\r\n\n我是学生", env=ascii_locale
    )
    first, last = (bundled.generate(text, beam=3).text for text in ("I like tea.", "我是学生"))
    assert result.stdout.split("\n") == [first, "", last, ""]


def test_trace_writes_the_documented_json(bundled):
    written = json.loads(command("trace", "I love you", "--target", "我爱你").stdout)
    trace = bundled.trace("I love you", "我爱你")
    assert (written["format"], written["target"]) == (1, ["<s>", "我", "爱", "你"])
    assert written["source"] == labels(trace.source)
    for kind in "encoder", "decoder", "cross":
        np.testing.assert_allclose(
            written["attention"][kind], trace.attention[kind].weights, atol=1e-5
        )


def test_analogy_answers_each_line_with_an_empty_line_after(bundled):
    sums = ["went - go + eat", "cat"]
    expected = "".join(
        "".join(f"{word}\t{cosine:.4f}\n" for word, cosine in bundled.embeddings.solve(s, 2).ranked)
        + "\n"
        for s in sums
    )
    assert command("analogy", "--top=2", stdin="\n".join(sums)).stdout == expected
    assert command("analogy", "cat", "--top=1", "--keep-inputs").stdout == "cat\t1.0000\n"


def test_evaluate_equals_sacrebleu(bundled, pairs, tmp_path):
    english, chinese = zip(*pairs[::8], strict=True)
    (tmp_path / "dev.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs[::8]), "utf-8")
    lines = command("evaluate", tmp_path / "dev.tsv").stdout.splitlines()
    forward = sacrebleu.corpus_bleu(translate_all(bundled, english), [chinese], tokenize="zh")
    backward = sacrebleu.corpus_chrf(translate_all(bundled, chinese), [english])
    assert lines[0].startswith(f"en→zh\tBLEU {forward.score:.1f}\t") and "tok:zh" in lines[0]
    assert lines[3].startswith(f"zh→en\tchrF {backward.score:.1f}\t")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["translate", " "], "empty"),
        (["translate", "word " * 600], "601 tokens"),
        (["translate", "hi", "--beam", "0"], "--beam"),
        (["--model", "./nowhere", "translate", "hi"], "nowhere"),
        (["trace", "hi", "--out", "x.pdf"], ".html"),
        (["trace", "hi", "--out", "missing/x.json"], "missing"),
        (["analogy", "king +"], "cannot read"),
        (["train", "nothing.tsv", "--out", "x"], "nothing.tsv"),
        (["--model", "./nowhere"], "nowhere"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(arguments, cause, tmp_path):
    result = command(*arguments, cwd=tmp_path, timeout=120)
    assert result.returncode != 0
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("--port", taken.getsockname()[1], timeout=120)
    assert result.returncode == 1 and "cannot listen" in result.stderr
