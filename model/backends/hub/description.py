"""Says how a transformers model is built, from its modules and from a trial run."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ...trace import SITES, site
from ..architecture import Architecture, Positions
from .trial import Layer, Step, Trial, is_linear, is_norm
from .weights import read_norm

MOST_TOKENS = 512


@dataclass(frozen=True)
class Stack:
    module: Any
    layers: nn.ModuleList


def find_stacks(network: Any, causal: bool) -> dict[str, Stack]:
    if network.config.is_encoder_decoder:
        modules = {"encoder": network.get_encoder(), "decoder": network.get_decoder()}
    else:
        modules = {"decoder" if causal else "encoder": network.base_model}
    return {name: Stack(module, _find_layers(module)) for name, module in modules.items()}


def _find_layers(stack: nn.Module) -> nn.ModuleList:
    for module in stack.modules():
        if isinstance(module, nn.ModuleList) and len(module) and list(module[0].children()):
            return module
    raise NotImplementedError("it has no stack of layers")


def describe(
    network: Any,
    stacks: dict[str, Stack],
    trial: Trial,
    layers: dict[str, Layer],
    *,
    max_tokens: int,
) -> Architecture:
    config, seen = network.config.get_text_config(), trial.tensors
    shapes = {}
    for kind, (stack, _) in SITES.items():
        if site(kind, 0) in trial.attention:
            shapes[kind] = len(trial.layers(stack)), seen[f"{site(kind, 0)}.q"].size(1)
    a_site = next(iter(trial.attention))
    options = trial.attention[a_site][1]
    last_layer = list(layers)[-1]
    d_model = seen[f"{last_layer}.output"].size(-1)
    sublayers = [sublayer for layer in layers.values() for sublayer in layer.sublayers.values()]
    norms = [read_norm(step.module) for step in trial.steps if step.layer and is_norm(step.module)]

    positions, table = find_positions(next(iter(stacks.values())).module, trial)
    if table is not None and positions != "rotary":
        max_tokens = min(max_tokens, len(table))
    # The feed-forward network is all that runs after the last W^O.
    steps = [step for step in trial.steps if step.layer == last_layer]
    last_projection = [s.projection for s in layers[last_layer].sublayers.values() if s.projection]
    feed_forward = _feed_forward(steps[steps.index(last_projection[-1]) + 1 :], d_model, config)
    return Architecture(
        shapes=shapes,
        kv_heads=options["kv_heads"],
        d_model=d_model,
        d_k=seen[f"{a_site}.q"].size(-1),
        vocab_size=len(network.get_input_embeddings().weight),
        max_tokens=min(max_tokens, getattr(config, "max_position_embeddings", None) or max_tokens),
        scale=float(seen[f"{a_site}.scale"]),
        positions=positions,
        norm_place=layers[last_layer].norm_place,
        parameters=count_parameters(network, stacks, trial, layers),
        causal="decoder" not in stacks or not seen["decoder.0.self.mask"].triu(1).any(),
        norm="rms" if norms and norms[0] and not norms[0].centred else "layer",
        readable_norms=all(s.norm and read_norm(s.norm.module) for s in sublayers),
        additive=all(sublayer.update for sublayer in sublayers),
        parallel=layers[last_layer].parallel,
        cap=options["softcap"],
        **feed_forward,
    )


def _feed_forward(steps: list[Step], d_model: int, config: Any) -> dict[str, Any]:
    names = "hidden_activation", "hidden_act", "dense_act_fn", "activation_function", "activation"
    activation = next((getattr(config, n) for n in names if getattr(config, n, None)), "gelu")
    linear = [step for step in steps if is_linear(step.module)]
    d_ff = linear[-1].input.size(-1)
    # A gate doubles what the first matrices make, whether they are stored as two or as one.
    made = sum(step.output.size(-1) for step in linear[:-1])
    return {"activation": str(activation), "d_ff": d_ff, "gated": made == 2 * d_ff}


def find_positions(stack: nn.Module, trial: Trial) -> tuple[Positions, Tensor | None]:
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
    network: nn.Module, stacks: dict[str, Stack], trial: Trial, layers: dict[str, Layer]
) -> Counter[str]:
    def inside(modules: Any) -> set[torch.nn.Parameter]:
        return {parameter for module in modules for parameter in module.parameters()}

    sublayers = [sublayer for layer in layers.values() for sublayer in layer.sublayers.values()]
    attention = [module for module, _ in trial.attention.values()]
    attention += [sublayer.projection.module for sublayer in sublayers if sublayer.projection]
    parts = {  # a parameter counts for the first part that has it
        "norms": inside(module for module in network.modules() if is_norm(module)),
        "attention": inside(attention),
        "feed_forward": inside(stack.layers for stack in stacks.values()),
        "embeddings": inside([network]),  # and what is left: the output layer
    }
    counts: Counter[str] = Counter()
    for parameter in network.parameters():
        counts[next(part for part in parts if parameter in parts[part])] += parameter.numel()
    return counts
