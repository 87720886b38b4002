"""Starts the English word vectors from those of a model that has read far more English.

Translation alone does not teach that king is to queen as man is to woman.
"""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from ..backends.loading import load
from ..errors import LabError
from ..text.tokenizer import PieceTokenizer


def lent_vectors(
    name: str, tokenizer: PieceTokenizer, words: Collection[str], d_model: int
) -> tuple[list[int], Tensor]:
    """Ids and vectors, of `d_model` dimensions, for the words that are one token in both models."""
    lender = load(name).embeddings
    ours, vectors = [], []
    for token_id, word in tokenizer.whole_words().items():
        if word.isascii() and word.lower() in words:
            term = lender.term(word)
            if len(term.pieces) == 1:
                ours.append(token_id)
                vectors.append(term.vector)
    if len(ours) < 2:
        raise LabError(f"{name} has no vectors for the words of this corpus")
    return ours, principal_components(torch.tensor(np.stack(vectors)), d_model)


def principal_components(vectors: Tensor, dimensions: int) -> Tensor:
    """Centred, along the directions in which they differ most, and with a mean length of 1."""
    centred = vectors - vectors.mean(dim=0)
    directions = torch.linalg.svd(centred, full_matrices=False).Vh[:dimensions]
    reduced = centred @ directions.T
    padded = torch.nn.functional.pad(reduced, (0, dimensions - reduced.size(1)))
    result: Tensor = padded / padded.norm(dim=1).mean()
    return result


def rotate_onto(vectors: Tensor, rows: Tensor, anchors: Sequence[int]) -> Tensor:
    """Turn, scale and shift all `vectors`, so that those at `anchors` lie near the same `rows`.

    This is the orthogonal Procrustes problem. A rotation keeps every analogy.
    """
    vectors = vectors - vectors[anchors].mean(dim=0)
    centre = rows[anchors].mean(dim=0)
    old = rows[anchors] - centre
    u, _, vh = torch.linalg.svd(vectors[anchors].T @ old)
    spread = old.norm(dim=1).mean() / vectors[anchors].norm(dim=1).mean()
    result: Tensor = centre + spread * vectors @ u @ vh
    return result
