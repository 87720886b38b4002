import pytest
from hypothesis import given
from hypothesis import strategies as st

from attention_lab.model import LabError
from attention_lab.model.store import checkpoint
from attention_lab.model.text.cleaning import normalise
from attention_lab.model.text.tokenizer import train_tokenizer
from attention_lab.model.text.tokens import label_tokens
from attention_lab.model.text.vocabulary_extension import grow_tokenizer
from tests.conftest import FORMAT_1, labels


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
    assert bundled.tokenizer.encode(typed) == bundled.tokenizer.encode(clean)


@pytest.mark.parametrize("text", ["效果显著", "8:30有1,000人", "I watch TV", "USA"])
def test_clean_text_is_left_alone(text):
    assert normalise(text) == text


@pytest.mark.parametrize("text", ["می\u200cخواهم", "क्\u200dष", "ശ്രീമാന്\u200d", "👩\u200d🔬"])
def test_joiners_are_kept_where_they_are_spelling_but_not_by_an_old_checkpoint(text):
    assert normalise(f"{text} a\u200cb\u200d 猫\u200d", chinese=False) == f"{text} ab 猫"
    new = train_tokenizer([("word", text)] * 20, 400)
    assert new.decode(new.encode(text)) == text
    old = checkpoint.load(FORMAT_1 / "checkpoint").tokenizer
    assert old.decode(old.encode(text)) == text.replace("\u200c", "").replace("\u200d", "")


@pytest.mark.parametrize("word", ["किताब", "می\u200cخواهم", "புத்தகம்", "Geschwindigkeitsbegrenzung"])
def test_any_frequent_word_can_be_a_piece(word):
    tokenizer = train_tokenizer([(f"book {n}", f"{word} {n}") for n in range(50)], 400)
    assert len(tokenizer.encode(word)) == 1


def test_a_first_word_is_read_in_lower_case_and_written_with_its_capital(pairs):
    tokenizer = train_tokenizer(pairs, 8000)
    text = "Flowers like red cats. Books see Mr. Black and Cars."
    assert tokenizer.encode(text) == tokenizer.piece_ids(
        " flowers like red cats. books see Mr. Black and Cars."
    )
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert tokenizer.encode("They") == tokenizer.piece_ids(" They")
    assert tokenizer.decode(tokenizer.encode("red flowers")) == "red flowers"
    old = checkpoint.load(FORMAT_1 / "checkpoint").tokenizer
    assert old.encode(text) == old.piece_ids(" " + text)


def test_a_grown_vocabulary_keeps_every_id_and_makes_frequent_new_words_whole(pairs):
    old = train_tokenizer(pairs, 8000)
    new_pairs = [("Enzymes like enzymes 2024.", "酶喜欢细胞。")] * 12 + [("A quokka.", "鼠。")]
    new = grow_tokenizer(old, new_pairs, [1] * 13, 8000, whole_words=["ribosome"])
    assert all(new.spelling(i) == old.spelling(i) for i in range(len(old)))
    sizes = [len(new.encode(w)) for w in ("enzymes", "Enzymes", "酶", "细胞", "ribosome", "2024")]
    assert sizes == [1, 1, 1, 1, 1, 5] and len(new.encode("quokka")) > 3
    assert len(grow_tokenizer(old, new_pairs, [1] * 13, len(old) + 5)) == len(old) + 5


def test_japanese_keeps_its_characters():
    assert normalise("図書館で勉強する。", chinese=False) == "図書館で勉強する。"


@given(st.text(max_size=20))
def test_tokens_spell_the_text_again_and_every_label_is_readable(bundled, text):
    clean = normalise(text, version=bundled.checkpoint.tokenizer.cleaning).replace("▁", " ")
    if clean.strip():
        tokens = bundled.tokenizer.tokens(bundled.tokenizer.encode(text))
        spelt = "".join(token.text for token in tokens).strip()
        assert spelt.lower() == clean.strip().lower()  # a first word may be read in lower case
        assert all(token.label and token.label.isprintable() for token in tokens)


def test_a_character_spelt_in_bytes_is_labelled_as_its_parts(bundled):
    parts = [f"{character}({n}/4)" for character in "𠮷🙂" for n in (1, 2, 3, 4)]
    assert labels(bundled.trace("我爱𠮷🙂").source) == ["我", "爱", *parts, "</s>"]


def test_a_stray_byte_is_shown_as_a_number():
    assert labels(label_tokens([1, 2], [b"\xe6", b" a"])) == ["<0xE6>", "a"]


def test_typing_a_special_tokens_name_gives_ordinary_tokens(bundled):
    assert [
        t.special for t in bundled.tokenizer.tokens(bundled.tokenizer.encode("<pad> </s>"))
    ].count(True) == 1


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
