import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pyarrow.parquet
import pytest

from attention_lab.model import LabError
from attention_lab.model.data.corpus import read_pairs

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
        "{n}\teng\t{a}\t1{n}\tcmn\t{b}\n",
        "{a} ||| {b}\n",
        "{a}\t{b}\r",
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


@pytest.mark.parametrize(
    ("saved_as", "found"),
    [("gbk", "gb18030"), ("utf-16", "utf-16"), ("utf-16-le", "utf-16-le"), ("utf-8-sig", "utf-8")],
)
def test_the_encoding_is_found_and_named(tmp_path, saved_as, found):
    corpus = read(tmp_path, spreadsheet(PAIRS).encode(saved_as))
    assert (corpus.pairs, list(corpus.encodings.values())) == (PAIRS, [found])


def test_plain_ascii_counts_as_utf_8(tmp_path):
    assert list(read(tmp_path, "cat,Katze\ndog,Hund\n").encodings.values()) == ["utf-8"]


def test_a_named_encoding_overrides_the_detected_one(tmp_path):
    data = "tea\tčaj\nriver\třeka\n".encode("cp1250")
    assert read(tmp_path, data, encoding="cp1250").pairs == [("tea", "čaj"), ("river", "řeka")]
    with pytest.raises(LabError, match="not utf-8 text"):
        read(tmp_path, data, encoding="utf-8")
    with pytest.raises(LabError, match="not a known text encoding"):
        read(tmp_path, data, encoding="klingon")


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "entry",
    [
        ("Chinese", "中文"),
        ("English", "英语"),
        ("translation", "翻译"),
        ("it", "它"),
        ("word", "词"),
    ],
)
def test_a_glossary_entry_that_names_a_language_is_no_header(tmp_path, entry, place):
    pairs = [("cell", "细胞"), ("gene", "基因"), ("enzyme", "酶")]
    pairs.insert(place, entry)
    assert read(tmp_path, tsv(pairs)).pairs == pairs
    assert read(tmp_path, tsv([("Term", "Meaning"), *pairs])).pairs == pairs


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


def tsv(pairs=PAIRS):
    return "".join(f"{a}\t{b}\n" for a, b in pairs)


def json_lines(make_record):
    return "".join(json.dumps(make_record(n, *pair)) + "\n" for n, pair in enumerate(PAIRS))


def tmx(encoding="utf-8"):
    units = [
        [f'<tuv xml:lang="{code}"><seg>{escape(text)}</seg></tuv>' for code, text in named]
        for named in ([("en-US", a), ("zh-CN", b)] for a, b in PAIRS)
    ]
    units[1].reverse()
    body = "".join(f"<tu><note>Checked, twice</note>{a}{b}</tu>\n" for a, b in units)
    body = body.replace("Tom", "<bpt>&lt;b&gt;</bpt><hi>Tom</hi><ept>&lt;/b&gt;</ept>")
    head = f'<?xml version="1.0" encoding="{encoding}"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n'
    return f'{head}<tmx version="1.4"><header/><body>{body}</body></tmx>'.encode(encoding)


def workbook(*sheets, hidden=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        sheet.sheet_state = "hidden" if rows is hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(records):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file)
    return file.getvalue()


def zipped():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("cmn.txt", tsv())
    return file.getvalue()


def tarred():
    file, entry = io.BytesIO(), tarfile.TarInfo("cmn.txt")
    entry.size = len(tsv().encode())
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(tsv().encode()))
    return file.getvalue()


FORMATS = {
    "datasets": json_lines(lambda n, a, b: {"id": str(n), "translation": {"en": a, "zh": b}}),
    "flat": json_lines(lambda n, a, b: {"zh": b, "en": a} if n else {"en": a, "zh": b}),
    "coded": json_lines(lambda n, a, b: {"from": "en", "to": "zh", "q": a, "a": b}),
    "lists": json_lines(lambda n, a, b: [a, b]),
    "one list": json.dumps([{"en": a, "zh": b} for a, b in PAIRS], indent=2),
    "gzip": gzip.compress(tsv().encode()),
    "bzip2": bz2.compress(tsv().encode()),
    "bzip2 -1": bz2.compress(tsv().encode(), 1),
    "xz": lzma.compress(tsv().encode()),
    "sep=": "sep=;\n" + spreadsheet(PAIRS, delimiter=";"),
    "copied from a chat": f"```csv\n{spreadsheet(PAIRS)}```\n",
    "xlsx with a cover": workbook([["Exported by Class 3"], ["in May"]], PAIRS),
    "tmx": tmx(),
    "tmx in GB2312": tmx("GB2312"),
    "tmx in two kinds of English": tmx().replace(b"en-US", b"en-GB", 2),
    "tmx with a line break": tmx().replace(b"I am", b"I<ph>&lt;br/&gt;</ph>am"),
    "xlsx with a line break": workbook([(a.replace("I am", "I_x000D_am"), b) for a, b in PAIRS]),
    "xlsx with a hidden sheet": workbook(OLD := [("old", "旧")], PAIRS, hidden=OLD),
    "tmx in utf-16, gzipped": gzip.compress(tmx("utf-16")),
    "xlsx": workbook([["Week 1"], ["No.", "English", "中文"], *([7, *pair] for pair in PAIRS)]),
    "parquet": parquet([{"translation": {"en": a, "zh": b}} for a, b in PAIRS]),
    "flat parquet": parquet([{"id": 1, "english": a, "chinese": b} for a, b in PAIRS]),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_pairs(tmp_path, name):
    assert read(tmp_path, FORMATS[name]).pairs == PAIRS


def test_sheets_that_are_not_read_are_named(tmp_path):
    corpus = read(tmp_path, workbook(PAIRS, [["Notes", "none"]]))
    assert (corpus.pairs, corpus.unread_sheets) == (PAIRS, ["Sheet2"])


def test_the_heavy_readers_are_imported_only_when_used_and_named_if_missing(tmp_path, monkeypatch):
    check = "import attention_lab.model.data.corpus, sys; print('openpyxl' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check]).strip() == b"False"
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(LabError, match=r"\[corpora\]"):
        read(tmp_path, FORMATS["xlsx"])


SENTENCES = [f"I saw {n} cats." for n in range(100)]
NOT_PAIRS = {
    "a few commas": ("Hello, Tom.\nYes, sir\n" + "\n".join(SENTENCES), "no translations"),
    "a comma in each": ("".join(f"Well, {each}\n" for each in SENTENCES), "no translations"),
    "Chinese": ("你好,汤姆。\n对,是我。\n我走了。\n", "no translations"),
    "a stray tab": ("a\tb\n" + "\n".join(SENTENCES), "no translations"),
    "numbered": (tsv(enumerate(SENTENCES)), "no translations"),
    "labelled": (tsv((each, "positive") for each in SENTENCES), "labels"),
    "Tatoeba's sentences": ("1\teng\tHi.\n2\teng\tGo.\n3\teng\tRun!\n", "a language"),
    "with authors": ("1\teng\tHi.\tCK\n2\tcmn\t走。\tsysko\n3\tfra\tVa !\tTRANG\n", "a language"),
    "JSON texts": (json_lines(lambda n, a, b: {"id": n, "text": a}), "no translations"),
    "JSON, cut short": (FORMATS["flat"][:-9], "JSON on line 5"),
    "JSON, commented": ("// pairs\n" + FORMATS["flat"], "JSON on line 1"),
    "three languages": (json_lines(lambda n, a, b: {"en": a, "zh": b, "de": a}), "3 de"),
    "HTML": ("<!DOCTYPE html>\n<p>One, two</p>\n<p>Three, four</p>", "HTML"),
    "TMX, cut short": (tmx()[:-9], "TMX"),
    "gzip, cut short": (FORMATS["gzip"][:-9], "damaged"),
    "Parquet, cut short": (FORMATS["parquet"][:-9], "damaged"),
    "xlsx, cut short": (FORMATS["xlsx"][:-99], "damaged"),
    "zip": (zipped(), "unpack"),
    "tar": (tarred(), "unpack"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "xlsx"),
}


@pytest.mark.parametrize("name", NOT_PAIRS)
def test_what_is_not_pairs_is_refused_with_its_cause(tmp_path, name):
    content, cause = NOT_PAIRS[name]
    with pytest.raises(LabError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "pairs",
    [
        [("cat", "Katze"), ("dog", "Hund"), ("cow", "Kuh")],
        [("I am here.", "Ich bin hier."), ("Go!", "Geh!")],
        [("1", "one"), ("2", "two"), ("3", "three")],
        [("May 3, 2021", "2021-05-03"), ("June 4, 1999", "1999-06-04")],
    ],
)
def test_pairs_that_resemble_something_else_are_still_read(tmp_path, pairs):
    assert read(tmp_path, spreadsheet(pairs)).pairs == pairs


def test_a_lone_carriage_return_ends_no_line(tmp_path):
    (tmp_path / "zh").write_bytes("一\n二\n三\r四\n".encode())
    corpus = read(tmp_path, "one\rand\r\ntwo\r\nthree\r\n", targets=tmp_path / "zh")
    assert corpus.pairs == [("one and", "一"), ("two", "二"), ("three", "三 四")]
    assert read(tmp_path, "one\rand\t一\ntwo\t二\n").pairs == corpus.pairs[:2]


def test_two_tables_are_not_taken_for_the_two_sides_of_one_corpus(tmp_path):
    (tmp_path / "more.tsv").write_text(tsv(), "utf-8")
    with pytest.raises(LabError, match="--also"):
        read(tmp_path, tsv(), targets=tmp_path / "more.tsv")


def swollen_workbook():
    file = io.BytesIO(workbook(PAIRS))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/theme/theme2.xml", bytes(300 * 10**6))
    return file.getvalue()


def sparse_workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in range(1, 2000):
        book.active.cell(row, 1 if row > 1 else 16384, "far")
    book.save(file)
    return file.getvalue()


BOMBS = {  # members of a compressed file may follow one another, which makes these quick to build
    "gzip": lambda: gzip.compress(bytes(10**7)) * 300,
    "bzip2": lambda: bz2.compress(bytes(10**7)) * 300,
    "xz": lambda: lzma.compress(bytes(10**7), preset=0) * 300,
    "xz in gzip": lambda: gzip.compress(lzma.compress(bytes(10**7), preset=0) * 300),
    "xlsx": swollen_workbook,
    "xlsx with a far cell": sparse_workbook,
    "parquet": lambda: parquet([{"en": "a" * 10**5, "zh": "b"}] * 1000),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path, name):
    with pytest.raises(LabError, match=r"more than \d+ MB when unpacked"):
        read(tmp_path, BOMBS[name]())


@pytest.mark.parametrize(
    "nested",
    [
        lambda n: tmx().replace(b"Null", b"<hi>" * n + b"Null" + b"</hi>" * n),
        lambda n: FORMATS["flat"].replace("{", '{"x": ' + "[" * n + "]" * n + ", ", 1),
    ],
)
def test_nesting_is_read_up_to_the_limit_and_refused_past_it(tmp_path, nested):
    assert read(tmp_path, nested(49)).pairs == PAIRS
    for levels in 50, 100_000:
        with pytest.raises(LabError, match="more than 50 levels"):
            read(tmp_path, nested(levels))


def test_brackets_in_a_sentence_are_not_nesting(tmp_path):
    pairs = [('a "' + "[" * 99, "一"), ("b", "二")]
    assert read(tmp_path, json.dumps(pairs)).pairs == pairs
