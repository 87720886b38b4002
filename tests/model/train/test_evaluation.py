import unicodedata

import opencc
import pytest

from attention_lab.model.text.cleaning import normalise
from attention_lab.model.train.evaluation import score


@pytest.mark.parametrize("table", ["s2t", "s2tw"])
def test_a_perfect_translation_scores_100_against_traditional_references(table):
    simplified = ["我们明天在学校见你的老师。", "他看着我，说了什么？", "这个问题很难回答。"]
    traditional = [opencc.OpenCC(table).convert(each) for each in simplified]
    result = score(simplified, traditional)
    assert (result.bleu, result.chrf) == pytest.approx((100, 100))
    assert score([*simplified[1:], simplified[0]], traditional).bleu < 20


@pytest.mark.parametrize(
    "references", [["図書館で勉強しますか？", "私は学生です。"], ["ฉันดื่มน้ำทุกวัน", "เขาทำงานที่นี่"]]
)
def test_a_perfect_translation_into_an_unspaced_script_scores_100(references):
    as_a_model_writes = [normalise(each, chinese=False) for each in references]
    for translations in references, as_a_model_writes:
        result = score(translations, references)
        assert result.bleu == pytest.approx(100) and "tok:char" in result.bleu_signature


def test_a_perfect_translation_scores_100_against_decomposed_references():
    written = ["Die Tür ist sehr schön.", "Nous étions à l'école hier."]
    result = score(written, [unicodedata.normalize("NFD", each) for each in written])
    assert (result.bleu, result.chrf) == pytest.approx((100, 100))


def test_bleu_is_undefined_for_short_references_and_zero_for_short_translations():
    words = score(["cat", "red dog"], ["cat", "red dog"])
    assert (words.bleu, words.chrf) == (None, pytest.approx(100))
    assert score(["cat"], ["the cat sat on the mat"]).bleu == 0
