"""The parameters of a transformers model, found through its trial run."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...trace import site
from ..architecture import Architecture
from ..weights import NormWeights, Weights
from .trial import Layer, ModuleCall, Trial, is_linear, last_norm, matrix, same


class HubWeights(Weights):
    def __init__(
        self,
        network: Any,
        info: Architecture,
        trial: Trial,
        layers: dict[str, Layer],
        positions: Tensor | None,
    ) -> None:
        self._network, self._info, self._positions = network, info, positions
        self._projections: dict[str, Any] = {}
        self._norms: dict[str, Any] = {}
        for layer_name, layer in layers.items():
            for name, sublayer in layer.sublayers.items():
                if sublayer.projection:
                    self._projections[f"{layer_name}.{name}"] = sublayer.projection.module
                if sublayer.norm:
                    self._norms[f"{layer_name}.{name}"] = sublayer.norm.module
        for stack in ("encoder", "decoder"):
            if stack in info.shapes and (norm := last_norm(trial, stack)):
                self._norms[stack] = norm.module
        self._head = _linear_head(network, trial, "decoder" if info.has_decoder else "encoder")

    def embedding_table(self) -> np.ndarray:
        return self._network.get_input_embeddings().weight.numpy()

    def position_table(self, length: int) -> np.ndarray | None:
        if self._positions is None:
            return None
        if self._info.positions == "rotary":
            return torch.outer(torch.arange(length).float(), self._positions).cos().numpy()
        return self._positions[:length].numpy()

    def output_projection(self, kind: str, layer: int) -> np.ndarray:
        w_o = matrix(self._projections[site(kind, layer)]).numpy()
        return w_o.reshape(self._info.shapes[kind][1], -1, self._info.d_model)

    def output_bias(self, kind: str, layer: int) -> np.ndarray:
        return _bias(self._projections[site(kind, layer)]).numpy()

    def norm(self, name: str) -> NormWeights | None:
        return read_norm(self._norms[name]) if name in self._norms else None

    def unembedding(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self._head is None:
            return None
        module, factor, bias = self._head
        weight = matrix(module).T.numpy()
        return (weight if factor == 1 else factor * weight), bias.numpy()


def _bias(linear: Any) -> Tensor:
    return torch.zeros(matrix(linear).size(1)) if linear.bias is None else linear.bias


def _linear_head(network: Any, trial: Trial, stack: str) -> tuple[Any, float, Tensor] | None:
    """The output layer, the factor on its input and its bias, if those alone give the logits."""
    head = [step for step in trial.steps if is_linear(step.module)][-1]
    end: ModuleCall | None = last_norm(trial, stack)
    x = end.output if end else trial.tensors[f"{trial.layers(stack)[-1]}.output"]
    capped = getattr(network.config, "final_logit_softcapping", None)
    if head.layer or capped or "logits" not in trial.tensors or head.input.shape != x.shape:
        return None
    logits = trial.tensors["logits"]
    bias = _bias(head.module) + getattr(network, "final_logits_bias", torch.zeros(1, 1))[0]
    plain = (x @ matrix(head.module))[:, -logits.size(1) :]  # a classifier reads the last token
    factor = float(((logits - bias).double() * plain).sum() / plain.double().square().sum())
    if abs(factor - 1) < 1e-5:
        factor = 1.0
    return (head.module, factor, bias) if same(factor * plain + bias, logits) else None


@torch.no_grad()
def read_norm(module: Any) -> NormWeights | None:
    """Measured, since models store a gain in different ways: Gemma's weight is the gain less 1."""
    weight = getattr(module, "weight", None)
    eps = getattr(module, "eps", None) or getattr(module, "variance_epsilon", None)
    shape: Any = getattr(module, "normalized_shape", ()) if weight is None else weight.shape
    if eps is None or len(shape) != 1 or shape[0] % 2:
        return None
    # These two vectors have mean 0 and mean square 1, so the norm only applies its gain and bias.
    signs = torch.tensor([1.0, -1.0]).repeat(shape[0] // 2)
    plus, minus, shifted = type(module).forward(module, torch.stack([signs, -signs, signs + 1]))
    gain = (plus - minus) / 2 * signs * (1 + eps) ** 0.5
    return NormWeights(gain.numpy(), ((plus + minus) / 2).numpy(), eps, centred=same(shifted, plus))
