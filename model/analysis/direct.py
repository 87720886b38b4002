"""Direct attribution: what each head and block itself adds to the score (Elhage et al. 2021).

The residual stream is a sum of updates. Once every norm's scale is fixed as it was in the real
pass, the way from that sum to the logits is linear. An update's share of the score is then simply
its dot product with the score's gradient, wherever the model puts its norms.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..backends.backend import Backend
from ..errors import LabError
from ..trace import SITES, site
from .question import Question, last_stack, run


@dataclass(frozen=True, eq=False)
class Direct:
    """`heads` and `parts` together sum to `score`."""

    score: float
    heads: dict[str, np.ndarray]  # kind of attention → (layers, heads)
    parts: dict[str, float]  # "embedding", "positions", "ffn.0", …, "biases"


def direct_attribution(backend: Backend, question: Question) -> Direct:
    info, stack = backend.info, last_stack(backend.info)
    if backend.weights.unembedding() is None:
        raise _not_linear("its output layer is not linear, or has several steps")
    if not info.additive:
        raise _not_linear("its layers do not simply add to one stream")
    layers = range(info.shapes[stack][0])
    kinds = [kind for kind in info.shapes if SITES[kind][0] == stack]
    head_names = {kind: [f"{site(kind, layer)}.heads" for layer in layers] for kind in kinds}
    block_names = {f"ffn.{layer}": f"{stack}.{layer}.ffn.update" for layer in layers}
    updates = [*block_names.values(), *(name for kind in kinds for name in head_names[kind])]
    embedding, stream = f"{stack}.embedding", f"{stack}.input"

    # Detaching each update stops the gradient there, which leaves only the direct path.
    with FrozenNorms() as norms:
        detached = dict.fromkeys(updates, Tensor.detach)
        score, real = run(
            backend, question, edits=detached, gradients=[embedding, stream, *updates]
        )
    shares = {name: real.tensors[name] * gradient for name, gradient in real.gradients.items()}
    heads = {
        kind: np.stack([shares[name].sum(dim=(0, 2, 3)).numpy() for name in head_names[kind]])
        for kind in kinds
    }

    # With the stream and all updates at zero, only the biases are left to reach the score.
    with FrozenNorms(norms.scales):
        biases, _ = run(
            backend, question, edits=dict.fromkeys([stream, *updates], torch.zeros_like)
        )
    parts = {"embedding": float(shares[embedding].sum())}
    added_to_embedding = float(shares[stream].sum()) - parts["embedding"]
    parts["positions"] = added_to_embedding if info.positions in ("sinusoidal", "learned") else 0.0
    parts |= {part: float(shares[name].sum()) for part, name in block_names.items()}
    parts["biases"] = float(biases) + added_to_embedding - parts["positions"]

    terms = np.concatenate([list(parts.values()), *(grid.ravel() for grid in heads.values())])
    if not abs(terms.sum() - float(score)) <= 1e-3 * (1 + abs(terms).sum()):
        raise _not_linear("its parts do not add up to the score")
    return Direct(float(score), heads, parts)


def _not_linear(reason: str) -> LabError:
    message = f"direct attribution cannot split this model's score, because {reason}; "
    return LabError(message + "patching, occlusion and gradients still work", "not_linear")


class FrozenNorms(TorchFunctionMode):
    """Inside `with`, this thread's norms treat their scale, 1/√variance, as a constant.

    They keep each scale in `scales`. If given those of an earlier pass, they use them instead.
    """

    def __init__(self, earlier: Sequence[Tensor] = ()) -> None:
        super().__init__()
        self.scales: list[Tensor] = []
        self._earlier: Iterator[Tensor] = iter(earlier)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "layer_norm":
            return self._layer_norm(*args, **kwargs)
        if name == "rms_norm":
            return self._rms_norm(*args, **kwargs)
        result = func(*args, **kwargs)
        return self._frozen(result) if name in ("rsqrt", "sqrt") else result  # a norm written out

    def _frozen(self, scale: Tensor) -> Tensor:
        self.scales.append(next(self._earlier, scale.detach()))
        return self.scales[-1]

    def _rms_norm(
        self, x: Tensor, shape: object, weight: Tensor | None = None, eps: float | None = None
    ) -> Tensor:
        mean_square = x.square().mean(dim=-1, keepdim=True)
        x = x * self._frozen((mean_square + (eps or torch.finfo(x.dtype).eps)).rsqrt())
        return x if weight is None else x * weight

    def _layer_norm(
        self,
        x: Tensor,
        shape: object,
        weight: Tensor | None = None,
        bias: Tensor | None = None,
        eps: float = 1e-5,
    ) -> Tensor:
        x = self._rms_norm(x - x.mean(dim=-1, keepdim=True), shape, weight, eps)
        return x if bias is None else x + bias
