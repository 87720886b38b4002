"""Shows the probe the logits with which a mixture of experts chooses its experts: `ffn.router`.

A router returns its choice as well as its logits. So the logits are caught where they are made,
and an edit of them changes the choice.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn
from torch.overrides import TorchFunctionMode

from .probing import CALL


def probe_routers(layers: nn.Module, experts: int, d_model: int) -> None:
    for name, module in layers.named_modules():
        shape = getattr(getattr(module, "weight", None), "shape", None)
        if name.endswith((".gate", ".router")) and shape == (experts, d_model):
            module.forward = partial(_run_router, module.forward)


def _run_router(forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with _RouterLogits():
        return forward(*args, **kwargs)


class _RouterLogits(TorchFunctionMode):
    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is not nn.functional.linear:
            return result
        call = CALL.get()
        logits = result.reshape(*call.shape[:2], -1)  # (B, n, experts)
        return call.in_layer()("ffn.router", logits).reshape(result.shape)
