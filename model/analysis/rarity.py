"""The words of a text that a model hardly met in training, which explains many of its failures."""

from collections.abc import Mapping

from ..backends.backend import Backend
from ..backends.native import NativeBackend
from ..text.cleaning import starts_wide
from ..text.words import cut_words, is_word

RARE_BELOW = 5  # occurrences in the training pairs


def rare_words(backend: Backend, text: str) -> list[tuple[str, int]]:
    """Each rare word with its count, in the text's order. Empty if the model stores no counts."""
    if not isinstance(backend, NativeBackend) or not backend.checkpoint.words.counts:
        return []
    counts = backend.checkpoint.words.counts
    found: dict[str, tuple[str, int]] = {}
    for spaced in cut_words(text, backend.checkpoint.tokenizer.chinese):
        word = spaced.strip().removesuffix("'s")
        count = counts.get(word.lower(), 0)
        if is_word(word) and count < RARE_BELOW and not _is_common_phrase(word, counts):
            found.setdefault(word.lower(), (word, count))
    return list(found.values())


def _is_common_phrase(word: str, counts: Mapping[str, int]) -> bool:
    """The Chinese dictionary lists phrases, such as 今天天气, that are just two common words."""
    if not starts_wide(word) or len(word) < 3:
        return False
    return any(
        counts.get(word[:cut], 0) >= RARE_BELOW and counts.get(word[cut:], 0) >= RARE_BELOW
        for cut in range(1, len(word))
    )
