"""A transformers tokenizer, made safe to share and able to say which bytes each token holds."""

import re
import threading
from typing import Any

from transformers.convert_slow_tokenizer import bytes_to_unicode

from ...decoding import Ids
from ...text.cleaning import starts_wide

_BYTE_OF = {character: byte for byte, character in bytes_to_unicode().items()}
_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")


def _whole(text: str) -> str:
    """Without halves of surrogate pairs, which no tokenizer takes."""
    return text.encode(errors="ignore").decode()


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._lock = threading.Lock()  # encoding a target switches the tokenizer's mode
        self.mask_id: int | None = tokenizer.mask_token_id
        self._special = {
            *tokenizer.all_special_ids,
            *(i for i, token in tokenizer.added_tokens_decoder.items() if token.special),
        }
        separate = getattr(tokenizer, "separate_vocabs", False)  # as in some Marian models
        source = tokenizer.get_vocab()
        self._pieces = [
            {token_id: piece for piece, token_id in vocabulary.items()}
            for vocabulary in (source, tokenizer.target_encoder if separate else source)
        ]
        decoder = repr(getattr(getattr(tokenizer, "backend_tokenizer", None), "decoder", ""))
        self._byte_level, self._word_piece = "ByteLevel" in decoder, "WordPiece" in decoder

    def encode(self, *texts: str) -> Ids:
        """One text, or a pair."""
        texts = tuple(map(_whole, texts))
        with self._lock:
            return tuple(self._tokenizer(*texts, verbose=False)["input_ids"])

    def encode_target(self, text: str) -> Ids:
        with self._lock:
            return tuple(self._tokenizer(text_target=_whole(text), verbose=False)["input_ids"])

    def encode_plain(self, text: str) -> Ids:
        text = _whole(text)
        with self._lock:
            return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def encode_continuation(self, text: str) -> Ids:
        """As the text would be split in the middle of a sentence."""
        spaced = self._byte_level and not starts_wide(text)
        return self.encode_plain(" " + text.lstrip(" ") if spaced else text)

    def second_segment(self, ids: list[int]) -> int:
        """Where the second sentence of a pair starts, for a model that marks it."""
        separator = self._tokenizer.sep_token_id
        marked = "token_type_ids" in self._tokenizer.model_input_names
        return ids.index(separator) + 1 if marked and ids.count(separator) > 1 else len(ids)

    def spelling(self, token_id: int, as_target: bool) -> bytes | str:
        piece: str | None = self._pieces[as_target].get(token_id)
        if piece is None or token_id in self._special:
            return piece or f"<{token_id}>"
        if self._byte_level and all(character in _BYTE_OF for character in piece):
            return bytes(_BYTE_OF[character] for character in piece)
        if self._word_piece:
            return (piece[2:] if piece.startswith("##") and piece[2:] else " " + piece).encode()
        if byte := _BYTE_PIECE.fullmatch(piece):
            return bytes.fromhex(byte[1])
        return piece.replace("▁", " ").encode()
