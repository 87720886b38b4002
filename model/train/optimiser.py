"""The optimiser and its learning rate (§5.3), and one step of training."""

from functools import partial
from typing import Any

import torch
from torch import nn

from ..modern import ModernTransformer
from ..store.checkpoint import Network
from ..teacher_forcing import Batch, batch_loss

Optimisers = dict[str, torch.optim.Optimizer]  # each has its own share of the parameters


def paper_rate(step: int, d_model: int = 512, warmup: int = 4000) -> float:
    """§5.3, equation 3: a linear rise, then a fall with the inverse square root of the step."""
    return float(d_model**-0.5 * min(step**-0.5, step * warmup**-1.5))


def linear_rate(step: int, steps: int, peak: float, warmup: float) -> float:
    """Ours: a linear rise over the `warmup` share of the run, then a linear fall towards 0."""
    rise = max(1, round(warmup * steps))
    return peak * min(step / rise, (steps + 1 - step) / (steps + 1 - rise))


def has_bfloat16(device: str) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulated, it is far slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def make_optimisers(network: Network, muon: bool = False) -> Optimisers:
    """§5.3's Adam, with weight decay on the matrices. A group's `share` scales its learning rate.

    Today's network learns in fewer steps with Muon (Jordan et al. 2024) on its blocks' matrices.
    Muon works in bfloat16, so `muon` is for runs that do.
    """
    matrices = [p for p in network.parameters() if p.dim() > 1]
    vectors = [p for p in network.parameters() if p.dim() == 1]
    adam = partial(torch.optim.AdamW, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    if not isinstance(network, ModernTransformer):
        groups: list[dict[str, Any]] = [
            {"params": matrices},
            {"params": vectors, "weight_decay": 0.0},
        ]
        return {"adam": adam(groups)}
    table, *matrices = matrices
    others = adam(
        [
            {"params": [table], "weight_decay": 0.01, "share": 4 / 3},
            {"params": vectors, "weight_decay": 0.0, "share": 1 / 3},
        ]
    )
    if muon:
        for_matrices = torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
        return {"adam": others, "muon": for_matrices}
    return {"adam": others, "adam_for_matrices": adam([{"params": matrices, "share": 1 / 2}])}


def train_step(
    network: Network,
    optimisers: Optimisers,
    batch: Batch,
    rate: float,
    epsilon: float,
    rng: torch.Generator | None,
    *,
    bfloat16: bool = False,
) -> float:
    """Batch → loss → gradients → new weights. Returns the loss.

    With `bfloat16`, matrix products use 16 bits. The weights and Adam's state keep their 32.
    """
    with torch.autocast(batch.expected.device.type, torch.bfloat16, enabled=bfloat16):
        loss = batch_loss(network, batch, epsilon, rng)
    network.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    for optimiser in optimisers.values():
        for group in optimiser.param_groups:
            group["lr"] = rate * group.get("share", 1)
        optimiser.step()
    return loss.item()
