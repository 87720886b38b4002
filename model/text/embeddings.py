"""A model's embedding table as a space of words: neighbours, sums and directions."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import LabError
from .cleaning import starts_wide
from .tokens import Token
from .word_arithmetic import parse

Ranking = list[tuple[str, float]]  # words with their cosines, best first


@dataclass(frozen=True, eq=False)
class Term:
    word: str
    pieces: tuple[Token, ...]
    vector: np.ndarray  # the mean of its pieces' embeddings
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Answer:
    terms: tuple[Term, ...]
    vector: np.ndarray  # the sum
    ranked: Ranking


class Embeddings:
    """Only pieces that are whole words, or could begin one, are offered as answers."""

    def __init__(
        self,
        table: np.ndarray,
        spellings: Sequence[bytes | str],
        split: Callable[[str], tuple[Token, ...]],
    ) -> None:
        self.table = table
        self._split = split
        self._ids: dict[str, int] = {}
        for token_id, spelling in enumerate(spellings):
            if word := _as_word(spelling):
                self._ids.setdefault(word, token_id)
        self.words = list(self._ids)
        self._rows = np.array(list(self._ids.values()), dtype=int)
        self._norms = np.sqrt(np.einsum("ij,ij->i", table, table))[self._rows].clip(1e-12)
        self._folded = np.array([word.casefold() for word in self.words], dtype=object)
        self._chinese = np.array([_is_chinese(word) for word in self.words], dtype=bool)

    def __contains__(self, word: str) -> bool:
        """Whether the word is a single piece."""
        return word in self._ids

    def term(self, word: str, weight: float = 1.0) -> Term:
        pieces = self._split(word)
        if not pieces or any(piece.special for piece in pieces):
            raise LabError(f"this model's vocabulary cannot spell '{word}'", "word", word=word)
        return Term(word, pieces, self.table[[p.id for p in pieces]].mean(axis=0), weight)

    def solve(self, expression: str, top: int = 10, keep_inputs: bool = False) -> Answer:
        """Rank the words by their cosine with a sum such as `king - man + woman`."""
        terms = tuple(self.term(word, weight) for weight, word in parse(expression))
        with np.errstate(over="ignore", invalid="ignore"):
            vector = np.sum([term.weight * term.vector for term in terms], axis=0)
            length = np.linalg.norm(vector)
        if not 1e-6 < length < np.inf:
            raise LabError("the sum is zero or too large, so it points nowhere", "zero")
        return Answer(terms, vector, self.nearest(vector, top, () if keep_inputs else terms))

    def nearest(
        self,
        vector: np.ndarray,
        top: int,
        without: Sequence[Term] = (),
        chinese: bool | None = None,
    ) -> Ranking:
        """By cosine in full dimension. `chinese` keeps only Chinese words, or only the others."""
        cosines = self._cosines(vector, without)
        if chinese is not None:
            cosines[self._chinese != chinese] = -np.inf
        best = np.argsort(-cosines, kind="stable")[:top].tolist()
        return [(self.words[i], float(cosines[i])) for i in best if np.isfinite(cosines[i])]

    def rank(self, vector: np.ndarray, wanted: Term, without: Sequence[Term] = ()) -> int | None:
        """The place of a word among the answers, from 1; None if it cannot be an answer."""
        place = np.flatnonzero(self._rows == wanted.pieces[0].id)
        cosines = self._cosines(vector, without)
        if len(wanted.pieces) > 1 or not len(place) or np.isinf(cosines[place[0]]):
            return None
        return int((cosines > cosines[place[0]]).sum()) + 1

    def vector(self, word: str) -> np.ndarray:
        """The embedding of a word from a ranking."""
        return np.asarray(self.table[self._ids[word]])

    def _cosines(self, vector: np.ndarray, without: Sequence[Term]) -> np.ndarray:
        cosines = (self.table @ vector)[self._rows] / (self._norms * np.linalg.norm(vector))
        for term in without:
            for spelling in {term.word.casefold(), *(p.label.casefold() for p in term.pieces)}:
                cosines[self._folded == spelling] = -np.inf
        return np.asarray(cosines)


def _is_chinese(word: str) -> bool:
    return all(unicodedata.name(c, "").startswith("CJK UNIFIED") for c in word)


def _as_word(spelling: bytes | str) -> str:
    if isinstance(spelling, str):
        return ""
    text = spelling.decode(errors="replace")
    word = text.removeprefix(" ")
    return word if word.replace("'", "").isalnum() and (text != word or starts_wide(word)) else ""


def cosines(vectors: np.ndarray) -> np.ndarray:
    """Between every two rows."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return np.asarray(unit @ unit.T)


def along(direction: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """How far each row reaches in a direction."""
    return np.asarray(vectors @ direction / np.linalg.norm(direction))


def project(vectors: np.ndarray, fitted: int) -> np.ndarray:
    """Every row in the plane that best fits the first `fitted` rows.

    The map is linear, so a sum of vectors is still the sum of their arrows.
    """
    fit = vectors[: fitted if fitted >= 3 else None]
    centre = fit.mean(axis=0)
    axes = np.linalg.svd(fit - centre, full_matrices=False)[2][:2]
    flat = (vectors - centre) @ axes.T
    return np.pad(flat, ((0, 0), (0, 2 - flat.shape[1])))
