"""A model's learnt parameters as NumPy arrays, laid out in the same way for every model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class NormWeights:
    """norm(x) = gain · x / √(mean(x²) + eps) + bias, where a centred norm first subtracts x's mean.

    LayerNorm is centred, and RMSNorm is not.
    """

    gain: np.ndarray  # (d_model,)
    bias: np.ndarray
    eps: float
    centred: bool


class Weights(ABC):
    @abstractmethod
    def embedding_table(self) -> np.ndarray:
        """A row for each token."""

    @abstractmethod
    def position_table(self, length: int) -> np.ndarray | None:
        """The vector for each position, or the cosines of a rotary model's angles."""

    @abstractmethod
    def output_projection(self, kind: str, layer: int) -> np.ndarray:
        """W^O, as each head's slice of it: (heads, d_k, d_model)."""

    @abstractmethod
    def output_bias(self, kind: str, layer: int) -> np.ndarray:
        """What is added after W^O: (d_model,)."""

    @abstractmethod
    def norm(self, name: str) -> NormWeights | None:
        """The norm of a sublayer, such as `decoder.1.ffn`, or at a stack's end: `decoder`."""

    @abstractmethod
    def unembedding(self) -> tuple[np.ndarray, np.ndarray] | None:
        """W and b in logits = x Wᵀ + b, where x is the last stack's output.

        None if the model has no output layer, or one that is not linear.
        """
