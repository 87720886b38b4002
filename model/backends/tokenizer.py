"""Text to token ids and back, in the same way for every model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from ..decoding import Ids
from ..errors import LabError
from ..text.tokens import Token, label_tokens, lone_label

MOST_CHARACTERS = 20_000  # past this a text is refused without being tokenised


class Tokenizer(ABC):
    """`as_target` marks the decoder's side, which may have its own pieces and special tokens."""

    max_tokens: int
    mask_token: Token | None = None

    def encode(self, text: str, as_target: bool = False, *, chat: bool = False) -> Ids:
        """The ids that the model gets for `text`, special tokens included.

        With `chat`, the text is a user's message in the model's chat template, if it has one.
        """
        if not isinstance(text, str):
            raise LabError(f"the text must be one string, not a {type(text).__name__}")
        if len(text) > MOST_CHARACTERS:
            count, limit = len(text), self.max_tokens
            message = f"the text has {count} characters, and this model takes up to {limit} tokens"
            raise LabError(message, "far_too_long", count=count, limit=limit)
        ids = self._encode(text, as_target, chat) if text.strip() else ()
        if not ids:
            raise LabError("the text is empty: type a sentence", "empty")
        return self.within_limit(ids)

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
    def _encode(self, text: str, as_target: bool, chat: bool) -> Ids:
        """Empty if nothing is left of the text but special tokens that were added to it."""
