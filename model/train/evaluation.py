"""Translating many sentences at once, and scoring the result with sacreBLEU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..backends.cached_decoding import greedy_all
from ..decoding import length_limit
from ..modern import ModernTransformer
from ..store.checkpoint import Network
from ..text.cleaning import is_chinese, is_traditional, is_unspaced, normalise
from ..text.tokenizer import END, START, Tokenizer


@dataclass(frozen=True)
class Score:
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str


def translate_all(network: Network, tokenizer: Tokenizer, texts: Sequence[str]) -> list[str]:
    start = (START,) if isinstance(network, ModernTransformer) else ()
    sources = [(*start, *tokenizer.encode(text), END) for text in texts]
    limits = [length_limit(len(ids), network.config.max_tokens) for ids in sources]
    return [tokenizer.decode(ids) for ids in greedy_all(network, sources, limits)]


def score(translations: Sequence[str], references: Sequence[str]) -> Score:
    """sacreBLEU's scores, with the tokeniser that the references' script calls for."""
    import sacrebleu  # slow to import, and the app never scores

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
    return Score(
        bleu.corpus_score(translations, [references]).score,
        chrf.corpus_score(translations, [references]).score,
        f"{bleu.get_signature()}{remark}",
        f"{chrf.get_signature()}{remark}",
    )


def evaluate(
    translate: Callable[[Sequence[str]], list[str]], pairs: Sequence[tuple[str, str]]
) -> dict[str, Score]:
    """The score from the first column to the second, and back."""
    first, second = zip(*pairs, strict=True)
    names = [_language(first), _language(second)]
    if names[0] == names[1] or "zh" not in names:
        names = ["first", "second"]
    return {
        f"{names[0]}→{names[1]}": score(translate(first), second),
        f"{names[1]}→{names[0]}": score(translate(second), first),
    }


def _language(sentences: Sequence[str]) -> str:
    if is_chinese(sentences):
        return "zh"
    common = {"the", "you", "i", "is", "to", "he", "she", "it", "we", "my"}
    english = sum(not common.isdisjoint(sentence.lower().split()) for sentence in sentences)
    return "en" if english > len(sentences) / 2 else "other"
