"""Parts of a model that can be switched off for one call, as edits for a probe.

A head is named `kind.layer.head`, such as `cross.2.5`. The other names are in `available`.
"""

import math
from collections.abc import Callable, Collection

import torch
from torch import Tensor

from ..backends.architecture import Architecture
from ..errors import LabError
from ..trace import site
from ..transformer import causal_mask

Off = frozenset[str]  # the names of what is switched off


def head_names(info: Architecture) -> list[str]:
    return [
        f"{kind}.{layer}.{head}"
        for kind, (layers, heads) in info.shapes.items()
        for layer in range(layers)
        for head in range(heads)
    ]


def residual_names(info: Architecture) -> list[str]:
    if not info.open_blocks:
        return []
    layers = range(info.shapes["encoder"][0])
    sublayers = {"encoder": ["self", "ffn"], "decoder": ["self", "cross", "ffn"]}
    return [f"{s}.{n}.{part}.residual" for s in sublayers for n in layers for part in sublayers[s]]


def feed_forward_names(info: Architecture) -> list[str]:
    sites = [name.removesuffix(".residual") for name in residual_names(info)]
    return [f"{name}.update" for name in sites if name.endswith(".ffn")]


def available(info: Architecture) -> set[str]:
    whole_model = {
        "padding_mask": True,
        "causal_mask": info.has_decoder and info.causal,
        "score_scale": info.scaled,
        "cross_attention": info.translates,
        "embedding_scale": info.open_blocks,
        "positions": info.open_blocks and info.positions != "none",  # the encoder's only
    }
    parts = [name for name, present in whole_model.items() if present]
    return {*parts, *head_names(info), *residual_names(info), *feed_forward_names(info)}


def edits_for(
    info: Architecture, off: Collection[str], real_targets: Tensor | None = None
) -> dict[str, Callable[[Tensor], Tensor]]:
    """`real_targets`, (B, T), is false on the decoder's padding, if there is any."""
    edits: dict[str, Callable[[Tensor], Tensor]] = {}
    if not off:
        return edits
    if unknown := set(off) - available(info):
        raise LabError(f"this model has no part called {min(unknown)} to switch off")
    for kind, (layers, heads) in info.shapes.items():
        for layer in range(layers):
            name = site(kind, layer)
            keep = torch.tensor([f"{kind}.{layer}.{head}" not in off for head in range(heads)])
            if kind == "cross" and "cross_attention" in off:
                keep[:] = False
            if not keep.all():
                edits[f"{name}.heads"] = keep[:, None, None].mul
            if "score_scale" in off:  # undoing the scale in q undoes it in q·k
                edits[f"{name}.q"] = lambda q: q / info.scale
            if "padding_mask" in off or "causal_mask" in off:
                causal = kind == "decoder" and info.causal and "causal_mask" not in off
                real = real_targets if kind == "decoder" and "padding_mask" not in off else None
                if kind == "decoder" or "padding_mask" in off:
                    edits[f"{name}.mask"] = _mask_edit(causal, real)
    if "positions" in off:
        edits["encoder.positions"] = torch.zeros_like
    if "embedding_scale" in off:
        edits["encoder.scaled"] = edits["decoder.scaled"] = lambda x: x / math.sqrt(info.d_model)
    return edits | {name: torch.zeros_like for name in off if name.endswith(("residual", "update"))}


def _mask_edit(causal: bool, real: Tensor | None) -> Callable[[Tensor], Tensor]:
    def edit(mask: Tensor) -> Tensor:
        allowed = torch.ones_like(mask)
        if causal:  # the last rows only, when earlier keys are being reused
            allowed = allowed & causal_mask(mask[:, 0, 0])[-mask.size(2) :]
        return allowed if real is None else allowed & real[:, None, None, :]

    return edit
