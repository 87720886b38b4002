"""Small stand-alone calculations for the lessons. None of them is a trained model's result."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from ..probe import Probe
from ..teacher_forcing import smoothed_loss
from ..trace import softmax
from ..transformer import attention, causal_mask


def frequencies(d_model: int, base: float) -> np.ndarray:
    """Radians per position for each sine-cosine pair. Its wavelength is 2π over that."""
    return base ** (-np.arange(0, d_model, 2) / d_model)


def shift_matrix(k: int, frequency: float) -> np.ndarray:
    """Takes a (sine, cosine) pair at any position to that pair k positions later."""
    cos, sin = math.cos(k * frequency), math.sin(k * frequency)
    return np.array([[cos, sin], [-sin, cos]])


def tiny_head(
    x: np.ndarray, w_q: np.ndarray, w_k: np.ndarray, w_v: np.ndarray, causal: bool
) -> dict[str, np.ndarray]:
    """The model's own `attention`, on numbers that were typed in."""
    q, k, v = (torch.tensor(x @ w) for w in (w_q, w_k, w_v))
    mask = causal_mask(torch.zeros(1, len(x)))
    if not causal:
        mask = torch.ones_like(mask)
    probe = Probe(record=True)
    output = attention(q, k, v, mask, probe)
    tensors = {"q": q, "k": k, "v": v, **probe.tensors, "output": output}
    return {name: tensor.numpy() for name, tensor in tensors.items()}


@dataclass(frozen=True)
class Saturation:
    variance: float  # of the scores
    gradient: float  # the median norm of softmax's Jacobian
    typical: np.ndarray  # the row whose largest weight is the median one, largest weight first


def sample_scores(d_k: int, scaled: bool, keys: int = 8, samples: int = 1000) -> Saturation:
    """Softmax over q·k, where each component of q and k is drawn from N(0, 1)."""
    rng = np.random.default_rng(1)
    # Drawn dimension by dimension, so that a larger d_k extends the same vectors.
    drawn = rng.standard_normal((d_k, samples, 1 + keys), dtype=np.float32)
    scores = (drawn[..., :1] * drawn[..., 1:]).sum(axis=0, dtype=np.float64)
    if scaled:
        scores /= math.sqrt(d_k)
    p = softmax(scores)
    jacobian = p[:, :, None] * (np.eye(keys) - p[:, None, :])
    gradient = np.median(np.linalg.norm(jacobian, axis=(1, 2)))
    typical = p[np.argsort(p.max(axis=1))[samples // 2]]
    return Saturation(float(scores.var()), float(gradient), np.sort(typical)[::-1])


@dataclass(frozen=True)
class Normalised:
    mean: np.ndarray
    variance: np.ndarray  # the biased one: the mean of the squared deviations
    values: np.ndarray


def standardise(x: np.ndarray, axis: int | tuple[int, ...]) -> Normalised:
    """For x of (batch, tokens, features): LayerNorm is axis −1, and BatchNorm is axes (0, 1)."""
    mean, variance = x.mean(axis, keepdims=True), x.var(axis, keepdims=True)
    return Normalised(mean, variance, (x - mean) / np.sqrt(variance + 1e-5))


def smoothed_target(classes: int, right: int, epsilon: float) -> np.ndarray:
    """ε is shared by all the classes, the right one too, as in PyTorch."""
    return (1 - epsilon) * np.eye(classes)[right] + epsilon / classes


def loss_by_confidence(confidences: np.ndarray, classes: int, epsilon: float) -> np.ndarray:
    """The training loss when the right class gets each probability, and the rest share alike."""
    rows = np.repeat(((1 - confidences) / (classes - 1))[:, None], classes, axis=1)
    rows[:, 1] = confidences  # class 0 would count as padding
    logits = torch.tensor(rows).log()
    return np.array([smoothed_loss(row[None], torch.tensor([1]), epsilon) for row in logits])
