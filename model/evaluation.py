"""Translating many sentences at once, and scoring the result with sacreBLEU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from .batches import pad
from .text import is_chinese
from .tokenizer import END, START, Tokenizer
from .transformer import Transformer

_BATCH = 64


@dataclass(frozen=True)
class Score:
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str


def length_limit(source_length: int, max_tokens: int) -> int:
    """How many tokens a translation may take before it is cut off."""
    return min(max_tokens, 2 * source_length + 10)


@torch.no_grad()
def translate_all(network: Transformer, tokenizer: Tokenizer, texts: Sequence[str]) -> list[str]:
    """Greedy translations, made in batches of similar length."""
    device, most = network.embedding.weight.device, network.config.max_tokens
    sources = [[*tokenizer.encode(text), END] for text in texts]
    order = sorted(range(len(texts)), key=lambda i: len(sources[i]))
    translations = [""] * len(texts)
    for start in range(0, len(order), _BATCH):
        members = order[start : start + _BATCH]
        source = pad([sources[i] for i in members]).to(device)
        memory = network.encode(source)
        target = torch.full((len(members), 1), START, device=device)
        while members:
            chosen = network.unembed(network.decode(target, memory, source)[:, -1]).argmax(-1)
            target = torch.cat([target, chosen[:, None]], dim=1)
            going = []
            for row, (i, ids) in enumerate(zip(members, target.tolist(), strict=True)):
                if ids[-1] == END or len(ids) > length_limit(len(sources[i]), most):
                    translations[i] = tokenizer.decode(ids)
                else:
                    going.append(row)
            members = [members[row] for row in going]
            source, memory, target = source[going], memory[going], target[going]
    return translations


def score(translations: Sequence[str], references: Sequence[str]) -> Score:
    import sacrebleu  # slow to import, and the app never scores

    bleu = sacrebleu.BLEU(tokenize="zh" if is_chinese(references) else "13a")
    chrf = sacrebleu.CHRF()
    return Score(
        bleu.corpus_score(translations, [references]).score,
        chrf.corpus_score(translations, [references]).score,
        str(bleu.get_signature()),
        str(chrf.get_signature()),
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
