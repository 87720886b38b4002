"""Works out how a transformers model is built by watching it run, so no model needs own code."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from ..architecture import Positions
from .probing import Call


@dataclass(frozen=True)
class Stack:
    module: Any
    layers: nn.ModuleList


def find_stacks(network: Any) -> dict[str, Stack]:
    config = network.config
    if config.is_encoder_decoder:
        modules = {"encoder": network.get_encoder(), "decoder": network.get_decoder()}
    else:
        modules = {"decoder" if network.can_generate() else "encoder": network.base_model}
    return {
        name: Stack(module, next(m for m in module.modules() if isinstance(m, nn.ModuleList)))
        for name, module in modules.items()
    }


class ProjectionFinder:
    """W^O is the first linear layer to run after each attention."""

    def __init__(self, network: nn.Module, call: Call) -> None:
        self.found: list[nn.Module] = []
        self._call = call
        linear = [m for m in network.modules() if isinstance(m, nn.Linear | Conv1D)]
        self._hooks = [module.register_forward_pre_hook(self._notice) for module in linear]

    def _notice(self, module: nn.Module, args: object) -> None:
        if len(self.found) < len(self._call.modules):
            self.found.append(module)

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()


def matrix(linear: Any) -> Tensor:
    """(inputs, outputs), however the layer stores it."""
    weight: Tensor = linear.weight
    return weight if isinstance(linear, Conv1D) else weight.T


def feed_forward_width(layer: nn.Module) -> int:
    """The feed-forward network ends a layer, so the last matrix has a row for each hidden unit."""
    return len(matrix([m for m in layer.modules() if isinstance(m, nn.Linear | Conv1D)][-1]))


def find_positions(stack: nn.Module) -> tuple[Positions, Tensor | None]:
    """The kind of position signal, and its table or its rotary frequencies."""
    for name, module in stack.named_modules():
        if isinstance(frequencies := getattr(module, "inv_freq", None), Tensor):
            return "rotary", frequencies
        if "relative_attention_bias" in name:
            return "relative", None
        if isinstance(module, nn.Embedding) and ("position" in name or name.endswith("wpe")):
            # BART and RoBERTa leave their first rows unused.
            unused = 0 if module.padding_idx is None else module.padding_idx + 1
            table = module.weight[getattr(module, "offset", unused) :]
            return ("sinusoidal" if "Sinusoidal" in type(module).__name__ else "learned"), table
    return "none", None


def count_parameters(
    network: nn.Module, stacks: dict[str, Stack], attention: list[nn.Module]
) -> Counter[str]:
    """`attention` holds the attention modules and their output projections."""

    def inside(modules: Any) -> set[torch.nn.Parameter]:
        return {parameter for module in modules for parameter in module.parameters()}

    parts = {
        "norms": inside(m for m in network.modules() if type(m).__name__.endswith("Norm")),
        "attention": inside(attention),
        "feed_forward": inside(stack.layers for stack in stacks.values()),
        "embeddings": inside([network]),  # and what is left: the output layer
    }
    counts: Counter[str] = Counter()
    for parameter in network.parameters():
        counts[next(part for part in parts if parameter in parts[part])] += parameter.numel()
    return counts
