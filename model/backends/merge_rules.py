"""Reads the merges of byte-pair encoding out of our own vocabularies and out of hub tokenizers."""

import json
import re
from typing import Any

from ..text.byte_pairs import MergeRules
from ..text.tokenizer import PieceTokenizer

_SPACE_AND_WORD = re.compile(" ?[^ ]+| ")


def of_vocabulary(vocabulary: PieceTokenizer) -> MergeRules:
    """SentencePiece keeps no list of merges: any two pieces that spell a third may be joined.

    The longer pieces stand in the vocabulary in the order in which they were learnt.
    """
    spellings = [vocabulary.spelling(i) for i in range(len(vocabulary))]
    by_bytes = {spelt: i for i, spelt in enumerate(spellings) if isinstance(spelt, bytes)}
    ids = {spelt.decode(): i for spelt, i in by_bytes.items() if len(spelt) > 1 or spelt.isascii()}
    merges = {}
    for rank, piece in enumerate(piece for piece in ids if len(piece) > 1):
        for cut in range(1, len(piece)):
            if piece[:cut] in ids and piece[cut:] in ids:
                merges[ids[piece[:cut]], ids[piece[cut:]]] = rank, ids[piece]

    def smallest_pieces(character: str) -> list[int]:
        if character in ids:
            return [ids[character]]
        return [by_bytes[bytes([byte])] for byte in character.encode()]

    def words(text: str) -> list[list[int]]:
        pieces = [spellings[i] for i in vocabulary.encode(text)]
        cleaned = b"".join(each for each in pieces if isinstance(each, bytes)).decode()
        return [
            [i for character in word for i in smallest_pieces(character)]
            for word in _SPACE_AND_WORD.findall(cleaned)
        ]

    return MergeRules(words, merges)


def of_hub_tokenizer(tokenizer: Any) -> MergeRules | None:
    """None if it does not work by plain merges, as BERT's WordPiece and T5's Unigram do not."""
    parts = getattr(tokenizer, "backend_tokenizer", None)
    if parts is None or type(parts.model).__name__ != "BPE":
        return None
    stored = json.loads(parts.to_str())["model"]
    if stored["continuing_subword_prefix"] or stored["end_of_word_suffix"]:
        return None
    ids: dict[str, int] = stored["vocab"]
    merges = {
        (ids[left], ids[right]): (rank, ids[left + right])
        for rank, (left, right) in enumerate(stored["merges"])
    }

    def smallest_pieces(character: str) -> list[int]:
        names = [character] if character in ids else [f"<0x{b:02X}>" for b in character.encode()]
        return [ids[name] for name in names if name in ids]

    def words(text: str) -> list[list[int]]:
        text = text.encode(errors="ignore").decode()
        if parts.normalizer is not None:
            text = parts.normalizer.normalize_str(text)
        cut = [text]
        if parts.pre_tokenizer is not None:
            cut = [word for word, _ in parts.pre_tokenizer.pre_tokenize_str(text)]
        return [[i for character in word for i in smallest_pieces(character)] for word in cut]

    return MergeRules(words, merges)
