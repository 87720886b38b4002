import csv
import io

import pytest

from attention_lab.model import LabError
from attention_lab.model.train.corpus import read_pairs

PAIRS = [
    ("Hello, Tom.", "你好，汤姆。"),
    ('"Stop," he said.', "“停下”，他说。"),
    ('She wrote "no"; I left.', "她写了“不”；我走了。"),
    ("I am 30.", "我30岁。"),
    ("Null", "空"),
]


def read(tmp_path, text, name="pairs.txt", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_pairs(tmp_path / name, **options)


def spreadsheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "line",
    [
        "{a}\t{b}\n",
        "{a}\t{b}\r\n",
        "{a}\t{b}\tCC-BY 2.0 (France) Attribution: tatoeba.org #{n}\n",
        "{n}\t{a}\t1{n}\t{b}\n",
    ],
)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_corpus_formats_keep_their_quotation_marks(tmp_path, line, mark):
    text = mark + "".join(line.format(n=n, a=a, b=b) for n, (a, b) in enumerate(PAIRS))
    corpus = read(tmp_path, text)
    assert (corpus.pairs, corpus.skipped) == (PAIRS, {})


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "top",
    [
        [],
        [("English", "Chinese")],
        [("英文", "中文")],
        [("English", "Putonghua")],
        [("My sentences",)],
        [("Exported by", "Class 3"), ("", ""), ("source", "target")],
    ],
)
def test_spreadsheets_give_the_same_pairs(tmp_path, delimiter, quoting, top):
    rows = [*top, *PAIRS[:2], ("", ""), (), *PAIRS[2:]]
    corpus = read(tmp_path, "\ufeff" + spreadsheet(rows, delimiter=delimiter, quoting=quoting))
    assert corpus.pairs == PAIRS
    assert sum(map(len, corpus.skipped.values())) == len(top) + 2


def test_skipped_rows_are_reported_with_their_lines(tmp_path):
    text = 'en,zh\n"Two\nlines",两行\nAlone,\nYes, sir,是\nHi,嗨\nBye,再见\n'
    corpus = read(tmp_path, text, "pairs.csv")
    assert corpus.pairs == [("Two lines", "两行"), ("Hi", "嗨"), ("Bye", "再见")]
    assert corpus.skipped == {
        "a header": [1],
        "text on one side only": [4],
        "more than the usual 2 cells": [5],
    }


def test_two_files_are_read_line_for_line(tmp_path):
    (tmp_path / "zh").write_text("一\n\n三\u2028四\n", encoding="utf-8")
    corpus = read(tmp_path, 'one\ntwo\n"three', targets=tmp_path / "zh")
    assert corpus.pairs == [("one", "一"), ('"three', "三 四")]
    with pytest.raises(LabError, match=r"2 lines.* 3"):
        read(tmp_path, "one\ntwo\n", targets=tmp_path / "zh")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding):
    data = spreadsheet(PAIRS).encode(encoding)
    with pytest.raises(LabError, match=r"not UTF-8.*--encoding"):
        read(tmp_path, data)
    assert read(tmp_path, data, encoding=encoding).pairs == PAIRS


def test_three_columns_of_text_need_a_choice(tmp_path):
    text = spreadsheet([("greeting", *pair) for pair in PAIRS])
    with pytest.raises(LabError, match="--columns"):
        read(tmp_path, text)
    assert read(tmp_path, text, columns=[1, 2]).pairs == PAIRS
    assert read(tmp_path, "Topic,English,Chinese\n" + text).pairs == PAIRS


def test_an_unclosed_quotation_mark_is_refused_and_swallows_nothing(tmp_path):
    with pytest.raises(LabError, match="line 3"):
        read(tmp_path, 'a,一\nb,二\n"c,三\nd,四\n', "pairs.csv")


@pytest.mark.parametrize("text", ["", "just\nsentences\n"])
def test_a_file_without_pairs_is_refused(tmp_path, text):
    with pytest.raises(LabError, match="no sentence pairs"):
        read(tmp_path, text)
