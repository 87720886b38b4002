"""Text to token ids and back, in the same way for every model."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property

from ..decoding import Ids
from ..errors import LabError
from ..text.byte_pairs import MergeRules
from ..text.cleaning import starts_wide
from ..text.tokens import Token, label_tokens, lone_label

MOST_CHARACTERS = 20_000  # past this a text is refused without being tokenised


class SentencePair(tuple[int, ...]):
    """The ids of two sentences, with each token's type: 0 in the first, and 1 in the second.

    The ids alone do not tell, since a separator can also be typed within one sentence.
    """

    types: Ids

    def __new__(cls, ids: Iterable[int], types: Iterable[int] = ()) -> "SentencePair":
        pair = super().__new__(cls, ids)
        pair.types = tuple(types)
        return pair

    def __eq__(self, other: object) -> bool:
        same_types = isinstance(other, SentencePair) and self.types == other.types
        return same_types and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((tuple(self), self.types))


def with_token(source: Ids, position: int, token_id: int) -> Ids:
    """`source` with one token replaced."""
    ids = (*source[:position], token_id, *source[position + 1 :])
    return SentencePair(ids, source.types) if isinstance(source, SentencePair) else ids


def joined(text: str, target: str) -> str:
    """The two as typed, with a space between them only where one word must follow another."""
    last = text[-1]
    opens_quote = last in "\"'`" and not text[-2:-1].strip(" \t\n([{")
    opens = opens_quote or unicodedata.category(last) in ("Ps", "Pi")  # brackets and curly quotes
    starts_word = target[0].isalnum() and not starts_wide(target)
    if starts_word and not (last.isspace() or last in "-\u2010\u2011" or opens):
        return f"{text} {target}"
    return text + target


class BaseTokenizer(ABC):
    """`as_target` marks the decoder's side, which may have its own pieces and special tokens."""

    max_tokens: int
    mask_token: Token | None = None

    def encode(self, text: str, as_target: bool = False, *, chat: bool | None = None) -> Ids:
        """The ids that the model gets for `text`, special tokens included.

        A source goes into the model's template, if it has one, unless `chat` is False.
        """
        if not isinstance(text, str):
            raise LabError(f"the text must be one string, not a {type(text).__name__}")
        if len(text) > MOST_CHARACTERS:
            count, limit = len(text), self.max_tokens
            message = f"the text has {count} characters, and this model takes up to {limit} tokens"
            raise LabError(message, "far_too_long", count=count, limit=limit)
        ids = self._encode(text, as_target, chat is not False) if text.strip() else ()
        if not ids:
            raise LabError("the text is empty: type a sentence", "empty")
        return self.within_limit(ids)

    def encode_continued(self, text: str, target: str) -> tuple[Ids, Ids]:
        """The ids of a bare text that goes on with `target`, cut where the target's tokens begin.

        They are tokenised as one, since a token may hold the text's end and the target's start.
        """
        alone = self.encode(text, chat=False)
        self.encode(target, as_target=True)  # refuses what is no text
        whole = self.encode(joined(text, target), chat=False)
        cut = 1
        while cut < min(len(alone), len(whole) - 1) and whole[cut] == alone[cut]:
            cut += 1
        return whole[:cut], whole[cut:]

    def encode_pair(self, first: str, second: str) -> Ids:
        """Two sentences as one input for an encoder."""
        return self.within_limit(self.encode(first) + self.encode(second))

    def within_limit(self, ids: Ids) -> Ids:
        count, limit = len(ids), self.max_tokens
        if count > limit:
            message = f"the text has {count} tokens, and this model takes up to {limit}"
            raise LabError(message, "too_long", count=count, limit=limit)
        return ids

    def tokens(self, ids: Iterable[int], as_target: bool = False) -> tuple[Token, ...]:
        ids = [int(i) for i in ids]
        return label_tokens(ids, [self.spelling(i, as_target) for i in ids])

    def label(self, token_id: int) -> str:
        """The label of one predicted token, out of context."""
        return lone_label(self.spelling(token_id, as_target=True))

    @cached_property
    def merge_rules(self) -> MergeRules | None:
        """How its pieces are merged from smaller ones, if it works by byte-pair encoding."""
        return None

    def decode_after(self, source: Ids, ids: Ids) -> str:
        """The text that `ids` add to that of `source`."""
        return "".join(token.text for token in self.tokens(ids, as_target=True))

    @abstractmethod
    def decode(self, ids: Ids) -> str:
        """The text of an output, without its special tokens."""

    @abstractmethod
    def encode_word(self, word: str) -> Ids:
        """As the word is split in the middle of a sentence, with no special tokens."""

    @abstractmethod
    def spelling(self, token_id: int, as_target: bool = False) -> bytes | str:
        """The bytes that a token stands for, or the name of a special token."""

    @abstractmethod
    def _encode(self, text: str, as_target: bool, templated: bool) -> Ids:
        """Empty if nothing is left of the text but special tokens that were added to it."""
