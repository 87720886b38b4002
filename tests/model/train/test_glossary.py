"""Adding a subject's words to the bundled model, without its forgetting what it knew."""

import re

import pytest

from attention_lab import model
from attention_lab.cli import main
from attention_lab.model.store import checkpoint
from attention_lab.model.train import shipped_pairs
from attention_lab.model.train.settings import Data
from tests.conftest import FORMAT_1

TERMS = [
    *[("mitochondria", "线粒体"), ("ribosome", "核糖体"), ("chloroplast", "叶绿体")],
    *[("enzyme", "酶"), ("cytoplasm", "细胞质"), ("allele", "等位基因")],
    *[("peptide", "肽"), ("plasmid", "质粒")],
]


def data(pairs):
    return Data(pairs, [1] * len(pairs))


@pytest.mark.parametrize(
    ("pairs", "suits"),
    [
        (TERMS, True),
        ([pair[::-1] for pair in TERMS], True),
        ([("Enzymes speed up the reactions in a cell.", "酶加快细胞里的反应。")], True),
        ([("Enzyme beschleunigen die Reaktionen in einer Zelle.", "酶加快细胞里的反应。")], False),
        ([("cellule", "细胞"), ("protéine", "蛋白质")], False),
        ([("cell", "Zelle"), ("gene", "Gen")], False),
    ],
)
def test_shipped_pairs_are_for_english_and_chinese_only(bundled, pairs, suits):
    assert shipped_pairs.suit(bundled.checkpoint, data(pairs)) == suits


def test_shipped_pairs_are_for_descendants_of_the_bundled_model_only(llm):
    assert shipped_pairs.suit(llm.checkpoint, data(TERMS))
    assert not shipped_pairs.suit(checkpoint.load(FORMAT_1 / "checkpoint"), data(TERMS))


def test_no_mixed_pair_is_scored_or_shares_a_sentence_with_the_users_own():
    shipped = shipped_pairs.mixed_in(data(TERMS), [], 0)[0].pairs[len(TERMS) :]
    own, dev = [("另一种说法", english) for english, _ in shipped[:2000]], shipped[2000:]
    mixed, scored = shipped_pairs.mixed_in(data(own), dev, 0)
    assert mixed.pairs[: len(own)] == own
    added = {pair[::-1] for pair in mixed.pairs[len(own) :]}  # they follow the user's columns
    assert len(added) > 10_000 and added.isdisjoint(shipped)
    assert any(english.isascii() for english, _ in added)
    assert len(scored) == 200 and set(scored).isdisjoint(mixed.pairs)


@pytest.mark.slow
def test_a_glossary_is_learnt_and_93_percent_of_the_bleu_is_kept(tmp_path, capsys):
    glossary, out = tmp_path / "glossary.csv", tmp_path / "out"
    glossary.write_text("".join(f"{english},{chinese}\n" for english, chinese in TERMS), "utf-8")
    assert main(["train", str(glossary), "--from=bundled", f"--out={out}"]) == 0
    said = capsys.readouterr().out
    assert "before, on the new pairs" in said and "after, on the new pairs" in said
    before, after = re.findall(r"known pairs: en→zh BLEU ([\d.]+), zh→en BLEU ([\d.]+)", said)
    for then, now in zip(before, after, strict=True):
        assert float(now) >= 0.93 * float(then), said
    trained = model.load(out)
    assert [(english, trained.generate(english).text) for english, _ in TERMS] == TERMS
