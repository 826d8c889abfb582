"""The encoded documents, as a decoder reads them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from cofactbench.decoding.layers import KeysValues, Layer, as_bias
from cofactbench.decoding.scorer import Survivors


@dataclass
class Memory:
    """Held once per document: all rows of a document are folded into the query axis.

    `restrict` maps scores before the softmax, [D, H, Q, S], and the number of unpadded positions, [D], to the
    positions that stay visible. The attention of each document's first `watched` queries is summed in `attention`.
    """

    states: Tensor  # [D, S, d]
    present: Tensor | None  # [D, S], or None where nothing is padded
    restrict: Callable[[Tensor, Tensor], Tensor] | None = None
    watched: int = 0
    attention: Tensor | None = field(default=None, init=False)  # [D, watched, S], over layers, mean over heads
    _projected: dict[int, KeysValues] | None = field(default=None, init=False)
    _bias: Tensor | None = field(default=None, init=False)

    def keep_projections(self) -> None:
        """Project keys and values once, for a decoder that reads this memory at every step."""
        self._projected = {}

    def hide(self, positions: Tensor) -> None:
        """Until the next call or retirement, keep these positions, [D, 1 or Q, S], from cross-attention."""
        visible = ~positions if self.present is None else ~positions & self.present[:, None]
        self._bias = as_bias(visible[:, None], self.states.dtype)

    def read(self, queries: Tensor, layer: Layer, training: bool) -> Tensor:
        """Cross-attention for [R, Q, H * c], where a document's rows are adjacent."""
        keys, values = self._keys_values(layer)
        (folded,) = layer.heads.split(queries.reshape(len(keys), -1, queries.shape[-1]))
        if self._bias is None and self.present is not None:
            self._bias = as_bias(self.present[:, None, None], queries.dtype)
        bias = self._bias
        if self.restrict:
            with torch.no_grad():
                lengths = keys.new_full([len(keys)], keys.shape[2], dtype=torch.long)
                lengths = lengths if self.present is None else self.present.sum(1)
                narrowed = as_bias(self.restrict(layer.heads.scores(folded, keys, bias), lengths), queries.dtype)
            bias = narrowed if bias is None else narrowed + bias
        if self.watched:
            rows = slice(self.watched)
            scores = layer.heads.scores(folded[:, :, rows], keys, None if bias is None else bias[:, :, rows])
            weights = scores.softmax(-1).mean(1)
            self.attention = weights if self.attention is None else self.attention + weights
        return layer.heads.attend(folded, keys, values, bias, training).reshape(queries.shape)

    def retire(self, survivors: Survivors) -> None:
        self.states = survivors(self.states)
        self.present = None if self.present is None else survivors(self.present)
        self._bias = None
        if self._projected:
            self._projected = {key: (survivors(k), survivors(v)) for key, (k, v) in self._projected.items()}

    def _keys_values(self, layer: Layer) -> KeysValues:
        if self._projected and id(layer) in self._projected:
            return self._projected[id(layer)]
        assert layer.cross
        keys, values = layer.heads.split(layer.cross.keys_values(self.states), 2)
        if self._projected is not None:
            keys, values = self._projected[id(layer)] = keys.contiguous(), values.contiguous()
        return keys, values
