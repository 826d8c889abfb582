"""Linear layers: side by side as one product, and for inference packed once."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.activations import ACT2FN

# The activations that oneDNN applies as it writes a product: its name for each, and the variant.
_FUSED = {
    "none": ("none", ""),
    "relu": ("relu", ""),
    "gelu": ("gelu", "none"),
    "gelu_new": ("gelu", "tanh"),
}
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": torch.relu_,
    "gelu_new": lambda x: F.gelu(x, approximate="tanh"),
}


def _packable(weight: Tensor) -> bool:
    if weight.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    return weight.dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


class Projection:
    """`activation(x @ W.T + b)` for several `nn.Linear` of one input, their outputs joined.

    A frozen one copies the weights. One that is not reads the layers at each call, so gradients reach them.
    """

    def __init__(self, *layers: nn.Linear, frozen: bool, activation: str = "none") -> None:
        self._layers = layers
        self._activate = _ACTIVATIONS.get(activation) or ACT2FN[activation]
        self._frozen: tuple[Tensor, Tensor | None] | None = None
        self._fused: tuple[str, str] | None = None
        if frozen:
            with torch.no_grad():
                weight, bias = self._weights()
                if activation in _FUSED and _packable(weight):
                    self._fused = _FUSED[activation]
                    weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 256)
            self._frozen, self._layers = (weight, bias), ()

    def __call__(self, x: Tensor) -> Tensor:
        weight, bias = self._frozen or self._weights()
        if self._fused:
            y: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, self._fused[0], [], self._fused[1])
            return y
        return self._activate(F.linear(x, weight, bias))

    def _weights(self) -> tuple[Tensor, Tensor | None]:
        first = self._layers[0]
        if len(self._layers) == 1:
            return first.weight, first.bias
        bias = None if first.bias is None else torch.cat([layer.bias for layer in self._layers])
        return torch.cat([layer.weight for layer in self._layers]), bias
