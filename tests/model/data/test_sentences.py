import gzip
import json

import pytest

from attention_lab.model import LabError
from attention_lab.model.data.sentences import read_sentence_list

from .test_corpus import BOMBS, FORMATS, PAIRS, spreadsheet, workbook

SENTENCES = ["Well, I like tea.", 'She said "no".', "我是学生。"]


def sentences(content):
    return read_sentence_list(content).sentences


@pytest.mark.parametrize(
    "content",
    [
        'Well, I like tea.\nShe said "no".\n我是学生。',
        '\r\n  Well, I like tea. \r\n\r\nShe said "no".\r我是学生。\r\n',
        '"Well, I like tea."\n"She said ""no""."\n我是学生。\n',
        '"Well,\nI like tea."\n"She said ""no""."\n我是学生。\n',
        'Sentence\nWell, I like tea.\nShe said "no".\n我是学生。\n',
        'id,text,label\n1,"Well, I like tea.",a\n2,"She said ""no"".",b\n,,\n3,我是学生。,c\n',
        'id,text,label\n1,"Well, I\r\nlike tea.",a\n2,"She said ""no"".",b\n3,我是学生。,c\n',
        'id,text,label\n1,Well, I like tea.,a\n2,She said "no".,b\n3,我是学生。,c\n',
        'My list;\nnr;句子\n1;Well, I like tea.\n2;"She said ""no""."\n3;我是学生。\n',
        '1,"Well, I like tea."\n2,"She said ""no""."\n3,我是学生。\n',
        '"Well, I like tea.",good\n"She said ""no"".",bad\n我是学生。,good\n',
        '7\tWell, I like tea.\t茶\n8\tShe said "no".\t不\n9\t我是学生。\tI study.\n',
        'Week 1\nWell, I like tea.\t茶\nShe said "no".\t不\n我是学生。\tI study.\n',
        'Well,\tI like tea.\nShe said "no".\n我是学生。',
        'id,text\n1,"Well,\tI like tea."\n2,"She said ""no""."\n3,我是学生。\n',
        "\n".join(SENTENCES).encode("utf-16"),
        "\r\n".join(SENTENCES).encode("gbk"),
        gzip.compress("\n".join(SENTENCES).encode()),
        json.dumps(SENTENCES, indent=1),
        workbook([[each] for each in SENTENCES]),
        workbook([["Sentences"], *([each] for each in SENTENCES)]),
    ],
    ids=lambda content: type(content).__name__,
)
def test_a_list_is_read_however_it_was_saved(content):
    assert sentences(content) == SENTENCES


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("language,text", "en,{text}"),
        ("Source,Text", "BBC,{text}"),
        ("Source,Text", "The Times of India weekend edition {n},{text}"),
        ("Sentence #,Sentence", "{n},{text}"),
        ("Sentence #,Sentence", "Sentence: {n},{text}"),
        ("id,review,label", "{n},{text},positive"),
        ("Nr.,Sentence", "{n},{text}"),
        ("Text (English),Label", "{text},good"),
        ("Sentences", "{text}"),
        ("speaker,line,year", "Tom,{text},199{n}"),
    ],
)
def test_the_column_of_sentences_is_taken_and_named(header, row, delimiter):
    names, cells = header.split(","), row.split(",")
    rows = [[cell.format(n=n, text=text) for cell in cells] for n, text in enumerate(SENTENCES)]
    found = read_sentence_list(spreadsheet([names, *rows], delimiter=delimiter))
    assert (found.sentences, found.columns) == (SENTENCES, names)
    assert found.column == cells.index("{text}")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_of_a_corpus_is_a_list_and_its_other_column_can_be_chosen(name):
    first = read_sentence_list(FORMATS[name])
    assert first.sentences == [english for english, _ in PAIRS]
    second = read_sentence_list(FORMATS[name], first.column + 1)
    assert second.sentences == [chinese for _, chinese in PAIRS]


def test_a_glossary_entry_that_names_a_language_is_no_header():
    assert sentences("cell\t细胞\nChinese\t中文\ngene\t基因") == ["cell", "Chinese", "gene"]


def test_decomposed_letters_are_composed():
    assert sentences("cafe\u0301") == ["caf\u00e9"]


def test_a_column_that_the_table_lacks_is_not_taken():
    assert read_sentence_list("id,text\n1,Hi.\n2,Bye.", column=7).sentences == ["Hi.", "Bye."]


@pytest.mark.parametrize(
    "lines",
    [
        ["English, please.", "Yes, sir."],
        ["1,000 people came.", "2,000 left."],
        ["42"],
        ["Yes, no", "Well, I like tea."],
        ["你好,汤姆。", "对,是我。"],
        ['"Stop," he said.', '"Why," she asked.', '"Because'],
        ["cat", "text", "dog"],
        ["it", "is"],
        ["date", "time"],
        ["What a nice title", "I like it."],
        ["[MASK] is here.", '["Hi," he said.]'],
    ],
)
def test_sentences_that_look_a_little_like_a_table_stay_whole(lines):
    assert sentences("\n".join(lines)) == lines


def test_the_limit_is_200_sentences():
    assert len(sentences("Hi.\n" * 200)) == 200
    for count in 201, 5000:
        with pytest.raises(LabError, match=f"{count} sentences; the limit is 200"):
            sentences("Hi.\n" * count)


@pytest.mark.parametrize("name", ["gzip", "xlsx with a far cell", "parquet"])
def test_a_file_may_unpack_to_5_megabytes(name):
    with pytest.raises(LabError, match="more than 5 MB"):
        sentences(BOMBS[name]())
