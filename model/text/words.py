"""Cuts text into words, which no piece of a vocabulary may span, and counts them."""

import re
from collections import Counter
from collections.abc import Iterable

import regex

from .cleaning import CLEANING, is_chinese, normalise, starts_wide

# Unlike `re`, `regex` counts vowel signs and joiners as parts of a word, as Hindi needs.
_WORD = regex.compile(r" ?(?:\w+(?:'\w+)*|\S)")
_PRONOUN = re.compile("([我你她]们?|(?<![其吉])他们?)")  # the dictionary has 我爱你 as one word


def spaced(text: str) -> str:
    """A space before the first word makes it the same piece as anywhere else in a sentence."""
    if not text or starts_wide(text):
        return text
    return " " + text


def cut_words(sentence: str, chinese: bool, cleaning: int = CLEANING) -> list[str]:
    """The words and marks of a sentence, each with the space before it if it has one."""
    text = spaced(normalise(sentence, chinese, cleaning))
    if not (chinese and is_chinese([text])):
        return list(_WORD.findall(text))
    import rjieba  # its dictionary takes a moment to load

    return [word for part in _PRONOUN.split(text) for word in rjieba.cut(part, False)]


def is_word(text: str) -> bool:
    """False for numbers and punctuation."""
    return any(character.isalpha() for character in text)


def count_words(sentences: Iterable[str], chinese: bool, cleaning: int = CLEANING) -> Counter[str]:
    """How often each word occurs, whatever its case."""
    found = Counter(word for each in sentences for word in cut_words(each, chinese, cleaning))
    counts: Counter[str] = Counter()
    for word, count in found.items():
        if is_word(word):
            counts[word.strip().lower()] += count
    return counts
