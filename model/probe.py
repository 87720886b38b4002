"""A probe records or replaces the named tensors of one forward pass.

The model keeps no results and has no training mode. All that differs from call to call travels
in the probe, so any number of threads can share one model.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

Edits = Mapping[str, Callable[[Tensor], Tensor]]


class Probe:
    """Made for one call and passed down `forward`.

    Args:
        record: keep every named tensor in `tensors`, as it was after any edit.
        edits: full name, such as `encoder.0.self.weights`, to a function that returns the
            tensor to use instead.
        rng: where dropout draws from. Without one dropout is off, which is evaluation mode.
    """

    def __init__(
        self, record: bool = False, edits: Edits | None = None, rng: torch.Generator | None = None
    ) -> None:
        self.tensors: dict[str, Tensor] = {}
        self.rng = rng
        self._record = record
        self._edits = edits or {}
        self._prefix = ""

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        name = self._prefix + name
        if name in self._edits:
            tensor = self._edits[name](tensor)
        if self._record:
            self.tensors[name] = tensor
        return tensor

    def inside(self, part: str | int) -> Probe:
        """The same probe, with `part.` put before every name."""
        if not (self._record or self._edits):
            return self
        inner = Probe(self._record, self._edits, self.rng)
        inner.tensors, inner._prefix = self.tensors, f"{self._prefix}{part}."
        return inner

    def with_edits(self, edits: Edits) -> Probe:
        """A probe that makes these edits too, and records nothing."""
        return Probe(edits={**self._edits, **edits}, rng=self.rng)


NO_PROBE = Probe()
