"""Probes the models that write attention out for themselves, such as BLOOM, MPNet and DeBERTa.

They all multiply q by kᵀ, add biases and masks, take a softmax, and multiply by v. While such a
layer runs, this takes q and k from the first product and hands back zeros, so that what reaches
the softmax is the biases and masks alone. At the second product it has everything that
`probing.attention` needs, and returns that function's result.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from .probing import attention

_PRODUCTS = {"matmul", "__matmul__", "bmm", "baddbmm"}


def take_over_attention(layer: nn.Module) -> None:
    module = _attention_module(layer)
    scales: list[float] = []  # the first run measures the one number that goes here
    module.forward = partial(_run, module.forward, module, scales)


def _attention_module(layer: nn.Module) -> nn.Module:
    """The innermost module that is named for attention."""
    found = [module for module in layer.modules() if type(module).__name__.endswith("Attention")]
    if not found:
        raise NotImplementedError("its layers have no attention")
    if any(module not in set(found[0].modules()) for module in found):
        raise NotImplementedError("it has its own code for cross attention, which cannot be probed")
    return found[-1]


def _run(
    forward: Callable[..., Any], module: nn.Module, scales: list[float], *args: Any, **kwargs: Any
) -> Any:
    watcher = _Watcher(module, scales)
    if scales:
        with watcher:
            return forward(*args, **kwargs)
    reason = "it has its own code for attention, in a form that cannot be probed"
    try:
        with torch.enable_grad(), watcher:
            result = forward(*args, **kwargs)
    except Exception as error:  # the products were not the ones that they were taken for
        raise NotImplementedError(reason) from error
    if watcher.state != "done":
        raise NotImplementedError(reason)
    return result


class _Watcher(TorchFunctionMode):
    def __init__(self, module: Any, scales: list[float]) -> None:
        super().__init__()
        self.module, self.scales = module, scales
        self.state = "before q·k"
        self.early_scale = 1.0  # some scale q or k, and not their product
        self.scaled = torch.empty(0)  # the result of that

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs, name = kwargs or {}, func.__name__
        if self.state == "before q·k" and name in _PRODUCTS:
            return self._first_product(name, args, kwargs)
        if self.state == "before softmax" and name == "softmax":
            return self._softmax(args[0])
        if self.state == "before v" and name in _PRODUCTS:
            return self._second_product(*args)
        result = func(*args, **kwargs)
        scales = name in ("mul", "div") and torch.as_tensor(args[1]).numel() == 1
        if self.state == "before q·k" and scales and args[0].dim() > 2:
            self.early_scale = float(args[1]) if name == "mul" else 1 / float(args[1])
            self.scaled = result
        return result

    def _first_product(self, name: str, args: Any, kwargs: dict[str, Any]) -> Tensor:
        q, k_transposed = (*args, *(kwargs[n] for n in ("batch1", "batch2") if n in kwargs))[-2:]
        if k_transposed is self.scaled:
            k_transposed = k_transposed / self.early_scale
        else:
            q = q / self.early_scale
        self.q, self.k = q, k_transposed.transpose(-2, -1)
        self.zeros = torch.zeros(*q.shape[:-1], self.k.size(-2), requires_grad=not self.scales)
        self.state = "before softmax"
        if name == "baddbmm":
            return kwargs.get("beta", 1) * args[0] + kwargs.get("alpha", 1) * self.zeros
        return self.zeros.clone()

    def _softmax(self, added: Tensor) -> Tensor:
        if not self.scales:  # how far a score moves when q·k moves by 1
            (slope,) = torch.autograd.grad(added.flatten()[0], self.zeros)
            self.scales.append(float(slope.flatten()[0]) * self.early_scale)
            added = added.detach()
        self.added = added
        self.state = "before v"
        return added

    def _second_product(self, weights: Tensor, v: Tensor) -> Tensor:
        heads = self.module.num_heads if self.added.dim() == 3 else self.added.size(1)
        q, k, v, added = (  # some keep the batch and the heads on one axis
            x.reshape(-1, heads, *x.shape[-2:]) for x in (self.q, self.k, v, self.added)
        )
        self.state = "done"
        output, _ = attention(self.module, q, k, v, added, self.scales[0])
        return output.transpose(1, 2).reshape(*weights.shape[:-1], -1)
