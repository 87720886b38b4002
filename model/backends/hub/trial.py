"""Watches a transformers model run once, to find the modules that play each part in it.

A part is known by the tensors that go in and out, and not by the model's family.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from ...probe import Probe
from ..architecture import NormPlace
from .probing import Call, probing


@dataclass(frozen=True, eq=False)
class ModuleCall:
    """One call of one module."""

    module: Any
    input: Tensor
    output: Tensor
    layer: str  # such as `decoder.2`; empty outside the layers
    attended: int  # attention sublayers of that layer that had run when it returned


@dataclass
class Trial:
    steps: list[ModuleCall] = field(default_factory=list)  # in the order in which they returned
    tensors: dict[str, Tensor] = field(default_factory=dict)  # by probe name
    # For each attention sublayer, such as `decoder.2.cross`, its module and its options.
    attention: dict[str, tuple[Any, dict[str, Any]]] = field(default_factory=dict)
    hands_on: set[str] = field(default_factory=set)  # as in `Call`

    def layers(self, stack: str) -> list[str]:
        names = [name.removesuffix(".self") for name in self.attention if name.endswith(".self")]
        return [name for name in names if name.startswith(stack)]


@dataclass(frozen=True, eq=False)
class Sublayer:
    projection: ModuleCall | None  # W^O; the feed-forward network has none
    update: ModuleCall | None  # the module whose output is added to the residual stream
    norm: ModuleCall | None


@dataclass(frozen=True, eq=False)
class Layer:
    sublayers: dict[str, Sublayer]  # "self", perhaps "cross", and "ffn"
    norm_place: NormPlace
    parallel: bool = False


def watch(network: nn.Module, run: Callable[[Probe], Tensor]) -> tuple[Trial, Tensor]:
    """Call `run`, and return what happened along with its result."""
    call = Call(Probe(record=True), [])
    trial = Trial(tensors=call.probe.tensors, hands_on=call.hands_on)

    def on_attention(module: Any, q: Tensor, **options: Any) -> None:
        if call.attended > 2 or (call.attended == 2 and call.stack != "decoder"):
            raise NotImplementedError("a layer holds more attention than the usual sublayers")
        if options.get("s_aux") is not None:
            raise NotImplementedError("its attention has sinks, so its rows do not sum to 1")
        sublayer = "self" if call.attended == 1 else "cross"
        trial.attention[f"{call.stack}.{call.layer}.{sublayer}"] = module, options
        # OPT divides q by √d_k as soon as it is made, and then asks for unscaled attention.
        unscaled = q.norm()[None] * q.size(-1) ** 0.5
        made = [step.output for step in trial.steps if step.module in set(module.modules())]
        module.scales_q_early = any(same(each.norm()[None], unscaled) for each in made)

    def on_return(module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        x, y = _first_tensor([*args, *kwargs.values()]), _first_tensor(output)
        layer = f"{call.stack}.{call.layer}"
        if not call.stack or f"{layer}.output" in trial.tensors:
            layer = ""
        if x is not None and y is not None and x.dim() > 0 and y.dim() > 0:
            # Copies, since a later module may write in place.
            trial.steps.append(
                ModuleCall(module, x.detach().clone(), y.detach().clone(), layer, call.attended)
            )

    call.on_attention = on_attention
    hooks = [m.register_forward_hook(on_return, with_kwargs=True) for m in network.modules()]
    with probing(call):
        result = run(call.probe)
    for hook in hooks:
        hook.remove()
    inputs = [name.removesuffix(".input") for name in trial.tensors if name.endswith(".input")]
    if any(f"{name}.self" not in trial.attention for name in inputs if name[-1].isdigit()):
        raise NotImplementedError("some of its layers lack the usual softmax attention")
    return trial, result


def _first_tensor(value: Any) -> Tensor | None:
    if isinstance(value, tuple | list):
        return next((each for each in value if isinstance(each, Tensor)), None)
    return value if isinstance(value, Tensor) else None


def is_norm(module: nn.Module) -> bool:
    return "Norm" in type(module).__name__


def is_linear(module: nn.Module) -> bool:
    return isinstance(module, nn.Linear | Conv1D)


def same(a: Tensor, b: Tensor, tolerance: float = 1e-5) -> bool:
    """Equal but for rounding. Some models flatten the batch and the tokens into one axis."""
    if a.numel() != b.numel() or a.size(-1) != b.size(-1) or a.dtype != b.dtype:
        return False
    return bool((a.flatten() - b.flatten()).abs().max() <= tolerance * b.abs().max())


def norm_of(x: Tensor, steps: Iterable[ModuleCall]) -> ModuleCall | None:
    """The norm that was applied to x, if any was."""
    return next((step for step in steps if is_norm(step.module) and same(step.input, x)), None)


def read_layer(trial: Trial, name: str) -> Layer:
    """Follow the residual stream through a layer. A guess stands only if the sums come out."""
    steps = [step for step in trial.steps if step.layer == name]
    projections = {}
    for count, sublayer in enumerate(["self", "cross"], start=1):
        if f"{name}.{sublayer}" in trial.attention:  # W^O is the first matrix after attention
            after = [step for step in steps if step.attended == count and is_linear(step.module)]
            projections[sublayer] = after[0]
    x, output = trial.tensors[f"{name}.input"], trial.tensors[f"{name}.output"]
    if any(step.output.size(-1) != x.size(-1) for step in projections.values()):
        raise NotImplementedError("its attention writes to a bottleneck, not the residual stream")
    unknown = {sublayer: Sublayer(step, None, None) for sublayer, step in projections.items()}
    return (
        _as_post_norm(steps, projections, x, output)
        or _as_plain_sum(steps, projections, x, output)
        or Layer(unknown, "pre" if norm_of(x, steps) else "other")
    )


def _as_post_norm(
    steps: list[ModuleCall], projections: dict[str, ModuleCall], x: Tensor, output: Tensor
) -> Layer | None:
    sublayers = {}
    for name, projection in projections.items():
        norm = norm_of(x + projection.output, steps)
        if norm is None:
            return None
        sublayers[name] = Sublayer(projection, projection, norm)
        x = norm.output.view_as(x)
    norm = [step for step in steps if is_norm(step.module)][-1]
    update = _update_between(x, norm.input, steps)
    if update is None or not same(norm.output, output):
        return None
    return Layer(sublayers | {"ffn": Sublayer(None, update, norm)}, "post")


def _as_plain_sum(
    steps: list[ModuleCall], projections: dict[str, ModuleCall], x: Tensor, output: Tensor
) -> Layer | None:
    """Every layout in which the residual stream itself is never normalised."""
    sublayers, layer_input = {}, x
    for name, projection in projections.items():
        before, after = norm_of(x, steps), norm_of(projection.output, steps)
        update = after or projection
        sublayers[name] = Sublayer(projection, update, before or after)
        x = x + update.output
    last = _update_between(x, output, steps)
    if last is None:
        return None
    norm = norm_of(x, steps) or (last if is_norm(last.module) else None)
    parallel = norm is None and before is not None
    if parallel:  # its own norm of the layer's input, or the one that attention has
        norm = norm_of(layer_input, reversed(steps))
    place: NormPlace = "other"
    if before:
        place = "both" if after else "pre"
    elif after:
        place = "update"
    return Layer(sublayers | {"ffn": Sublayer(None, last, norm)}, place, parallel)


def _update_between(x: Tensor, total: Tensor, steps: list[ModuleCall]) -> ModuleCall | None:
    """The last module whose output, added to x, gives the total."""
    runs = Counter(step.module for step in steps)
    for step in reversed(steps):
        if runs[step.module] > 1:  # such as one dropout for two sublayers: a hook would catch both
            continue
        fits = step.output.numel() == x.numel() and step.output.size(-1) == x.size(-1)
        if fits and same(x + step.output.view_as(x), total):
            return step
    return None


def last_norm(trial: Trial, stack: str) -> ModuleCall | None:
    """The norm that a stack applies to its last layer's output."""
    output = trial.tensors[f"{trial.layers(stack)[-1]}.output"]
    return norm_of(output, [step for step in trial.steps if not step.layer])


def matrix(linear: Any) -> Tensor:
    """(inputs, outputs), however the layer stores it."""
    return torch.as_tensor(linear.weight if isinstance(linear, Conv1D) else linear.weight.T)
