"""Brings a probe into any transformers model, under the names that our own model uses.

The attention function and the hooks are installed once and keep nothing. Each finds the probe of
the call that it is part of in a context variable, so threads never see one another's tensors.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from ...probe import Probe
from ...trace import site

IMPLEMENTATION = "attention_lab"


@dataclass
class Call:
    """One pass through a model. Attention sublayers are told apart by the order they run in."""

    probe: Probe
    sites: list[tuple[str, int]]  # the (kind, layer) of each one still to come
    last_output: Tensor | None = None  # stands in for the output of the last layer
    modules: list[nn.Module] = field(default_factory=list)  # those that have run
    kv_heads: int = 0


_CALL: ContextVar[Call] = ContextVar("call")


@contextmanager
def probing(call: Call) -> Iterator[Call]:
    token = _CALL.set(call)
    try:
        yield call
    finally:
        _CALL.reset(token)


def attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    position_bias: Tensor | None = None,
    **options: Any,
) -> tuple[Tensor, Tensor]:
    """softmax(scale · q kᵀ + bias) v: the arithmetic of transformers' eager attention."""
    if options.get("softcap") or options.get("s_aux") is not None:
        raise NotImplementedError("its attention caps scores or has sinks")
    call = _CALL.get()
    probe = call.probe.inside(site(*call.sites.pop(0)))
    call.modules.append(module)
    call.kv_heads = key.size(1)
    if (sharers := query.size(1) // key.size(1)) > 1:  # grouped keys and values
        key, value = key.repeat_interleave(sharers, 1), value.repeat_interleave(sharers, 1)
    q, k, v = probe("q", query), probe("k", key), probe("v", value)
    scale = q.size(-1) ** -0.5 if scaling is None else scaling
    probe("scale", torch.tensor(scale))
    scores = (q @ k.transpose(-2, -1)).mul_(scale)
    if position_bias is not None:
        scores += probe("bias", position_bias)
    if attention_mask is None:
        mask = torch.ones(1, 1, *scores.shape[2:], dtype=torch.bool)
    else:
        mask = attention_mask == 0
    if not (mask := probe("mask", mask)).all():
        scores.masked_fill_(~mask, torch.finfo(scores.dtype).min)
    weights = probe("weights", scores.softmax(dim=-1))
    return probe("heads", weights @ v).transpose(1, 2).contiguous(), weights


AttentionInterface.register(IMPLEMENTATION, attention)
AttentionMaskInterface.register(IMPLEMENTATION, eager_mask)  # or the causal mask would be lost


def record_input(module: nn.Module, name: str) -> None:
    def hook(module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        _CALL.get().probe(name, args[0] if args else kwargs["hidden_states"])

    module.register_forward_pre_hook(hook, with_kwargs=True)


def record_output(layer: nn.Module, name: str, last: bool) -> None:
    def hook(module: nn.Module, args: tuple[Any, ...], output: Any) -> Any:
        call, several = _CALL.get(), isinstance(output, tuple)
        call.probe(name, output[0] if several else output)
        if last and call.last_output is not None:
            return (call.last_output, *output[1:]) if several else call.last_output
        return output

    layer.register_forward_hook(hook)
