"""Says how a transformers model is built, from its modules and from a trial run."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ...trace import SITES, site
from ..architecture import Architecture, LabelKind, Positions
from .trial import Layer, ModuleCall, Trial, is_linear, is_norm, same
from .weights import read_norm

MOST_TOKENS = 512


@dataclass(frozen=True)
class LayerStack:
    module: Any
    layers: nn.ModuleList


def find_stacks(network: Any, decodes: bool) -> dict[str, LayerStack]:
    config = network.config
    if config.is_encoder_decoder:
        modules = {"encoder": network.get_encoder(), "decoder": network.get_decoder()}
    elif config.get_text_config() is not config:  # the language half of a model that also sees
        modules = {"decoder": network.get_decoder()}
    else:
        modules = {"decoder" if decodes else "encoder": network.base_model}
    return {name: LayerStack(module, _find_layers(module)) for name, module in modules.items()}


def _find_layers(stack: nn.Module) -> nn.ModuleList:
    for module in stack.modules():
        if isinstance(module, nn.ModuleList) and len(module) and list(module[0].children()):
            return module
    raise NotImplementedError("it has no stack of layers")


def describe(
    network: Any,
    stacks: dict[str, LayerStack],
    trial: Trial,
    layers: dict[str, Layer],
    positions: Positions,
) -> Architecture:
    config, seen = network.config.get_text_config(), trial.tensors
    options = [options for _, options in trial.attention.values()]
    first_site, last_layer = next(iter(trial.attention)), list(layers)[-1]
    d_model = seen[f"{last_layer}.output"].size(-1)
    sublayers = [sublayer for layer in layers.values() for sublayer in layer.sublayers.values()]
    steps = [step for step in trial.steps if step.layer == last_layer]
    norms = [read_norm(step.module) for step in steps if is_norm(step.module)]
    # The feed-forward network is all that runs after the last W^O.
    projections = [s.projection for s in layers[last_layer].sublayers.values() if s.projection]
    feed_forward = steps[steps.index(projections[-1]) + 1 :]
    return Architecture(
        shapes=_shapes(trial),
        kv_heads=options[0]["kv_heads"],
        d_model=d_model,
        d_k=seen[f"{first_site}.q"].size(-1),
        vocab_size=len(network.get_input_embeddings().weight),
        max_tokens=_most_tokens(config),
        scale=float(seen[f"{first_site}.scale"]),
        positions=positions,
        norm_place=layers[last_layer].norm_place,
        parameters=_count_parameters(network, stacks, trial, layers),
        causal="decoder" not in stacks or not seen["decoder.0.self.mask"].triu(1).any(),
        norm="rms" if norms and norms[0] and not norms[0].centred else "layer",
        readable_norms=all(s.norm and read_norm(s.norm.module) for s in sublayers),
        additive=all(sublayer.update for sublayer in sublayers),
        parallel=layers[last_layer].parallel,
        activation=_activation(config),
        window=_window(config, options),
        cap=options[0]["softcap"],
        **_feed_forward(feed_forward, d_model, config),
    )


def label_kind(config: Any) -> LabelKind:
    """As transformers decides which loss to train a classifier with."""
    if config.problem_type == "multi_label_classification":
        return "independent"
    return "regression" if config.problem_type == "regression" or config.num_labels == 1 else "one"


def _most_tokens(config: Any) -> int:
    limits = [MOST_TOKENS, getattr(config, "max_position_embeddings", 0) or MOST_TOKENS]
    if getattr(config, "attention_type", None) == "block_sparse":
        # Up to this length BigBird uses full attention. Its sparse blocks cannot be probed.
        limits.append((5 + 2 * config.num_random_blocks) * config.block_size)
    return min(limits)


def _shapes(trial: Trial) -> dict[str, tuple[int, int]]:
    shapes = {}
    for kind, (stack, _) in SITES.items():
        if site(kind, 0) in trial.attention:
            layers = range(len(trial.layers(stack)))
            queries = [trial.tensors[f"{site(kind, layer)}.q"] for layer in layers]
            if any(q.shape != queries[0].shape for q in queries):
                raise NotImplementedError("its layers differ in the number or the size of heads")
            shapes[kind] = len(layers), queries[0].size(1)
    return shapes


def _activation(config: Any) -> str:
    names = "hidden_activation", "hidden_act", "dense_act_fn", "activation_function", "activation"
    found = [getattr(config, name) for name in (*names, "afn") if getattr(config, name, None)]
    return str(found[0]) if found else "gelu"  # what the families with no such setting use


def _window(config: Any, options: list[dict[str, Any]]) -> int | None:
    if "local" in getattr(config, "attention_layers", ()):
        return int(config.window_size)
    windows = [each["sliding_window"] for each in options if each.get("sliding_window")]
    if windows or getattr(config, "layer_types", None):
        return min(windows, default=None)
    return getattr(config, "sliding_window", None)


def _feed_forward(steps: list[ModuleCall], d_model: int, config: Any) -> dict[str, Any]:
    linear = [step for step in steps if is_linear(step.module)]
    for step in steps:
        # A mixture keeps the matrices of all its experts in stacks: (experts, rows, columns).
        stacked = [p for p in step.module.parameters() if p.dim() == 3]
        if stacked and hasattr(config, "num_experts_per_tok"):
            sizes = [p[0].numel() // d_model for p in stacked]
            shared = [each.input.size(-1) for each in linear if each.output.size(-1) == d_model]
            return {
                "d_ff": min(sizes),
                "gated": sum(sizes) == 3 * min(sizes),
                "experts": (config.num_experts_per_tok, len(stacked[0])),
                "shared_d_ff": shared[-1] if shared else 0,
            }
    if len(linear) < 2 or any(hasattr(step.module, "experts") for step in steps):
        raise NotImplementedError("its feed-forward network is of a kind that cannot be described")
    d_ff = linear[-1].input.size(-1)
    # A gate doubles what is made from the input, whether by two matrices or by one wide one.
    made = sum(step.output.size(-1) for step in linear[:-1] if same(step.input, linear[-2].input))
    return {"d_ff": d_ff, "gated": made == 2 * d_ff}


def _count_parameters(
    network: nn.Module, stacks: dict[str, LayerStack], trial: Trial, layers: dict[str, Layer]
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


def find_positions(
    stack: nn.Module, repeated: dict[str, Tensor]
) -> tuple[Positions, Tensor | None]:
    """The kind of position signal, and its table or its rotary frequencies.

    `repeated` is the recording of one token said several times. Wherever two of those copies
    first differ, the model has told them their positions.
    """

    def differs(part: str) -> bool:
        found = [x for name, x in repeated.items() if name.endswith(part)]
        return any(not same(x[..., 0, :], x[..., 1, :]) for x in found)

    if differs("coder.input"):
        return _added_positions(stack)
    if any(name.endswith(".bias") for name in repeated):
        learned = any("rel" in name for name, _ in stack.named_parameters())
        return ("relative" if learned else "alibi"), None
    if differs(".self.k"):
        return "rotary", _rotary_frequencies(stack)
    return "none", None


def _added_positions(stack: Any) -> tuple[Positions, Tensor | None]:
    for name, module in stack.named_modules():
        table = getattr(module, "weight", getattr(module, "weights", None))
        if table is not None and ("position" in name or name.endswith("wpe")):
            # BART and RoBERTa leave their first rows unused.
            padding = getattr(module, "padding_idx", None)
            unused = getattr(module, "offset", 0 if padding is None else padding + 1)
            fixed = getattr(stack.config, "sinusoidal_pos_embds", False)
            sinusoidal = fixed or "Sinusoidal" in type(module).__name__
            return ("sinusoidal" if sinusoidal else "learned"), table[unused:]
    return "sinusoidal", None  # with no parameters, it is worked out on the spot


def _rotary_frequencies(stack: nn.Module) -> Tensor | None:
    for name, tensor in [*stack.named_buffers(), *stack.named_parameters()]:
        if name.endswith("inv_freq"):
            return tensor
        if "embed_positions" in name:  # for each position, the angles' sines and then cosines
            return torch.atan2(*tensor[1].chunk(2))
    return None
