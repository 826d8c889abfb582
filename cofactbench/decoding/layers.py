"""A transformer layer, as PEGASUS, BART and T5 all have it.

Shapes: D documents, S source tokens, R rows, Q queries, N keys, H heads, d the model's width.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cofactbench.decoding.projection import Projection
from cofactbench.hardware import has_amx

Transform: TypeAlias = Callable[[Tensor], Tensor]
KeysValues: TypeAlias = tuple[Tensor, Tensor]

_SCORES_IN_CACHE = 2**21


def as_bias(visible: Tensor, dtype: torch.dtype) -> Tensor:
    """A mask to add to attention scores."""
    return torch.zeros(visible.shape, dtype=dtype, device=visible.device).masked_fill_(~visible, -torch.inf)


def dropout(x: Tensor, share: float, training: bool) -> Tensor:
    """On a CPU the mask comes from NumPy's bits, seeded by torch, whose own sampler takes a fifth of a step."""
    if not training or not share:
        return x
    if x.device.type != "cpu":
        return F.dropout(x, share)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(x.numel() // 4 + 1).view(np.uint16)
    kept = torch.from_numpy((bits[: x.numel()] >= round(share * 2**16)).view(np.uint8)).view(x.shape)
    return (x * kept.to(x.dtype)).mul_(1 / (1 - share))


@dataclass(frozen=True)
class Heads:
    count: int
    scale: float
    dropout: float

    def split(self, x: Tensor, parts: int = 1) -> tuple[Tensor, ...]:
        """[R, Q, parts * H * c] as `parts` views of [R, H, Q, c]."""
        return x.reshape(*x.shape[:2], parts, self.count, -1).permute(2, 0, 3, 1, 4).unbind()

    def scores(self, queries: Tensor, keys: Tensor, bias: Tensor | None) -> Tensor:
        """Attention before the softmax: [R, H, Q, N], float32."""
        scores = (queries @ keys.mT).float() * self.scale
        return scores if bias is None else scores + bias

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, training: bool) -> Tensor:
        share = self.dropout if training else 0.0
        if not queries.is_cpu or not (share or (queries.dtype == torch.bfloat16 and not has_amx())):
            mixed = F.scaled_dot_product_attention(queries, keys, values, bias, share, scale=self.scale)
            return mixed.transpose(1, 2).flatten(2)
        # torch's fused CPU kernel has no dropout, and without AMX it multiplies bfloat16 at half the speed.
        size, pieces = max(1, _SCORES_IN_CACHE // (queries[0, ..., 0].numel() * keys.shape[2])), []
        rows = [x.split(size) for x in (queries if self.scale == 1 else queries * self.scale, keys, values)]
        biases = [bias] * len(rows[0]) if bias is None or len(bias) == 1 else bias.split(size)
        for q, k, v, b in zip(*rows, biases, strict=True):
            weights = (q @ k.mT if b is None else (q @ k.mT).add_(b)).softmax(-1)
            pieces.append((dropout(weights, share, training) @ v).transpose(1, 2))
        return torch.cat(pieces).flatten(2)


@dataclass(frozen=True)
class FeedForward:
    up: Projection
    gate: Projection | None
    down: Projection
    dropout: float

    def __call__(self, x: Tensor, training: bool) -> Tensor:
        hidden = self.up(x) if self.gate is None else self.up(x) * self.gate(x)
        return self.down(dropout(hidden, self.dropout, training))


@dataclass(frozen=True)
class CrossAttention:
    norm: Transform
    query: Projection
    keys_values: Projection
    output: Projection


@dataclass(frozen=True)
class Layer:
    heads: Heads
    self_norm: Transform
    queries_keys_values: Projection
    self_output: Projection
    cross: CrossAttention | None
    feed_forward_norm: Transform
    feed_forward: FeedForward
    norm_first: bool
    dropout: float

    def __call__(
        self,
        x: Tensor,
        bias: Tensor | None,
        training: bool,
        remember: Callable[[Tensor, Tensor], KeysValues] | None = None,
        read: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """`remember` joins new keys and values to the earlier ones; `read` is attention to the source."""

        def attend_self(x: Tensor) -> Tensor:
            queries, keys, values = self.heads.split(self.queries_keys_values(x), 3)
            if remember:
                keys, values = remember(keys, values)
            return self.self_output(self.heads.attend(queries, keys, values, bias, training))

        x = self._residual(x, self.self_norm, attend_self, training)
        if read and (cross := self.cross):
            x = self._residual(x, cross.norm, lambda x: cross.output(read(cross.query(x))), training)
        return self._residual(x, self.feed_forward_norm, lambda x: self.feed_forward(x, training), training)

    def _residual(self, x: Tensor, norm: Transform, block: Transform, training: bool) -> Tensor:
        update = block(norm(x) if self.norm_first else x)
        x = x + dropout(update, self.dropout, training)
        return x if self.norm_first else norm(x)
