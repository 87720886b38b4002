import gzip
import textwrap

import pytest

from attention_lab.model.data.plain_text import is_plain_text, read_plain_text

from .test_corpus import FORMATS, PAIRS, spreadsheet, tsv

PROSE = [
    "The ferry left at dawn, and the old pilot, who had slept badly, kept one hand on the wheel "
    "while the mist slowly lifted from the water and the far bank came into view.",
    '"Is it always so cold," asked the girl, "or only when the wind comes down from the hills?" '
    "He did not answer, for he was counting the buoys as they slid past the bow.",
] * 4
VERSE = [
    "The river runs beneath the winter moon,",
    "And carries off the leaves we left behind",
    "To where the sea, forgetful of its tune,",
    "Lies open to the long and level wind.",
] * 4
CHINESE = [
    "天刚亮的时候渡船就离开了码头，老船夫一只手扶着舵看着河面上的雾慢慢散开露出远处的岸。" * 3
] * 4
CHINESE_VERSE = ["江上清风送晚舟，远山如黛水悠悠。", "渔灯一点随波去，明月无声照渡头。"] * 4


def wrapped(paragraphs, between, width, **options):
    return between.join(textwrap.fill(each, width, **options) for each in paragraphs)


BOOKS = {
    "a line for each paragraph": ("\n".join(PROSE), "\n".join(PROSE)),
    "wrapped": (wrapped(PROSE, "\n\n", 70), "\n\n".join(PROSE)),
    "wrapped and indented": (wrapped(PROSE, "\n", 60, initial_indent="\t"), "\n".join(PROSE)),
    "verse": ("\n".join(VERSE), "\n".join(VERSE)),
    "a comma in each line": ("Blow, wind\nRise, tide\nCome, night\n" * 3, None),
    "Chinese, wrapped": (wrapped(CHINESE, "\n\n", 35), "\n\n".join(CHINESE)),
    "Chinese verse": ("\n".join(CHINESE_VERSE), None),
    "Chinese verse with ASCII commas": ("\n".join(CHINESE_VERSE).replace("，", ","), None),
    "a bracket first": ("[Illustration]\n" + "\n".join(VERSE), None),
}


@pytest.mark.parametrize("name", BOOKS)
@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-16"))],
    ids=["utf-8", "windows"],
)
def test_prose_is_unwrapped_and_verse_keeps_its_lines(tmp_path, name, save):
    text, expected = BOOKS[name]
    (tmp_path / "book.txt").write_bytes(save(text))
    assert is_plain_text(tmp_path / "book.txt")
    assert read_plain_text(tmp_path / "book.txt").text == (expected or text.strip())


TABLES = FORMATS | {
    "tabs": tsv(),
    "commas": spreadsheet(PAIRS),
    "one script": spreadsheet([("I am here.", "Ich bin hier."), ("Go!", "Geh!")]),
    "words": "cat,Katze\ndog,Hund\n",
    "a header": "English,German\ngood day,guten Tag\ngood night,gute Nacht\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_pairs_are_not_plain_text_whatever_the_file_is_called(tmp_path, name):
    content = TABLES[name]
    (tmp_path / "pairs.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    assert not is_plain_text(tmp_path / "pairs.txt")
