"""A transformers tokenizer, made safe to share and able to say which bytes each token holds."""

import re
import threading
from typing import Any

from transformers.convert_slow_tokenizer import bytes_to_unicode

from ...decoding import Ids
from ...errors import LabError
from ...text.cleaning import starts_wide
from ..architecture import Architecture
from ..tokenizer import Tokenizer

_BYTE_OF = {character: byte for byte, character in bytes_to_unicode().items()}
_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")


class HubTokenizer(Tokenizer):
    def __init__(self, tokenizer: Any, info: Architecture, embedded: int) -> None:
        self._embedded = embedded  # the model has embeddings for the ids below this
        self._tokenizer = tokenizer
        self._info = info
        self._lock = threading.Lock()  # encoding a target switches the tokenizer's mode
        self.max_tokens = info.max_tokens
        self._special = set(tokenizer.all_special_ids)
        self._special |= {i for i, token in tokenizer.added_tokens_decoder.items() if token.special}
        self._source_pieces = {i: piece for piece, i in tokenizer.get_vocab().items()}
        self._target_pieces = self._source_pieces
        if getattr(tokenizer, "separate_vocabs", False):  # as in some Marian models
            self._target_pieces = {i: piece for piece, i in tokenizer.target_encoder.items()}
        decoder = repr(getattr(getattr(tokenizer, "backend_tokenizer", None), "decoder", ""))
        self._byte_level = "ByteLevel" in decoder
        self._word_piece = "WordPiece" in decoder
        if tokenizer.mask_token_id is not None and (info.predicts or info.labels):
            self.mask_token = self.tokens([tokenizer.mask_token_id])[0]

    def _encode(self, text: str, as_target: bool, chat: bool) -> Ids:
        text = _whole(text)
        chat = chat and self._info.chats
        if not self._ids(text, add_special_tokens=False):
            return ()
        if not as_target:
            return (
                self._ids(self._as_chat(text), add_special_tokens=False)
                if chat
                else self._ids(text)
            )
        if self._info.translates:
            return self._ids(text_target=text)
        if chat:  # a reply starts on its own line, so it has no space before it
            return self._ids(text, add_special_tokens=False)
        return self.encode_word(text)

    def encode_pair(self, first: str, second: str) -> Ids:
        return self.within_limit(self._ids(_whole(first), _whole(second)))

    def encode_word(self, word: str) -> Ids:
        if self._byte_level and not starts_wide(word):
            word = " " + word.lstrip(" ")
        return self._ids(_whole(word), add_special_tokens=False)

    def decode(self, ids: Ids) -> str:
        text = "".join(token.text for token in self.tokens(ids, as_target=True))
        return text.strip() if self._info.translates else text

    def spelling(self, token_id: int, as_target: bool = False) -> bytes | str:
        pieces = self._target_pieces if as_target else self._source_pieces
        piece: str | None = pieces.get(token_id)
        if piece is None or token_id in self._special:
            return piece or f"<{token_id}>"
        if self._byte_level and all(character in _BYTE_OF for character in piece):
            return bytes(_BYTE_OF[character] for character in piece)
        if self._word_piece:
            return (piece[2:] if piece.startswith("##") and piece[2:] else " " + piece).encode()
        if byte := _BYTE_PIECE.fullmatch(piece):
            return bytes.fromhex(byte[1])
        return piece.replace("▁", " ").encode()

    def second_segment(self, ids: list[int]) -> int:
        """Where the second sentence of a pair starts, for a model that marks it."""
        separator = self._tokenizer.sep_token_id
        marked = "token_type_ids" in self._tokenizer.model_input_names
        return ids.index(separator) + 1 if marked and ids.count(separator) > 1 else len(ids)

    def _as_chat(self, text: str) -> str:
        message = {"role": "user", "content": text}
        try:
            return self._tokenizer.apply_chat_template(
                [message], add_generation_prompt=True, tokenize=False
            )
        except Exception as error:  # a template is a program, and may raise anything
            reason = str(error)[:200]
            raise LabError(
                f"the chat template failed: {reason}", "template", reason=reason
            ) from error

    def _ids(self, *texts: str, **options: Any) -> Ids:
        with self._lock:
            ids = tuple(self._tokenizer(*texts, verbose=False, **options)["input_ids"])
        if ids and max(ids) >= max(self._embedded, self._info.vocab_size):
            token = self.label(max(ids))
            message = f"the tokenizer has the token {token}, but the model has no embedding for it"
            raise LabError(message, "no_embedding", token=token)
        return ids


def _whole(text: str) -> str:
    """Without halves of surrogate pairs, which no tokenizer takes."""
    return text.encode(errors="ignore").decode()
