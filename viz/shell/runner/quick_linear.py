"""In a worker: a large model spends most of its time in linear layers, so they get quicker ones.

On x86, torch multiplies matrices with MKL. oneDNN, which comes with torch too, is as fast on
Intel's processors and twice as fast on AMD's. It needs the limits that `worker.py` sets for it.
"""

import torch
from torch import Tensor, nn

from ....model.backends.torch_private import quick_linear, quick_linear_available


class QuickLinear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if torch.is_grad_enabled() or x.dtype != torch.float32 or not x.is_cpu:
            return super().forward(x)
        return quick_linear(x, self.weight, self.bias)


def use_quick_linear(network: nn.Module) -> None:
    if quick_linear_available():
        for module in network.modules():
            if type(module) is nn.Linear:
                module.__class__ = QuickLinear
