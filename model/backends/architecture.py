"""What a model has. Pages branch on this, never on a model's name."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

Positions = Literal["sinusoidal", "learned", "rotary", "relative", "none"]


@dataclass(frozen=True)
class Architecture:
    shapes: Mapping[str, tuple[int, int]]  # kind of attention → (layers, heads)
    kv_heads: int  # fewer than the heads where several share their keys and values
    d_model: int
    d_k: int
    d_ff: int
    vocab_size: int
    max_tokens: int
    scale: float  # what q·k is multiplied by: 1/√d_k in the paper
    positions: Positions
    pre_norm: bool
    parameters: Mapping[str, int]  # part → count, each tied matrix once
    causal: bool = True
    predicts: bool = True  # false for an encoder saved without its output layer
    open_blocks: bool = False  # the probe reaches inside Add & Norm and the feed-forward network
    usual_tokens: int | None = None  # 99% of its training sentences were no longer than this

    @property
    def has_encoder(self) -> bool:
        return "encoder" in self.shapes

    @property
    def has_decoder(self) -> bool:
        return "decoder" in self.shapes

    @property
    def translates(self) -> bool:
        return "cross" in self.shapes

    @property
    def scaled(self) -> bool:
        return not math.isclose(self.scale, 1)

    def by_family(self, encoder_decoder: str, decoder_only: str, encoder_only: str) -> str:
        if self.translates:
            return encoder_decoder
        return decoder_only if self.has_decoder else encoder_only

    def is_unusually_long(self, tokens: int) -> bool:
        return self.usual_tokens is not None and tokens > self.usual_tokens

    def layer_cost(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Multiplications in one self-attention layer: between tokens, and on each token alone."""
        heads = next(iter(self.shapes.values()))[1]
        between = 2 * tokens**2 * heads * self.d_k  # Q Kᵀ, then weights · V
        projections = 2 * (heads + self.kv_heads) * self.d_k * self.d_model
        return between, tokens * (projections + 2 * self.d_model * self.d_ff)
