"""One SentencePiece vocabulary for both languages."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain

import sentencepiece

from ..transformer import PAD
from .cleaning import AS_WRITTEN, CLEANING, is_chinese, normalise
from .words import cut_words, spaced

UNKNOWN, START, END = 1, 2, 3
_RESERVED = 4 + 256  # the special tokens, and a piece for each byte
_MOST_SENTENCES = 500_000  # more would cost memory and hardly change the pieces
_MOST_CHARACTERS = 10_000_000  # likewise, of plain text
# The first word of a sentence. The full stop of "Mr. Brown" ends none.
_OPENER = re.compile(r"(^|(?<![A-Z][a-z])(?<!Mrs)[.?!] )([A-Za-z][a-z]+)\b")


class PieceTokenizer:
    """`cleaning` is the version of the rules for text that the model was trained with."""

    def __init__(self, vocabulary: bytes, chinese: bool, cleaning: int = CLEANING) -> None:
        self.vocabulary = vocabulary
        self.chinese = chinese
        self.cleaning = cleaning
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=vocabulary)

    def __len__(self) -> int:
        return int(self._pieces.vocab_size())

    def encode(self, text: str) -> list[int]:
        """Text to ids, without start or end token."""
        text = normalise(text, self.chinese, self.cleaning)
        if self.cleaning == AS_WRITTEN:  # a line feed has no piece, and is spelt as its byte
            return self.piece_ids("\n".join(map(spaced, text.split("\n"))))
        return self.piece_ids(spaced(_OPENER.sub(self._lower_opener, text)))

    def piece_ids(self, text: str) -> list[int]:
        """The ids of exactly this text, with no cleaning."""
        return list(self._pieces.encode(text))

    def pieces(self, text: str) -> list[str]:
        return [self.decode_piece(token_id) for token_id in self.piece_ids(text)]

    def decode_piece(self, token_id: int) -> str:
        return str(self._pieces.id_to_piece(token_id)).replace("▁", " ")

    def has_piece(self, text: str) -> bool:
        return bool(self._pieces.piece_to_id(text.replace(" ", "▁")) != UNKNOWN)

    def whole_words(self) -> dict[int, str]:
        """The pieces that are a space and then letters, by id."""
        pieces = enumerate(map(self.decode_piece, range(len(self))))
        return {i: piece[1:] for i, piece in pieces if piece[0] == " " and piece[1:].isalpha()}

    def spelling(self, token_id: int) -> bytes | str:
        """The bytes that a token stands for, or the name of a special token."""
        piece: str = self._pieces.id_to_piece(token_id)
        if token_id <= END:
            return piece
        if self._pieces.is_byte(token_id):
            return bytes([int(piece[1:-1], 16)])
        return piece.replace("▁", " ").encode()

    def decode(self, ids: Sequence[int]) -> str:
        """Ids to text. A sentence gets back the capital that `encode` would take from it."""
        data = b"".join(s for s in map(self.spelling, ids) if isinstance(s, bytes))
        text = data.decode(errors="backslashreplace")
        if self.cleaning == AS_WRITTEN:
            return "\n".join(" ".join(line.split()) for line in text.split("\n"))
        text = " ".join(text.split())
        if text.endswith((".", "?", "!")):
            text = _OPENER.sub(self._capitalise_opener, text)
        return text

    def _is_read_in_lower_case(self, word: str) -> bool:
        """With its capital, "Memory" is M / em / ory, which has nothing to do with "memory"."""
        if self.cleaning < 2:
            return False
        return len(self.piece_ids(" " + word.lower())) < len(self.piece_ids(" " + word.title()))

    def _lower_opener(self, match: re.Match[str]) -> str:
        before, word = match.groups()
        return before + (word.lower() if self._is_read_in_lower_case(word) else word)

    def _capitalise_opener(self, match: re.Match[str]) -> str:
        before, word = match.groups()
        return before + (word.title() if self._is_read_in_lower_case(word) else word)


def train_tokenizer(
    pairs: Sequence[tuple[str, str]], size: int, whole_words: Sequence[str] = ()
) -> PieceTokenizer:
    """Learn up to `size` pieces by byte-pair encoding. A small corpus gets fewer."""
    sides = [[pair[side] for pair in pairs[:1000]] for side in (0, 1)]
    chinese = any(map(is_chinese, sides))
    # About one piece for every two pairs keeps most pieces frequent enough to learn.
    size = _size(size, {c for pair in pairs for each in pair for c in each}, len(pairs) // 2)
    sample = pairs[:: 1 + 2 * len(pairs) // _MOST_SENTENCES]
    # No piece spans two words, which keeps the attention maps easy to read.
    words = (word for pair in sample for each in pair for word in cut_words(each, chinese))
    wanted = _repeated(whole_words, len(sample))
    coverage = 0.9998 if len(pairs) > 10_000 else 1.0
    return PieceTokenizer(_learn_pieces(chain(words, wanted), size, coverage), chinese)


def train_text_tokenizer(
    lines: Sequence[str], size: int, whole_words: Sequence[str] = ()
) -> PieceTokenizer:
    """The same for plain text, which it keeps as written. Few pieces make a small, quick model."""
    lines = [line for line in lines if line]
    length = sum(map(len, lines))
    chinese = is_chinese(lines[:: 1 + len(lines) // 1000])
    size = _size(size, set("".join(lines)), min(length // 100, 1600))
    sample = lines[:: 1 + length // _MOST_CHARACTERS]
    words = (word for line in sample for word in cut_words(line, chinese, AS_WRITTEN))
    wanted = _repeated(whole_words, len(sample))
    vocabulary = _learn_pieces(chain(words, wanted), size, 0.9998 if length > 100_000 else 1.0)
    return PieceTokenizer(vocabulary, chinese, AS_WRITTEN)


def _size(most: int, characters: set[str], merges: int) -> int:
    """Every character needs a piece, however few were asked for."""
    floor = _RESERVED + len(characters) + 16
    return max(floor, min(most, floor + max(200, merges)))


def _repeated(whole_words: Sequence[str], sentences: int) -> Iterator[str]:
    """Frequent words become whole pieces. Reserving them instead would split "song" as son + g."""
    for word in whole_words:
        yield from [spaced(word)] * max(50, sentences // 200)


def _learn_pieces(words: Iterator[str], size: int, character_coverage: float) -> bytes:
    vocabulary = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=words,
        model_writer=vocabulary,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=character_coverage,
        byte_fallback=True,  # any character can be spelt, so nothing is ever <unk>
        max_sentencepiece_length=64,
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
    return vocabulary.getvalue()
