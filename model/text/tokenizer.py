"""One SentencePiece vocabulary for both languages."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence

import sentencepiece

from ..transformer import PAD
from .cleaning import is_chinese, normalise, starts_wide

UNKNOWN, START, END = 1, 2, 3
_RESERVED = 4 + 256  # the special tokens, and a piece for each byte
_MOST_SENTENCES = 500_000  # more would cost memory and hardly change the pieces
_WORD = re.compile(r" ?(?:\w+(?:'\w+)*|\S)")
_PRONOUN = re.compile("([我你她]们?|(?<![其吉])他们?)")  # the dictionary has 我爱你 as one word


class Tokenizer:
    def __init__(self, vocabulary: bytes, chinese: bool) -> None:
        self.vocabulary = vocabulary
        self.chinese = chinese
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=vocabulary)

    def __len__(self) -> int:
        return int(self._pieces.vocab_size())

    def encode(self, text: str) -> list[int]:
        """Text to ids, without start or end token."""
        return list(self._pieces.encode(_spaced(normalise(text, self.chinese))))

    def spelling(self, token_id: int) -> bytes | str:
        """The bytes that a token stands for, or the name of a special token."""
        piece: str = self._pieces.id_to_piece(token_id)
        if token_id <= END:
            return piece
        if self._pieces.is_byte(token_id):
            return bytes([int(piece[1:-1], 16)])
        return piece.replace("▁", " ").encode()

    def decode(self, ids: Sequence[int]) -> str:
        data = b"".join(s for s in map(self.spelling, ids) if isinstance(s, bytes))
        return " ".join(data.decode(errors="backslashreplace").split())


def train_tokenizer(
    pairs: Sequence[tuple[str, str]], size: int, whole_words: Sequence[str] = ()
) -> Tokenizer:
    """Learn up to `size` pieces by byte-pair encoding. A small corpus gets fewer."""
    sides = [[pair[side] for pair in pairs[:1000]] for side in (0, 1)]
    chinese = any(map(is_chinese, sides))
    # About one piece for every two pairs keeps most pieces frequent enough to learn.
    characters = {c for pair in pairs for sentence in pair for c in sentence}
    floor = _RESERVED + len(characters) + 16
    size = max(floor, min(size, floor + max(200, len(pairs) // 2)))
    vocabulary = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=_training_text(pairs, chinese, whole_words),
        model_writer=vocabulary,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=0.9998 if len(pairs) > 10_000 else 1.0,
        byte_fallback=True,  # any character can be spelt, so nothing is ever <unk>
        split_digits=True,
        split_by_unicode_script=False,  # lets "don't" be one piece
        normalization_rule_name="identity",  # `normalise` has done it, and keeps ， and ？
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        pad_id=PAD,
        unk_id=UNKNOWN,
        bos_id=START,
        eos_id=END,
        num_threads=1,
        minloglevel=2,
    )
    return Tokenizer(vocabulary.getvalue(), chinese)


def _spaced(text: str) -> str:
    """A space before the first word makes it the same piece as anywhere else in a sentence."""
    return text if not text or starts_wide(text) else " " + text


def _training_text(
    pairs: Sequence[tuple[str, str]], chinese: bool, whole_words: Sequence[str]
) -> Iterator[str]:
    import rjieba  # its dictionary takes a moment to load, and only training needs it

    sample = pairs[:: 1 + 2 * len(pairs) // _MOST_SENTENCES]
    for pair in sample:
        for sentence in pair:
            text = _spaced(normalise(sentence, chinese))
            # No piece spans two words, which keeps the attention maps easy to read.
            if chinese and is_chinese([text]):
                for part in _PRONOUN.split(text):
                    yield from rjieba.cut(part, False)
            else:
                yield from _WORD.findall(text)
    # Frequent words become whole pieces. Reserving them instead would split "song" as son + g.
    for word in whole_words:
        yield from [_spaced(word)] * max(50, len(sample) // 200)
