import pytest

from attention_lab.model import LabError
from attention_lab.model.data.sentences import read_sentences

SENTENCES = ["Well, I like tea.", 'She said "no".', "我是学生。"]


@pytest.mark.parametrize(
    "text",
    [
        'Well, I like tea.\nShe said "no".\n我是学生。',
        '\r\n  Well, I like tea. \r\n\r\nShe said "no".\r我是学生。\r\n',
        '"Well, I like tea."\n"She said ""no""."\n我是学生。\n',
        'Sentence\nWell, I like tea.\nShe said "no".\n我是学生。\n',
        'id,text,label\n1,"Well, I like tea.",a\n2,"She said ""no"".",b\n,,\n3,我是学生。,c\n',
        'My list;\nnr;句子\n1;Well, I like tea.\n2;"She said ""no""."\n3;我是学生。\n',
        '1,"Well, I like tea."\n2,"She said ""no""."\n3,我是学生。\n',
        '7\tWell, I like tea.\t茶\n8\tShe said "no".\t不\n9\t我是学生。\tI study.\n',
    ],
)
def test_a_list_is_read_however_it_was_saved(text):
    assert read_sentences(text) == SENTENCES


@pytest.mark.parametrize(
    "lines", [["English, please.", "Yes, sir."], ["1,000 people came.", "2,000 left."], ["42"]]
)
def test_sentences_that_look_a_little_like_a_table_stay_whole(lines):
    assert read_sentences("\n".join(lines)) == lines


def test_the_limit_is_200_sentences():
    assert len(read_sentences("Hi.\n" * 200)) == 200
    with pytest.raises(LabError, match="201 sentences; the limit is 200"):
        read_sentences("Hi.\n" * 201)
