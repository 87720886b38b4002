"""Checks and chains the functions that replace tensors during a forward pass."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import partial

import numpy as np
from torch import Tensor

from ..errors import LabError
from ..probe import Edit, Edits
from .architecture import Architecture

_LAYER = re.compile(r"(encoder|decoder)\.(\d+)\.(.+)")


def checked(edits: Edits | None) -> dict[str, Edit]:
    """A user's edits, made safe: each works on a copy, and must return a tensor that fits."""
    if edits is None:
        return {}
    if not isinstance(edits, Mapping):
        raise LabError("edits must be a dictionary from a tensor's name to a function")
    for name, edit in edits.items():
        if not isinstance(name, str) or not callable(edit):
            raise LabError(f"the edit of {name} must be a function from a tensor to a tensor")
    return {name: partial(_apply, name, edit) for name, edit in edits.items()}


def _apply(name: str, edit: Edit, tensor: Tensor) -> Tensor:
    result = edit(tensor.clone())  # layers share some tensors, and an edit may write in place
    if not isinstance(result, Tensor):
        raise LabError(f"the edit of {name} must return a tensor")
    try:
        shape = np.broadcast_shapes(result.shape, tensor.shape)  # torch's own would load SymPy
    except ValueError:
        shape = None
    # A mask is stored once for all heads, and often for all queries, so an edit may widen it.
    if shape is None or (shape != tensor.shape and not name.endswith(".mask")):
        found, needed = tuple(result.shape), tuple(tensor.shape)
        raise LabError(f"the edit of {name} returned the shape {found}, and {needed} is needed")
    return result.to(tensor.dtype).expand(shape).contiguous()


def chain(*groups: Edits) -> dict[str, Edit]:
    """Edits of the same tensor are made one after another, in the order of the groups."""
    chained: dict[str, Edit] = {}
    for group in groups:
        for name, edit in group.items():
            chained[name] = partial(_both, chained[name], edit) if name in chained else edit
    return chained


def _both(first: Edit, second: Edit, tensor: Tensor) -> Tensor:
    return second(first(tensor))


def constant(value: Tensor) -> Edit:
    return lambda tensor: value.expand_as(tensor).clone()


def track_gradient(tensor: Tensor) -> Tensor:
    """A copy of its own, so that the gradient is that of this one use of the tensor."""
    return tensor.clone().requires_grad_()


def first_layers(
    info: Architecture, given: Collection[str], edited: Iterable[str]
) -> dict[str, int]:
    """For each stack, the first layer that has to run when these tensors are given."""
    first = {"encoder": 0, "decoder": 0}
    for name in given:
        if name == "encoder.output" and info.has_encoder:
            first["encoder"] = info.shapes["encoder"][0]
        elif (match := _LAYER.fullmatch(name)) and match[3] == "input":
            first[match[1]] = max(first[match[1]], int(match[2]))
    for name in edited:
        if is_skipped(name, first):
            raise LabError(f"{name} cannot be edited, because the pass starts after it")
    return first


def is_skipped(name: str, first: Mapping[str, int]) -> bool:
    """Whether a tensor comes before the first layer that runs, and so has no say in the result."""
    if match := _LAYER.fullmatch(name):
        return int(match[2]) < first[match[1]]
    stack, _, part = name.partition(".")
    return first.get(stack, 0) > 0 and part != "output"
