"""A probe records or replaces the named tensors of one forward pass.

The model keeps no results and has no training mode. All that differs from call to call travels
in the probe, so any number of threads can share one model.
"""

from __future__ import annotations

import difflib
import fnmatch
import re
from collections.abc import Callable, Collection, Mapping

import torch
from torch import Tensor

from .errors import LabError

Edit = Callable[[Tensor], Tensor]
Edits = Mapping[str, Edit]


class Probe:
    """Made for one call and passed down `forward`.

    Args:
        record: keep every named tensor in `tensors`, as it was after any edit. Patterns, such
            as `["*.weights"]`, keep only the tensors whose names match.
        edits: full name, such as `encoder.0.self.weights`, to a function that returns the
            tensor to use instead.
        rng: where dropout draws from. Without one dropout is off, which is evaluation mode.
    """

    def __init__(
        self,
        record: bool | Collection[str] = False,
        edits: Edits | None = None,
        rng: torch.Generator | None = None,
    ) -> None:
        self.tensors: dict[str, Tensor] = {}
        self.rng = rng
        self._wanted = any_of(["*"] if record is True else record) if record else None
        self._edits = edits or {}
        self._seen: set[str] = set()
        self._prefix = ""

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        if self._wanted is None and not self._edits:
            return tensor
        name = self._prefix + name
        if self._edits:
            self._seen.add(name)
        if name in self._edits:
            tensor = self._edits[name](tensor)
            if not isinstance(tensor, Tensor):
                raise LabError(f"the edit of {name} must return a tensor; torch.tensor makes one")
        if self.records(name):
            self.tensors[name] = tensor
        return tensor

    def records(self, name: str) -> bool:
        return self._wanted is not None and self._wanted.match(name) is not None

    def touches(self, name: str) -> bool:
        """Whether anything would be missed if the tensor of this full name were not computed."""
        return name in self._edits or self.records(name)

    def inside(self, part: str | int) -> Probe:
        """The same probe, with `part.` put before every name."""
        if self._wanted is None and not self._edits:
            return self
        inner = Probe()
        vars(inner).update(vars(self), _prefix=f"{self._prefix}{part}.")
        return inner

    def check_edits(self) -> None:
        """Once a part has run, an edit in it that met no tensor must have a wrong name."""
        for name in self._edits:
            if name not in self._seen and str(name).startswith(self._prefix):
                message = f"there is no tensor called {name} to edit"
                for guess in difflib.get_close_matches(str(name), self._seen, n=1):
                    message += f"; this model's nearest name is {guess}"
                raise LabError(message, "no_tensor", name=name)


def any_of(patterns: Collection[str]) -> re.Pattern[str]:
    """One expression for names that match any of the patterns, in which * stands for anything."""
    if isinstance(patterns, str):
        patterns = [patterns]
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


NO_PROBE = Probe()
