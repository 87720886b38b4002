import pytest
from hypothesis import given
from hypothesis import strategies as st

from attention_lab.model import LabError
from attention_lab.model.text.cleaning import normalise
from attention_lab.model.text.tokens import label_tokens
from tests.conftest import labels


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("I’m a student", "I'm a student"),
        ("我是學生", "我是学生"),
        ("他看著我，說了什麼？", "他看着我，说了什么？"),
        ("我 是 学生", "我是学生"),
        ("你好,你是学生吗?", "你好，你是学生吗？"),
        ("我是学生.", "我是学生。"),
        ("Ｉ　ａｍ　ａ　ｓｔｕｄｅｎｔ！", "I am a student!"),
        ("\ufeff I\u00a0am a\u200b stu\u00addent\u200e\r\n", "I am a student"),
        ("He said “no”.", 'He said "no".'),
        ("cafe\u0301", "café"),
        ("I AM A STUDENT", "i am a student"),
    ],
)
def test_text_as_people_type_it_gives_the_clean_tokens(bundled, typed, clean):
    assert bundled.encode(typed) == bundled.encode(clean)


@pytest.mark.parametrize("text", ["效果显著", "8:30有1,000人", "I watch TV", "USA"])
def test_clean_text_is_left_alone(text):
    assert normalise(text) == text


def test_japanese_keeps_its_characters():
    assert normalise("図書館で勉強する。", chinese=False) == "図書館で勉強する。"


@given(st.text(max_size=20))
def test_tokens_spell_the_text_again_and_every_label_is_readable(bundled, text):
    clean = normalise(text).replace("▁", " ")
    if clean.strip():
        tokens = bundled.tokens(bundled.encode(text))
        assert "".join(token.text for token in tokens).strip() == clean.strip()
        assert all(token.label and token.label.isprintable() for token in tokens)


def test_a_character_spelt_in_bytes_is_labelled_as_its_parts(bundled):
    parts = [f"{character}({n}/4)" for character in "𠮷🙂" for n in (1, 2, 3, 4)]
    assert labels(bundled.trace("我爱𠮷🙂").source) == ["我", "爱", *parts, "</s>"]


def test_a_stray_byte_is_shown_as_a_number():
    assert labels(label_tokens([1, 2], [b"\xe6", b" a"])) == ["<0xE6>", "a"]


def test_typing_a_special_tokens_name_gives_ordinary_tokens(bundled):
    assert [t.special for t in bundled.tokens(bundled.encode("<pad> </s>"))].count(True) == 1


@pytest.mark.parametrize("text", ["", "   ", "\u200b\n"])
def test_empty_text_is_refused(bundled, text):
    with pytest.raises(LabError, match="empty"):
        bundled.trace(text)


@pytest.mark.parametrize("text", ["word " * 600, "猫" * 600])
def test_a_long_text_is_refused_with_its_count_and_the_limit(bundled, text):
    with pytest.raises(LabError, match=r"601 tokens.* 128"):
        bundled.trace(text)


def test_the_limit_itself_is_allowed(bundled):
    assert len(bundled.trace("猫" * 127, "cat").source) == 128
