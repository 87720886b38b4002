"""Brings a probe into any transformers model, under the names that our own model uses.

The attention function and the hooks are installed once and keep nothing. Each finds the probe of
the call that it is part of in a context variable, so threads never see one another's tensors.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedConfig
from transformers.masking_utils import eager_mask

from ...probe import Probe

IMPLEMENTATION = "attention_lab"
_HIDDEN = -5000  # models hide a key by adding anything from −10,000 to −∞ to its score


@dataclass
class Call:
    """One pass through a model, and how far it has got.

    Layers are numbered as they run, since a model such as ALBERT runs one module many times.
    """

    probe: Probe
    stacks: list[str]  # those that have yet to look up their token embeddings
    first_layers: Mapping[str, int] = field(default_factory=dict)  # earlier ones are skipped
    position: int | None = None  # the only one for which logits are wanted
    # The stacks whose layers return more than their output, such as T5's position bias.
    hands_on: set[str] = field(default_factory=set)
    stack: str = ""
    layer: int = -1
    shape: tuple[int, ...] = ()  # of this layer's input: (B, n, d_model)
    attended: int = 0  # attention sublayers that have run in this layer
    handed_on: tuple[Any, ...] = ()  # what the last layer returned beside its output
    on_attention: Callable[..., None] | None = None  # told of each, during the trial run

    def in_layer(self) -> Probe:
        return self.probe.inside(f"{self.stack}.{self.layer}")

    def next_attention(self) -> Probe:
        """A layer's first attention is self-attention, and its second is cross attention."""
        self.attended += 1
        return self.in_layer().inside("self" if self.attended == 1 else "cross")


CALL: ContextVar[Call] = ContextVar("call")


@contextmanager
def probing(call: Call) -> Iterator[Call]:
    token = CALL.set(call)
    try:
        yield call
    finally:
        CALL.reset(token)


def attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    position_bias: Tensor | None = None,
    softcap: float | None = None,
    **options: Any,
) -> tuple[Tensor, Tensor]:
    """softmax(scale · q kᵀ + bias) v: the arithmetic of transformers' eager attention."""
    call = CALL.get()
    probe = call.next_attention()
    if call.on_attention:
        call.on_attention(module, query, kv_heads=key.size(1), softcap=softcap, **options)
    if (sharers := query.size(1) // key.size(1)) > 1:  # grouped keys and values
        key, value = key.repeat_interleave(sharers, 1), value.repeat_interleave(sharers, 1)
    scale = query.size(-1) ** -0.5 if scaling is None else scaling
    if scale == 1 and getattr(module, "scales_q_early", False):  # the trial run finds that out
        scale = query.size(-1) ** -0.5
        query = query / scale
    mask, bias = _mask_and_bias(attention_mask, position_bias, query.size(2), key.size(2))

    q, k, v = probe("q", query), probe("k", key), probe("v", value)
    scores = (q @ k.transpose(-2, -1)).mul_(probe("scale", torch.tensor(scale)))
    if softcap is not None:
        scores = softcap * torch.tanh(scores / softcap)
    if bias is not None:
        scores += probe("bias", bias.expand(-1, *scores.shape[1:]))
    if not (mask := probe("mask", mask)).all():
        scores.masked_fill_(~mask, torch.finfo(scores.dtype).min)
    weights = probe("weights", scores.softmax(dim=-1))
    return probe("heads", weights @ v).transpose(1, 2).contiguous(), weights


def _mask_and_bias(
    added: Tensor | None, bias: Tensor | None, queries: int, keys: int
) -> tuple[Tensor, Tensor | None]:
    """A model's "mask" is added to the scores, and some put a position bias into it too."""
    if added is None:
        return torch.ones(1, 1, queries, keys, dtype=torch.bool), bias
    mask = added > _HIDDEN
    if (rest := added.where(mask, 0)).any():
        bias = rest if bias is None else bias + rest
    return mask, bias


def accepts_our_attention(layer: nn.Module) -> bool:
    """Whether the layer's code looks its attention function up by name."""
    files = {inspect.getmodule(type(module)) for module in layer.modules()}
    return any(hasattr(file, "ALL_ATTENTION_FUNCTIONS") for file in files)


def use_attention(network: nn.Module, implementation: str) -> None:
    AttentionInterface.register(IMPLEMENTATION, attention)
    AttentionMaskInterface.register(IMPLEMENTATION, eager_mask)  # or the causal mask would be lost
    for module in network.modules():
        if isinstance(config := getattr(module, "config", None), PreTrainedConfig):
            config._attn_implementation = implementation


def probe_layer(layer: nn.Module, stack: str) -> None:
    layer.forward = partial(_run_layer, layer.forward, stack)


def _run_layer(forward: Callable[..., Any], stack: str, *args: Any, **kwargs: Any) -> Any:
    """Probe a layer's input and output, or skip the layer."""
    call = CALL.get()
    if call.stack != stack:
        call.stack, call.layer = stack, -1
    call.layer += 1
    call.attended = 0
    probe = call.in_layer()

    x = args[0] if args else kwargs.pop("hidden_states")
    call.shape = x.shape
    if call.layer == 0:
        x = call.probe(f"{stack}.input", x)
    makes_what_others_need = call.layer == 0 and stack in call.hands_on
    if makes_what_others_need or call.layer >= call.first_layers.get(stack, 0):
        x = forward(probe("input", x), *args[1:], **kwargs)
        if not isinstance(x, Tensor):
            call.hands_on.add(stack)
            x, call.handed_on = x[0], tuple(x[1:])
    x = probe("output", x)
    return (x, *call.handed_on) if stack in call.hands_on else x


Swap = Callable[[Call, Tensor], Tensor]


def swap_input(module: nn.Module, swap: Swap) -> None:
    def hook(_: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if args:
            return (swap(CALL.get(), args[0]), *args[1:]), kwargs
        return args, kwargs | {"hidden_states": swap(CALL.get(), kwargs["hidden_states"])}

    module.register_forward_pre_hook(hook, with_kwargs=True)


def swap_output(module: nn.Module, swap: Swap) -> None:
    def hook(_: nn.Module, args: tuple[Any, ...], output: Any) -> Any:
        if isinstance(output, Tensor):
            return swap(CALL.get(), output)
        return (swap(CALL.get(), output[0]), *output[1:])

    module.register_forward_hook(hook)


def in_layer(name: str) -> Swap:
    """Show the probe a tensor as `name` in whichever layer is running."""

    def swap(call: Call, x: Tensor) -> Tensor:
        full_name = f"{call.stack}.{call.layer}.{name}"
        if not call.probe.touches(full_name):
            return call.probe(full_name, x)
        # OPT puts the batch and the tokens on one axis, and Falcon goes on to write in place.
        return call.probe(full_name, x.reshape(call.shape)).reshape(x.shape).clone()

    return swap


def named(name: str) -> Swap:
    return lambda call, x: call.probe(name, x)


def after_layer(layer: int, name: str) -> Swap:
    return lambda call, x: call.probe(name, x) if call.layer == layer else x


def token_embedding(call: Call, x: Tensor) -> Tensor:
    """Two stacks may share one table, so the order of the look-ups tells them apart."""
    return call.probe(f"{call.stacks.pop(0)}.embedding", x) if call.stacks else x


def wanted_position(call: Call, x: Tensor) -> Tensor:
    return x if call.position is None or x.dim() < 3 else x[:, [call.position]]
