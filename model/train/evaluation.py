"""Translating many sentences at once, and scoring the result with sacreBLEU."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..backends.cached_decoding import greedy_all
from ..decoding import length_limit
from ..modern import ModernTransformer
from ..store.checkpoint import Network
from ..text.cleaning import is_chinese, is_traditional, is_unspaced, normalise
from ..text.tokenizer import END, START, PieceTokenizer

NO_BLEU = "it counts matching runs of up to 4 tokens, and no reference is that long"


@dataclass(frozen=True)
class Score:
    bleu: float | None  # None where it is undefined: `NO_BLEU` says why
    chrf: float
    bleu_signature: str
    chrf_signature: str


def translate_all(network: Network, tokenizer: PieceTokenizer, texts: Sequence[str]) -> list[str]:
    most = network.config.max_tokens
    sources = [(*tokenizer.encode(text), END) for text in texts]
    limits = [length_limit(len(ids), most) for ids in sources]
    if isinstance(network, ModernTransformer):  # the source and its translation share one row
        sources = [(START, *ids) for ids in sources]
        limits = [min(length_limit(len(ids), most), most + 1 - len(ids)) for ids in sources]
    return [tokenizer.decode(ids) for ids in greedy_all(network, sources, limits)]


def score(translations: Sequence[str], references: Sequence[str]) -> Score:
    """sacreBLEU's scores, with the tokeniser that the references' script calls for."""
    import sacrebleu  # slow to import, and the app never scores

    translations, references = composed(translations), composed(references)
    chinese = is_chinese(references)
    if chinese:
        tokeniser = "zh"
        clean = sum(1 for each in references if is_traditional(each)) > len(references) / 100
    elif is_unspaced(references):
        tokeniser, clean = "char", True
    else:
        tokeniser, clean = "13a", False
    # Our models write cleaned text: Simplified characters, or Thai and Japanese in NFKC form.
    # A reference that differs only in that must count as a match.
    if clean:
        translations = [normalise(each, chinese) for each in translations]
        references = [normalise(each, chinese) for each in references]
    remark = "|cleaned:yes" if clean else ""
    bleu, chrf = sacrebleu.BLEU(tokenize=tokeniser), sacrebleu.CHRF()
    has_long_reference = bleu.corpus_score(references, [references]).totals[-1] > 0
    return Score(
        bleu.corpus_score(translations, [references]).score if has_long_reference else None,
        chrf.corpus_score(translations, [references]).score,
        f"{bleu.get_signature()}{remark}",
        f"{chrf.get_signature()}{remark}",
    )


def composed(texts: Sequence[str]) -> list[str]:
    """é is one character or two, depending on the program that saved it."""
    return [unicodedata.normalize("NFC", text) for text in texts]


def evaluate(
    translate: Callable[[Sequence[str]], list[str]], pairs: Sequence[tuple[str, str]]
) -> dict[str, Score]:
    """The score from the first column to the second, and back."""
    first, second = map(composed, zip(*pairs, strict=True))
    names = [_language(first), _language(second)]
    if names[0] == names[1] or "zh" not in names:
        names = ["first", "second"]
    return {
        f"{names[0]}→{names[1]}": score(translate(first), second),
        f"{names[1]}→{names[0]}": score(translate(second), first),
    }


def in_brief(scores: dict[str, Score]) -> str:
    """Each direction's BLEU, or its chrF where it has no BLEU."""
    return ", ".join(
        f"{name} chrF {each.chrf:.1f}" if each.bleu is None else f"{name} BLEU {each.bleu:.1f}"
        for name, each in scores.items()
    )


def _language(sentences: Sequence[str]) -> str:
    if is_chinese(sentences):
        return "zh"
    common = {"the", "you", "i", "is", "to", "he", "she", "it", "we", "my"}
    english = sum(not common.isdisjoint(sentence.lower().split()) for sentence in sentences)
    return "en" if english > len(sentences) / 2 else "other"
