"""Arrays and labels as people pass them: lists, NumPy arrays or tensors, on any device."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def as_array(values: Any) -> np.ndarray:
    """Floating-point numbers. NumPy cannot read a tensor that has gradients or is in bfloat16."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        values = (tensor if tensor.element_size() == 8 else tensor.float()).numpy()
    elif isinstance(values, list | tuple) and any(hasattr(part, "detach") for part in values):
        values = [as_array(part) for part in values]
    array = np.asarray(values)
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)


def as_matrix(values: Any) -> np.ndarray:
    array = as_array(values)
    if array.ndim != 2 or not array.size:
        raise ValueError(f"a heatmap needs a matrix of (rows, columns), not {array.shape}")
    return array


def as_visible(allowed: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A mask for each cell. One row of keys stands for every row, as it does in attention."""
    if allowed is None:
        return np.ones(shape, bool)
    mask = as_array(allowed) != 0
    try:
        return np.broadcast_to(mask, shape)
    except ValueError:
        raise ValueError(f"a mask of {mask.shape} does not fit values of {shape}") from None


def as_labels(labels: Iterable[object] | None, count: int, axis: str) -> list[str] | None:
    if labels is None:
        return None
    if hasattr(labels, "tolist"):  # token ids in a tensor would read "tensor(5)"
        labels = labels.tolist()
    texts = [str(label) for label in labels]
    if len(texts) != count:
        raise ValueError(f"expected a label for each {axis}: {count}, not {len(texts)}")
    return texts
